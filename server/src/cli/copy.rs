//! `copy`.

use std::path::PathBuf;
use std::process::ExitCode;

use crashyard_shared::words::plain_plural;
use indicatif::{ProgressBar, ProgressStyle};

use super::data::DataArgs;
use crate::store;

const EXAMPLES: &str = "\
Examples:
  crashyard copy --data crashyard-data --to-database postgres://db/crashyard --to-blobs s3://crashes/blobs
  crashyard copy --database postgres://db/crashyard --to-data crashyard-data

Stop the servers first: what arrives during the copy is not in it.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(id = "copy")]
pub struct Args {
    #[command(flatten)]
    from: DataArgs,
    /// Copy to SQLite in this directory
    #[arg(long, value_name = "DIR", required_unless_present = "to_database", conflicts_with = "to_database")]
    to_data: Option<PathBuf>,
    /// Copy to this PostgreSQL database
    #[arg(long, value_name = "URL")]
    to_database: Option<String>,
    /// Copy the blobs to s3://BUCKET/PREFIX
    #[arg(long, value_name = "URL")]
    to_blobs: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let from = args.from;
    let source = from.open_to_read()?;
    let _source_lock = from.lock()?;
    let directory = args.to_data.unwrap_or_else(|| from.directory.clone());
    let to = DataArgs { directory, database: args.to_database, blobs: args.to_blobs };
    let target = to.open()?;
    let _target_lock = to.lock()?;

    let bar =
        ProgressBar::no_length().with_style(ProgressStyle::with_template("{msg:24} {wide_bar} {pos}/{len}")?);
    let copied = store::operation::copy::copy(&source.app.store, &target.store, &|step, done, total| {
        bar.set_message(step.to_owned());
        bar.set_length(total);
        bar.set_position(done);
    });
    bar.finish_and_clear();
    let copied = copied?;
    let blobs = |count: u64| plain_plural(count as i64, "blob");
    println!("Copied and verified {} rows and {}", copied.rows, blobs(copied.blobs));
    if copied.lost_blobs > 0 {
        eprintln!("crashyard: the source has lost {}, as `crashyard check` shows", blobs(copied.lost_blobs));
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}
