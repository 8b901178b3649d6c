//! `import`.

use std::fs::File;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use crashyard_shared::lifecycle::markup::one_line;
use indicatif::{ProgressBar, ProgressStyle};

use super::data::DataArgs;
use crate::services::import::{self, Comparison, Source};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Copy a running FuzzManager; run it again to resume or to catch up
    #[command(after_help = "Coverage needs a browser's `sessionid` cookie in FUZZMANAGER_SESSION.\n\n\
        Example:\n  echo \"$TOKEN\" | crashyard import fuzzmanager --url https://fuzzmanager.example.org --token-stdin")]
    Fuzzmanager {
        #[arg(long)]
        url: url::Url,
        /// Read the token of an unrestricted user from the first line of stdin
        #[arg(long, required = true)]
        token_stdin: bool,
        #[command(flatten)]
        data: DataArgs,
    },
    /// Make a bucket of each signature in FuzzManager's signatures.zip
    #[command(after_help = "Example:\n  crashyard import signatures signatures.zip")]
    Signatures {
        zip: PathBuf,
        #[command(flatten)]
        data: DataArgs,
    },
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    let Comparison { counts, remarks } = match command {
        Command::Fuzzmanager { url, data, .. } => from_server(&url, &data)?,
        Command::Signatures { zip, data } => {
            let file = File::open(&zip).with_context(|| format!("cannot read {}", zip.display()))?;
            import::from_archive(&data.open()?, file)
                .with_context(|| format!("cannot import {}", zip.display()))?
        }
    };
    println!("{:24} {:>9} {:>9}", "", "there", "here");
    counts.iter().for_each(|(what, there, here)| println!("{what:24} {there:9} {here:9}"));
    if !remarks.is_empty() {
        println!("\nNot brought, or not as it was:");
        remarks.iter().for_each(|remark| println!("  {}", one_line(remark, 1000)));
    }
    Ok(ExitCode::SUCCESS)
}

fn from_server(url: &url::Url, data: &DataArgs) -> anyhow::Result<Comparison> {
    ensure!(matches!(url.scheme(), "http" | "https"), "--url must start with https:// or http://");
    let session = std::env::var("FUZZMANAGER_SESSION").ok();
    let source = Source {
        url: url.origin().ascii_serialization(),
        token: super::secret::read_secret("token")?,
        session,
    };
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{msg:12} {wide_bar} {pos}/{len} {eta}")?);
    let comparison = import::run(&data.open()?, &source, &|step, done, total| {
        if !std::io::stderr().is_terminal() {
            eprintln!("{step}: {done} of {total}");
        }
        bar.set_message(step.to_owned());
        bar.set_length(total);
        bar.set_position(done);
    });
    bar.finish_and_clear();
    Ok(comparison?)
}
