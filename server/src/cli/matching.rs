//! `match`: whether a signature matches a log, without a server.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::anyhow;
use crashyard_shared::logs::Logs;
use crashyard_shared::report::{self, readable_text};
use crashyard_shared::signature::{Origin, Signature, Subject};

use super::parse::read_log;

const EXAMPLES: &str = "\
Exits 0 when it matches, 1 when it does not, and 2 on an error.

Examples:
  crashyard match 12.signature asan.log
  ./target input 2>&1 | crashyard match --product imgtool --testcase input 12.signature -";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A signature in FuzzManager's JSON
    signature_file: PathBuf,
    /// The log, which counts as stderr; - is stdin
    log: PathBuf,
    /// For `testcase` symptoms
    #[arg(long, value_name = "FILE")]
    testcase: Option<PathBuf>,
    /// For a signature that names products
    #[arg(long, default_value = "")]
    product: String,
    /// For a signature that names platforms
    #[arg(long, default_value = "x86-64")]
    platform: String,
    /// For a signature that names operating systems
    #[arg(long, default_value = "linux")]
    os: String,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let read =
        |path: &PathBuf| std::fs::read(path).map_err(|why| anyhow!("cannot read {}: {why}", path.display()));
    let signature = Signature::parse(&readable_text(&read(&args.signature_file)?))
        .map_err(|why| anyhow!("{}: {why}", args.signature_file.display()))?;
    let (log, testcase) = (read_log(&args.log)?, args.testcase.as_ref().map(read).transpose()?);
    let logs = Logs::from_stderr(&log);
    let origin = Origin { product: &args.product, platform: &args.platform, os: &args.os };
    let text = testcase.as_deref().filter(|content| !crashyard_shared::logs::is_binary(content));
    let matches = signature.matches(&Subject::read(logs, text, &origin, &report::parse(logs)));
    println!("{}", if matches { "match" } else { "no match" });
    Ok(if matches { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
