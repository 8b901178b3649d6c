//! `repo`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use crashyard_shared::api::coverage::*;

use super::data::DataArgs;
use crate::services::Caller;
use crate::services::builds::repositories;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a git repository, on whose source coverage and crashes are shown
    Add(AddArgs),
    /// List the repositories
    #[command(after_help = "Example:\n  crashyard repo list --data /var/lib/crashyard")]
    List(DataArgs),
    /// Remove a repository, and delete its collections
    #[command(after_help = "Example:\n  crashyard repo remove engine")]
    Remove {
        name: String,
        #[command(flatten)]
        data: DataArgs,
    },
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  crashyard repo add zlib /srv/git/zlib --product zlib
  echo \"$TOKEN\" | crashyard repo add app https://git.example.org/app.git --token-stdin")]
pub struct AddArgs {
    name: String,
    /// A clone on this machine, or an HTTPS or SSH address to mirror
    #[arg(value_name = "PATH_OR_URL")]
    location: String,
    /// Show this product's crashes on the repository's source; may be repeated
    #[arg(long = "product", value_name = "PRODUCT")]
    products: Vec<String>,
    /// For HTTPS: read a token, or user:token, from the first line of stdin
    #[arg(long)]
    token_stdin: bool,
    /// For SSH: a private key without a passphrase [default: the keys of the server's account]
    #[arg(long, value_name = "FILE", conflicts_with = "token_stdin")]
    ssh_key: Option<PathBuf>,
    /// Leave the first fetch to the server
    #[arg(long)]
    no_fetch: bool,
    #[command(flatten)]
    data: DataArgs,
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    let caller = Caller::command_line();
    match command {
        Command::Add(args) => add(args, &caller)?,
        Command::List(data) => {
            for repository in repositories::list(&data.open()?, &caller, ListRepositories {})? {
                let Repository { name, location, collections, fetch_error, .. } = repository;
                let failure =
                    fetch_error.map(|cause| format!("\tthe last fetch failed: {cause}")).unwrap_or_default();
                println!("{name}\t{}\tcollections: {collections}{failure}", location.unwrap_or_default());
            }
        }
        Command::Remove { name, data } => {
            let app = data.open()?;
            let all = repositories::list(&app, &caller, ListRepositories {})?;
            let found = all
                .iter()
                .find(|it| it.name == name)
                .with_context(|| format!("there is no repository {name:?}"))?;
            repositories::remove(&app, &caller, RemoveRepository { id: found.id })?;
            eprintln!("Removed the repository {name}");
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn add(args: AddArgs, caller: &Caller) -> anyhow::Result<()> {
    let secret = match &args.ssh_key {
        Some(file) => {
            Some(std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?)
        }
        None => args.token_stdin.then(|| super::secret::read_secret("token")).transpose()?,
    };
    let app = args.data.open_to_add()?;
    let Repository { id, name, remote, .. } =
        repositories::add(&app, caller, AddRepository { name: args.name, location: args.location, secret })?;
    let finish = || {
        if remote && !args.no_fetch {
            eprintln!("Fetching {name}…");
            if let Some(cause) = repositories::fetch(&app, caller, FetchRepository { id })?.fetch_error {
                bail!("cannot fetch {name}, so it was not added: {cause}");
            }
        }
        if !args.products.is_empty() {
            repositories::edit(
                &app,
                caller,
                EditRepository { id, products: Some(args.products), ..Default::default() },
            )?;
        }
        Ok(())
    };
    if let Err(error) = finish() {
        repositories::remove(&app, caller, RemoveRepository { id })?;
        return Err(error);
    }
    eprintln!("Added the repository {name}");
    Ok(())
}
