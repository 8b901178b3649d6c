//! `user` and `token`.

use std::process::ExitCode;

use crashyard_shared::api::account::{CreateToken, Role};
use crashyard_shared::api::admin::EditUser;

use super::data::DataArgs;
use crate::services::people::accounts;
use crate::services::people::admin::edit_user;
use crate::services::{Caller, secrets};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Manage users
    #[command(subcommand)]
    User(UserCommand),
    /// Manage tokens
    #[command(subcommand)]
    Token(TokenCommand),
}

#[derive(clap::Subcommand)]
pub enum UserCommand {
    /// Add a user, who can triage unless told otherwise
    #[command(
        after_help = "Example:\n  echo \"$PASSWORD\" | crashyard user add admin --admin --password-stdin"
    )]
    Add {
        name: String,
        /// The user can also manage users, trackers and repositories
        #[arg(long)]
        admin: bool,
        /// The user can only look and submit
        #[arg(long, conflicts_with = "admin")]
        viewer: bool,
        /// The user can push builds, which runs their code on fuzzing machines and workers
        #[arg(long)]
        pushes_builds: bool,
        /// Read the password from the first line of stdin
        #[arg(long, required = true)]
        password_stdin: bool,
        #[command(flatten)]
        data: DataArgs,
    },
}

#[derive(clap::Subcommand)]
pub enum TokenCommand {
    /// Print a new token of a user
    #[command(after_help = "Example:\n  export CRASHYARD_TOKEN=$(crashyard token add ci --label nightly)")]
    Add {
        user: String,
        /// What the token is for
        #[arg(long, default_value = "")]
        label: String,
        /// The token can send crashes and coverage, and read nothing
        #[arg(long)]
        submit_only: bool,
        /// Without this the token never expires
        #[arg(long, value_name = "DAYS")]
        expires_in: Option<u16>,
        #[command(flatten)]
        data: DataArgs,
    },
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::User(UserCommand::Add { name, admin, viewer, pushes_builds, data, .. }) => {
            let password = super::secret::read_secret("password")?;
            let role = if admin {
                Role::Admin
            } else if viewer {
                Role::Viewer
            } else {
                Role::Triager
            };
            let (app, caller) = (data.open()?, Caller::command_line());
            let id = accounts::add_user(&app, &caller, &name, &password, role)?;
            if pushes_builds {
                edit_user(&app, &caller, EditUser { id, pushes_builds: Some(true), ..EditUser::default() })?;
            }
            if secrets::weakness(&name, &password).is_some() {
                eprintln!("crashyard: warning: this password is weak; use 10 characters or more");
            }
            eprintln!("Added the {} {name}", role.as_str());
        }
        Command::Token(TokenCommand::Add { user, label, submit_only, expires_in, data }) => {
            let app = data.open_existing()?;
            let request =
                CreateToken { label, submit_only, expires_in_days: expires_in, ..CreateToken::default() };
            println!("{}", accounts::create_token(&app, &accounts::act_as(&app, &user)?, request)?.secret);
        }
    }
    Ok(ExitCode::SUCCESS)
}
