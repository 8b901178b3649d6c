//! `triage`: the groups that a server would make of some logs, without one.

mod groups;
mod logs;
mod sarif;
mod table;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use crashyard_shared::grouping::IgnoreList;

use groups::Triage;

const EXAMPLES: &str = "\
Examples:
  crashyard triage logs/
  crashyard triage --json night-1/ night-2/ | jq -r '.groups[].files[0]'
  crashyard triage --sarif --ignore-frame 'util::*' logs/ > crashes.sarif";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Log files, or folders to search for them; one crash a file
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON, with every file of every bug
    #[arg(long)]
    json: bool,
    /// Print SARIF 2.1.0, with one result for each bug
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
    /// A function or source file to pass over; `*` stands for any text. May be repeated
    #[arg(long, value_name = "PATTERN")]
    ignore_frame: Vec<String>,
}

/// For other commands that have crash logs to tell of.
pub(super) fn sarif_of(logs: &[PathBuf]) -> anyhow::Result<String> {
    Ok(serde_json::to_string_pretty(&sarif::document(&Triage::of(logs::read_all(
        logs,
        &IgnoreList::default(),
    )?)))?)
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let triage = Triage::of(logs::read_all(&args.paths, &IgnoreList::new(&args.ignore_frame))?);
    let text = if args.json {
        serde_json::to_string_pretty(&triage)?
    } else if args.sarif {
        serde_json::to_string_pretty(&sarif::document(&triage))?
    } else {
        table::draw(&triage)
    };
    let mut out = BufWriter::new(io::stdout().lock());
    match writeln!(out, "{text}").and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}
