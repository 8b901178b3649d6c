//! `backup`, `restore`, `check` and `prune`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use crashyard_shared::api::retention::PreviewRetention;
use crashyard_shared::words::plain_plural;

use super::data::DataArgs;
use crate::services::Caller;
use crate::services::garbage::retention;
use crate::services::jobs::Run;
use crate::services::priority::{Priority, give_way};
use crate::store::location::create_private_directory;
use crate::store::operation::scratch::Scratch;
use crate::store::operation::{backup, check, copy};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write all data to one file; the server may keep running
    #[command(after_help = "Example:\n  crashyard backup /backups/crashyard-$(date +%F).zip")]
    Backup {
        file: PathBuf,
        #[command(flatten)]
        data: DataArgs,
    },
    /// Fill an empty data directory or database from a backup
    #[command(after_help = "Example:\n  crashyard restore /backups/crashyard.zip --data /var/lib/crashyard")]
    Restore {
        file: PathBuf,
        #[command(flatten)]
        data: DataArgs,
    },
    /// Check that rows, counters and blobs agree; exits 1 if they do not
    #[command(after_help = "Example:\n  crashyard check --data /var/lib/crashyard")]
    Check {
        #[command(flatten)]
        data: DataArgs,
    },
    /// Delete all but each bug's first and newest crashes, and each path's best; every count stays
    #[command(after_help = "Example:\n  crashyard prune --keep-newest 100 --dry-run")]
    Prune {
        #[arg(long, value_name = "N")]
        keep_newest: u32,
        /// Only count what would be deleted
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        data: DataArgs,
    },
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Backup { file, data } => {
            give_way(Priority::Bulk);
            backup::write(&data.open_to_back_up()?, &file)
                .with_context(|| format!("cannot write {}", file.display()))?;
            eprintln!("Wrote {}", file.display());
        }
        Command::Restore { file, data } => {
            restore(&file, &data).with_context(|| format!("cannot restore {}", file.display()))?
        }
        Command::Check { data } => return report(&data),
        Command::Prune { keep_newest, dry_run, data } => {
            let (verb, pruned) = match dry_run {
                true => (
                    "Would prune",
                    retention::preview(
                        &data.open_to_read()?.app,
                        &Caller::command_line(),
                        PreviewRetention { keep_newest },
                    )?,
                ),
                false => ("Pruned", retention::prune(&data.open_existing()?, keep_newest, &Run::new(""))?),
            };
            println!("{verb} {}", pruned.worded(plain_plural));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn report(data: &DataArgs) -> anyhow::Result<ExitCode> {
    let findings = check::check(&data.open_to_read()?.app.store).context("the data cannot be read")?;
    findings.problems.iter().for_each(|problem| println!("{problem}"));
    let spare = [
        (findings.unused_blobs, "of no crash or build, which a server will remove"),
        (findings.foreign_blobs, "in the bucket of another installation, which this one will never remove"),
    ];
    for (count, what) in spare.into_iter().filter(|(count, _)| *count > 0) {
        eprintln!("crashyard: found {} {what}", plain_plural(count as i64, "blob"));
    }
    if !findings.problems.is_empty() {
        return Ok(ExitCode::FAILURE);
    }
    let (crashes, blobs) =
        (plain_plural(findings.crashes, "crash"), plain_plural(findings.blobs as i64, "blob"));
    println!("{crashes} and {blobs}: all agree");
    Ok(ExitCode::SUCCESS)
}

fn restore(file: &Path, data: &DataArgs) -> anyhow::Result<()> {
    ensure!(
        data.database.is_some() || !data.exists(),
        "{} has data already; restore into an empty directory",
        data.directory.display()
    );
    create_private_directory(&data.directory)?;
    let _lock = data.lock()?;
    let scratch = Scratch::in_folder(&data.directory)?;
    let unpacked = backup::unpack(file, scratch.path())?;
    let findings = check::check(&unpacked)?;
    findings.problems.iter().for_each(|problem| eprintln!("crashyard: warning: in the backup, {problem}"));
    if data.database.is_some() || data.blobs.is_some() {
        copy::copy(&unpacked, &data.open()?.store, &|_, _, _| {})?;
    } else {
        backup::move_into(unpacked, &data.directory)?;
    }
    eprintln!("Restored {}", plain_plural(findings.crashes, "crash"));
    Ok(())
}
