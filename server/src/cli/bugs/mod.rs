//! `bug`: triage without a browser.

mod dossier;
pub(super) mod list;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use crashyard_shared::api::bugs::{BugState, GetBug};
use crashyard_shared::api::crashes::DownloadTestcase;
use crashyard_shared::api::lifecycle::{AddComment, ChangeBugs};

use super::output::print;
use crate::collector::settings::ServerArgs;
use crate::ids::BugId;
use dossier::Dossier;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List bugs, the most severe first
    #[command(after_help = "Example:\n  crashyard bug list --product imgtool --state new")]
    List(list::Args),
    /// Print all that is needed to fix a bug, as Markdown
    #[command(after_help = "Example:\n  crashyard bug show 21")]
    Show {
        id: BugId,
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        server: ServerArgs,
    },
    /// Write a bug's best testcase to stdout
    #[command(after_help = "Example:\n  crashyard bug testcase 21 > input.bin")]
    Testcase {
        id: BugId,
        /// Write it to this file instead
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        server: ServerArgs,
    },
    /// Set the state, assignee or labels of bugs; all else stays as it is
    #[command(
        after_help = "Example:\n  crashyard bug set 21 34 --state fixed --fixed-in 2.4 --add-label parser"
    )]
    Set(SetArgs),
    /// Comment on a bug
    #[command(after_help = "Example:\n  crashyard bug comment 21 'Only with a palette of 0 colours'")]
    Comment {
        id: BugId,
        /// - reads it from stdin
        #[arg(allow_hyphen_values = true)]
        text: String,
        #[command(flatten)]
        server: ServerArgs,
    },
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct SetArgs {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<BugId>,
    /// new, confirmed, fixed, verified, regressed, or ignored to mute
    #[arg(long, group = "change", value_parser = state)]
    state: Option<BugState>,
    /// The first version with the fix; sets the state fixed, unless --state is given or that fix is verified
    #[arg(long, group = "change", value_name = "VERSION", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    fixed_in: Option<String>,
    /// For a bug of several products: the one that gets or loses its fix
    #[arg(long)]
    product: Option<String>,
    /// Give a muted bug the state that it had, and a fixed one its last open state
    #[arg(long, group = "change", conflicts_with_all = ["state", "fixed_in"])]
    reopen: bool,
    /// A user's name; an empty one takes the assignee off
    #[arg(long, group = "change", value_name = "USER")]
    assignee: Option<String>,
    /// Can be repeated, as can --remove-label
    #[arg(long, group = "change", value_name = "LABEL", value_delimiter = ',')]
    add_label: Vec<String>,
    #[arg(long, group = "change", value_name = "LABEL", value_delimiter = ',')]
    remove_label: Vec<String>,
    #[command(flatten)]
    server: ServerArgs,
}

pub(super) fn state(name: &str) -> Result<BugState, String> {
    BugState::parse(name.trim())
        .ok_or_else(|| format!("use {}", BugState::ALL.map(BugState::as_str).join(", ")))
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::List(args) => list::run(args)?,
        Command::Show { id, json, server } => {
            let dossier = Dossier::fetch(&server.client()?, id)?;
            print(if json {
                format!("{:#}\n", serde_json::to_value(&dossier)?)
            } else {
                dossier.markdown()
            })?;
        }
        Command::Testcase { id, output, server } => testcase(id, output, server)?,
        Command::Set(args) => set(args)?,
        Command::Comment { id, text, server } => {
            let text = if text == "-" {
                std::io::read_to_string(std::io::stdin()).context("cannot read the comment")?
            } else {
                text
            };
            server.client()?.call(&AddComment { id, text })?;
            eprintln!("Added the comment.");
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn testcase(id: BugId, output: Option<PathBuf>, server: ServerArgs) -> anyhow::Result<()> {
    let client = server.client()?;
    let Some(best) = client.call(&GetBug { id })?.bug.best_testcase else {
        bail!("bug {id} has no testcase")
    };
    let content = client.download(&DownloadTestcase { id: best.crash })?;
    if let Some(path) = output {
        std::fs::write(&path, &content).with_context(|| format!("cannot write {}", path.display()))?;
        eprintln!("Wrote the testcase of crash {} to {}.", best.crash, path.display());
        return Ok(());
    }
    let is_plain = content.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    ensure!(
        is_plain || !std::io::stdout().is_terminal(),
        "the testcase is not plain text; redirect it, or give --output FILE"
    );
    print(content)
}

fn set(args: SetArgs) -> anyhow::Result<()> {
    let SetArgs { mut ids, state, fixed_in, product, reopen, assignee, add_label, remove_label, server } =
        args;
    ids.sort_unstable();
    ids.dedup();
    let asked = ids.len();
    let is_of_a_fix = reopen
        || fixed_in.is_some()
        || state.is_some_and(|state| !matches!(state, BugState::Ignored | BugState::Regressed));
    ensure!(
        product.is_none() || is_of_a_fix,
        "--product goes only with a change that sets or takes back a fix"
    );
    let request = ChangeBugs {
        bugs: ids,
        state,
        fixed_in,
        product,
        reopen,
        assignee,
        add_labels: add_label,
        remove_labels: remove_label,
        seen: Vec::new(),
    };
    let changed = server.client()?.call(&request)?.changed;
    eprintln!("Changed {changed} of {asked} bug{}.", if asked == 1 { "" } else { "s" });
    Ok(())
}
