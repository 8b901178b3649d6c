//! `tracker`.

use std::process::ExitCode;

use anyhow::{anyhow, ensure};
use crashyard_shared::api::buckets::GetBucket;
use crashyard_shared::api::trackers::{AddTracker, FileTicket, ListTrackers, SyncTracker, TrackerKind};

use super::data::DataArgs;
use crate::error::Error;
use crate::ids::{BucketId, BugId};
use crate::services::bugs::buckets;
use crate::services::fixes::regression;
use crate::services::jobs::Run;
use crate::services::tickets::{filing, manage, sync};
use crate::services::{App, Caller};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a tracker
    #[command(after_help = "Example:\n  echo \"$TOKEN\" | crashyard tracker add hub --kind github \\\n    \
        --url https://api.github.com --project owner/repo --token-stdin")]
    Add {
        name: String,
        /// bugzilla, github, gitlab or jira
        #[arg(long, value_parser = |name: &str| TrackerKind::parse(name).ok_or("use bugzilla, github, gitlab or jira"))]
        kind: TrackerKind,
        /// The base of its API
        #[arg(long, value_name = "API_BASE")]
        url: String,
        /// Bugzilla's product, GitHub's owner/repo, GitLab's group/project or Jira's key
        #[arg(long)]
        project: String,
        /// Read the token from the first line of stdin
        #[arg(long, required = true)]
        token_stdin: bool,
        /// Such as security_group=core-security; docs/trackers.md lists them. May be repeated
        #[arg(long, value_name = "NAME=VALUE", value_parser = option)]
        option: Vec<(String, String)>,
        #[command(flatten)]
        data: DataArgs,
    },
    /// Read the status of every linked issue now
    #[command(after_help = "Example:\n  crashyard tracker sync --data /var/lib/crashyard")]
    Sync {
        #[command(flatten)]
        data: DataArgs,
    },
    /// File a bug from the template, link it, and print the issue's address
    #[command(after_help = "Example:\n  crashyard tracker file hub --bug 21")]
    File {
        name: String,
        /// The bug's number
        #[arg(long, value_name = "ID", required_unless_present = "bucket", conflicts_with = "bucket")]
        bug: Option<BugId>,
        /// The bug of this bucket instead
        #[arg(long, value_name = "ID")]
        bucket: Option<BucketId>,
        /// File a security-relevant bug even where the tracker cannot keep it private
        #[arg(long)]
        allow_public: bool,
        #[command(flatten)]
        data: DataArgs,
    },
}

fn option(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("give NAME=VALUE")
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    let caller = &Caller::command_line();
    match command {
        Command::Add { name, kind, url, project, option, data, .. } => {
            let (token, options) = (super::secret::read_secret("token")?, option.into_iter().collect());
            let added = manage::add(
                &data.open_to_add()?,
                caller,
                AddTracker { name, kind, url, project, token, options },
            )?;
            eprintln!("Added the tracker {}. `crashyard tracker sync` tries it.", added.name);
        }
        Command::Sync { data } => sync_all(&data.open()?, caller)?,
        Command::File { name, bucket, bug, allow_public, data } => {
            let app = &data.open()?;
            let of_bucket = bucket.map(|id| buckets::get(app, caller, GetBucket { id })).transpose()?;
            let id = of_bucket.map(|bucket| bucket.bug).or(bug).unwrap_or_default();
            let request =
                FileTicket { id, tracker: name, title: None, body: None, private: false, allow_public };
            let filed = filing::file(app, caller, request).map_err(|error| match error {
                Error::BadField { field, detail } if field == "allow_public" => {
                    anyhow!("{detail}; add --allow-public to file it all the same")
                }
                other => other.into(),
            })?;
            filed.warnings.iter().for_each(|warning| eprintln!("crashyard: warning: {warning}"));
            println!("{}", filed.ticket.url);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// A tracker that is down does not keep the others from being read.
fn sync_all(app: &App, caller: &Caller) -> anyhow::Result<()> {
    let mut failures = Vec::new();
    for tracker in manage::list(app, caller, ListTrackers {})? {
        match sync::sync_now(app, caller, SyncTracker { id: tracker.id }) {
            Ok(synced) => println!("{}: {} linked, {} changed", tracker.name, synced.issues, synced.changed),
            Err(error) => failures.push(error.to_string()),
        }
    }
    regression::run(app, &Run::new(""))?;
    ensure!(failures.is_empty(), failures.join("; "));
    Ok(())
}
