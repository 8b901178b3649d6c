//! `status`: a gate for CI.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use crashyard_shared::api::bugs::{BugState, ListBugs};
use crashyard_shared::api::crashes::GetFilterValues;
use crashyard_shared::api::jobs::ListJobs;
use crashyard_shared::lifecycle::markup::one_line;

use crate::collector::client::Client;
use crate::collector::settings::ServerArgs;

const SHOWN_BUGS: u32 = 50;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(after_help = "Exits 1 when a bug is in one of the states of --fail-on, else 0.\n\n\
    Example:\n  crashyard status --product imgtool --fail-on new,regressed")]
pub struct Args {
    #[arg(long, env = "CRASHYARD_PRODUCT")]
    product: String,
    /// Any of new, confirmed, fixed, verified, regressed and ignored, with commas between them
    #[arg(long, value_name = "STATES", value_delimiter = ',', value_parser = state)]
    fail_on: Vec<BugState>,
    #[command(flatten)]
    server: ServerArgs,
}

fn state(name: &str) -> Result<BugState, String> {
    BugState::parse(name.trim())
        .ok_or_else(|| format!("use {}", BugState::ALL.map(BugState::as_str).join(", ")))
}

pub fn run(Args { product, fail_on, server }: Args) -> anyhow::Result<ExitCode> {
    let client = server.client()?;
    wait_for_triage(&client, &product);
    let states: Vec<&str> = fail_on.iter().map(|state| state.as_str()).collect();
    let state = if states.is_empty() { "open".into() } else { states.join(",") };
    let request = ListBugs {
        product: Some(product.clone()),
        state: Some(state.clone()),
        limit: Some(SHOWN_BUGS),
        ..ListBugs::default()
    };
    let page = client.call(&request)?;
    for bug in &page.bugs {
        let (state, severity, title) = (bug.state.as_str(), bug.severity.as_str(), one_line(&bug.title, 120));
        println!("{state:9} {severity:8} {title}  {}{}", client.server(), bug.page());
    }
    if page.total == 0 && !client.call(&GetFilterValues { product: None })?.products.contains(&product) {
        eprintln!("crashyard: warning: the server has no crash of a product {product}");
    }
    println!(
        "{product}: {} bug{} {}",
        page.total,
        if page.total == 1 { " is" } else { "s are" },
        state.replace(',', " or ")
    );
    Ok(if page.total > 0 && !fail_on.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// A crash that was sent a moment ago may be about to join a known bug, or to make one regress.
fn wait_for_triage(client: &Client, product: &str) {
    let start = Instant::now();
    let pending = || {
        client
            .call(&ListJobs {})
            .is_ok_and(|jobs| jobs.iter().any(|job| job.subject == product && job.error.is_none()))
    };
    while pending() && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(100));
    }
}
