//! `gate`.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

use super::gate_report::Report;
use super::names::{Settings, named_target};
use crate::cli::collector::program::seconds;
use crate::cli::{output, triage};
use crate::collector::builds::{self, Build, BuildCache};
use crate::collector::gate::Gate;
use crate::collector::interrupt;
use crate::collector::sandbox::{SandboxArgs, hide_token_argument};

const EXAMPLES: &str = "\
Exits 1 if the change brings a bug, 0 if it does not, and 2 if that could not be judged.

Examples:
  crashyard gate --product imgtool --base \"$(git merge-base origin/main HEAD)\" out/
  crashyard gate --base-dir base-out/ --for 300 --sarif gate.sarif out/";

#[derive(clap::Args, Debug)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("bases").required(true))]
pub struct Args {
    /// The build of the change
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The stored build to compare it with: its version, or a branch or tag of this checkout that is at its commit
    #[arg(long, value_name = "REV", group = "bases")]
    base: Option<String>,
    /// A build to compare it with. This needs no server; given a token and a product, their testcases and corpora are used too
    #[arg(long, value_name = "DIR", group = "bases")]
    base_dir: Option<PathBuf>,
    /// How long to fuzz, over all targets
    #[arg(long = "for", default_value = "600", value_name = "SECONDS", value_parser = seconds)]
    time: Duration,
    /// Print JSON. It names the known bugs, so keep it out of a public log
    #[arg(long)]
    json: bool,
    /// Add a summary to this file, such as $GITHUB_STEP_SUMMARY
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write the new bugs to this file as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Where the new bugs' testcases and logs go
    #[arg(long, default_value = "crashyard-gate", value_name = "DIR")]
    artifacts: PathBuf,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    hide_token_argument()?;
    let (change, named) = (Arc::new(Build::read(&args.folder)?), args.settings.named()?);
    let has_server = args.base.is_some() || named.product_is_named && args.settings.delivery.names_token();
    let client =
        has_server.then(|| args.settings.delivery.courier()).transpose()?.map(|courier| courier.client);
    let product =
        client.as_ref().map(|client| args.settings.of_server(client)).transpose()?.map(|it| it.product);
    let seat = args.settings.work.seat(
        client.as_ref().map_or("local", |it| it.server()),
        "gate",
        product.as_deref().unwrap_or_default(),
    )?;
    let sandbox = Arc::new(args.sandbox.open(seat.scratch())?);
    interrupt::listen()?;
    let bases = match (&args.base_dir, &client) {
        (Some(folder), _) => vec![Arc::new(Build::read(folder)?)],
        (None, client) => {
            let client = client.as_ref().context("--base takes a server")?;
            let version = args.base.as_deref().filter(|it| !it.is_empty()).context("--base is empty")?;
            let cache = BuildCache::new(client, seat.folder.join("builds"));
            let listed =
                |version: &str| builds::listed(client, product.as_deref().unwrap_or_default(), version);
            listed(version)
                .or_else(|error| local_commit(version).map_or(Err(error), |commit| listed(&commit)))?
                .iter()
                .filter(|it| it.is_for_fuzzing())
                .map(|it| cache.get(it.id))
                .collect::<anyhow::Result<_>>()?
        }
    };
    let server = client.as_ref().zip(product.as_deref());
    let ledger = Gate {
        change: &change,
        bases: &bases,
        only_target: named_target(&named),
        sandbox: &sandbox,
        server,
        time: args.time,
    }
    .run()?;
    let report = Report::new(ledger, &args.artifacts, client.as_ref().map_or("", |it| it.server()))?;
    let written = |path: &PathBuf| format!("cannot write {}", path.display());
    if let Some(path) = &args.markdown {
        let added = fs::File::options().create(true).append(true).open(path);
        added
            .and_then(|mut file| std::io::Write::write_all(&mut file, report.markdown().as_bytes()))
            .with_context(|| written(path))?;
    }
    if let Some(path) = &args.sarif {
        fs::write(path, triage::sarif_of(&report.logs())?).with_context(|| written(path))?;
    }
    output::print(if args.json { serde_json::to_string_pretty(&report)? + "\n" } else { report.text() })?;
    report.doubts().iter().for_each(|doubt| eprintln!("crashyard: cannot judge {doubt}"));
    Ok(report.status().into())
}

/// What git would make of the name in the working folder.
fn local_commit(name: &str) -> Option<String> {
    let repository = git2::Repository::discover(".").ok()?;
    let commit = repository.revparse_single(name).ok()?.peel_to_commit().ok()?;
    Some(commit.id().to_string())
}
