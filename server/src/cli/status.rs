//! `status`: a gate for CI.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use crashyard_shared::api::bugs::{BugState, ListBugs};
use crashyard_shared::api::crashes::{CountFindings, FindingCounts};
use crashyard_shared::lifecycle::markup::one_line;
use crashyard_shared::report::Severity;
use serde_json::json;

use super::bugs;
use super::bugs::list::{self, Listed};
use super::output::print;
use crate::collector::settings::ServerArgs;
use crate::collector::{Client, ClientError};

const SHOWN_BUGS: usize = 50;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(
    after_help = "Exits 1 when something of --fail-on is there, 2 when the server knows no such product, \
    target or version, else 0.\n\n\
    Example:\n  crashyard status --product imgtool --severity high --fail-on new,regressed,unread"
)]
pub struct Args {
    #[arg(long, env = "CRASHYARD_PRODUCT")]
    product: String,
    /// Any of new, confirmed, fixed, verified, regressed and ignored for bugs, and unread and unreproduced for
    /// findings, with commas between them
    #[arg(long, value_name = "STATES", value_delimiter = ',', value_parser = cause)]
    fail_on: Vec<Cause>,
    /// Only what this target has hit
    #[arg(long)]
    target: Option<String>,
    /// Only bugs of at least this severity
    #[arg(long, value_parser = list::severity)]
    severity: Option<Severity>,
    /// Only what has crashed on this version
    #[arg(long, visible_alias = "version", value_name = "VERSION")]
    product_version: Option<String>,
    /// Print all the bugs, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Bug(BugState),
    Unread,
    Unreproduced,
}

fn cause(name: &str) -> Result<Cause, String> {
    match name {
        "unread" => Ok(Cause::Unread),
        "unreproduced" => Ok(Cause::Unreproduced),
        _ => bugs::state(name).map(Cause::Bug).map_err(|advice| format!("{advice}, unread, unreproduced")),
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args { product, fail_on, target, severity, product_version: version, json, server } = args;
    let client = server.client()?;
    let counted = CountFindings { product: product.clone(), target: target.clone(), version };
    let FindingCounts { unread, unreproduced, version, .. } = wait_for_triage(&client, &counted)?;
    let states: Vec<&str> = fail_on
        .iter()
        .filter_map(|it| if let Cause::Bug(state) = it { Some(state.as_str()) } else { None })
        .collect();
    let state = if states.is_empty() { "open".into() } else { states.join(",") };
    let is_narrowed = target.is_some() || severity.is_some() || version.is_some();
    let unfiltered =
        ListBugs { product: Some(product.clone()), state: Some(state.clone()), ..ListBugs::default() };
    let filter = ListBugs { target, severity, version, ..unfiltered.clone() };
    let (listed, total) = list::fetch(&client, filter, if json { usize::MAX } else { SHOWN_BUGS })?;
    let left_out = if is_narrowed { list::fetch(&client, unfiltered, 1)?.1 - total } else { 0 };
    let failed = fail_on.iter().any(|cause| match cause {
        Cause::Bug(_) => total > 0,
        Cause::Unread => unread > 0,
        Cause::Unreproduced => unreproduced > 0,
    });
    if json {
        let all = json!({"product": product, "failed": failed, "total": total, "bugs": listed, "left_out": left_out, "unread": unread, "unreproduced": unreproduced});
        print(format!("{all:#}\n"))?;
    } else {
        let line = |Listed { bug, url }: &Listed| {
            let (state, severity, title) =
                (bug.state.as_str(), bug.severity.as_str(), one_line(&bug.title, 120));
            format!("{state:9} {severity:8} {title}  {url}\n")
        };
        let are =
            |count: i64, noun: &str| format!("{count} {noun}{}", if count == 1 { " is" } else { "s are" });
        let more = [
            (left_out, "more bug", "left out by the filters"),
            (unread, "finding", "unread"),
            (unreproduced, "finding", "unreproduced"),
        ];
        let more = more.into_iter().filter(|it| it.0 > 0);
        print(format!(
            "{}{product}: {} {}{}\n",
            listed.iter().map(line).collect::<String>(),
            are(total, "bug"),
            state
                .rsplit_once(',')
                .map_or(state.clone(), |(rest, last)| format!("{} or {last}", rest.replace(',', ", "))),
            more.map(|(count, noun, what)| format!("; {} {what}", are(count, noun))).collect::<String>()
        ))?;
    }
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// A crash that was sent a moment ago may be about to join a known bug, or to make one regress.
fn wait_for_triage(client: &Client, request: &CountFindings) -> anyhow::Result<FindingCounts> {
    let start = Instant::now();
    loop {
        let (is_grouping, is_late) =
            (list::has_job(client, Some(&request.product), None), start.elapsed() >= PATIENCE);
        let counts = client.call(request).map_err(|error| match error {
            ClientError::Refused { status: 404, detail, .. } => {
                let names = [Some(&request.product), request.target.as_ref(), request.version.as_ref()];
                let names: Vec<&str> = names.into_iter().flatten().map(String::as_str).collect();
                anyhow!("nothing was checked for {}. {detail}", names.join(", "))
            }
            other => other.into(),
        })?;
        if !counts.judging && (is_late || !is_grouping) {
            return Ok(counts);
        }
        ensure!(!is_late, "the server has not yet judged a crash of a fixed bug; try again");
        std::thread::sleep(Duration::from_millis(100));
    }
}
