//! `bug list`.

use std::time::{Duration, Instant};

use anyhow::ensure;
use crashyard_shared::api::bugs::{BugRow, ListBugs};
use crashyard_shared::api::crashes::GetFilterValues;
use crashyard_shared::api::jobs::{Job, ListJobs};
use crashyard_shared::lifecycle::markup::one_line;
use crashyard_shared::report::Severity;
use serde::Serialize;
use serde_json::json;

use crate::cli::output::print;
use crate::collector::client::Client;
use crate::collector::settings::ServerArgs;
use crate::services::bugs::groups::REGROUP;

const PAGE: usize = 500;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, env = "CRASHYARD_PRODUCT")]
    product: Option<String>,
    /// States with commas between them, open or all
    #[arg(long, default_value = "open", value_name = "STATES")]
    state: String,
    /// The least severity
    #[arg(long, value_parser = severity)]
    severity: Option<Severity>,
    #[arg(long, value_name = "USER")]
    assignee: Option<String>,
    #[arg(long)]
    label: Option<String>,
    /// Words that must all be in the title, or among the functions and files
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// List at most so many
    #[arg(long, value_name = "N")]
    limit: Option<std::num::NonZeroUsize>,
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn severity(name: &str) -> Result<Severity, String> {
    let known = Severity::ALL.into_iter().find(|it| it.as_str() == name);
    known.ok_or_else(|| format!("use {}", Severity::ALL.map(Severity::as_str).join(", ")))
}

/// A bug as the API gives it, with the address of its page.
#[derive(Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub bug: BugRow,
    pub url: String,
}

impl Listed {
    pub fn new(client: &Client, bug: BugRow) -> Self {
        Self { url: format!("{}{}", client.server(), bug.id.page()), bug }
    }
}

/// Also returns how many pass the filter.
pub fn fetch(client: &Client, mut filter: ListBugs, limit: usize) -> anyhow::Result<(Vec<Listed>, i64)> {
    let mut bugs = Vec::new();
    loop {
        let page =
            client.call(&ListBugs { limit: Some(PAGE.min(limit - bugs.len()) as u32), ..filter.clone() })?;
        bugs.extend(page.bugs.into_iter().map(|bug| Listed::new(client, bug)));
        filter.after = page.next;
        if filter.after.is_none() || bugs.len() >= limit {
            return Ok((bugs, page.total));
        }
    }
}

fn has_crashes(client: &Client, product: &str) -> anyhow::Result<bool> {
    Ok(!client.call(&GetFilterValues { product: Some(product.into()) })?.tools.is_empty())
}

/// A crash that was sent a moment ago may be a bug of its own until it is grouped. A busy server is always grouping.
fn wait_for_grouping(client: &Client, product: Option<&str>) {
    let until = Instant::now() + Duration::from_secs(1);
    while Instant::now() < until && has_job(client, product, Some(REGROUP.name)) {
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Whether the server has such a job to do, and has not failed at it.
pub fn has_job(client: &Client, product: Option<&str>, kind: Option<&str>) -> bool {
    let is_meant =
        |job: &Job| product.is_none_or(|it| it == job.subject) && kind.is_none_or(|it| it == job.kind);
    client.call(&ListJobs {}).is_ok_and(|jobs| jobs.iter().any(|job| is_meant(job) && job.error.is_none()))
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args { product, state, severity, assignee, label, search, limit, json, server } = args;
    let filter = ListBugs {
        product: product.clone(),
        state: Some(state),
        severity,
        assignee,
        label,
        search,
        ..ListBugs::default()
    };
    let client = server.client()?;
    wait_for_grouping(&client, product.as_deref());
    let (bugs, total) = fetch(&client, filter, limit.map_or(usize::MAX, Into::into))?;
    if let Some(product) = product.filter(|_| total == 0) {
        ensure!(has_crashes(&client, &product)?, "the server has no crash of a product “{product}”");
    }
    if json {
        return print(format!("{:#}\n", json!({"bugs": bugs, "total": total})));
    }
    let products = |bug: &BugRow| one_line(&bug.products.join(","), 40);
    let width = bugs.iter().map(|it| products(&it.bug).chars().count()).fold("PRODUCT".len(), usize::max);
    let mut table = format!(
        "{:>6}  {:9}  {:8}  {:>8}  {:width$}  TITLE\n",
        "BUG", "STATE", "SEVERITY", "CRASHES", "PRODUCT"
    );
    for Listed { bug, .. } in &bugs {
        let (id, state, severity, title) = (
            bug.id,
            if bug.partly_fixed { "partial" } else { bug.state.as_str() },
            bug.severity.as_str(),
            one_line(&bug.title, 200),
        );
        table += &format!(
            "{id:>6}  {state:9}  {severity:8}  {:>8}  {:width$}  {title}\n",
            bug.count,
            products(bug)
        );
    }
    print(if bugs.is_empty() { "" } else { &table })?;
    eprintln!("{} of {total} bug{}", bugs.len(), if total == 1 { "" } else { "s" });
    Ok(())
}
