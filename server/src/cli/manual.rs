//! `completions`, `man` and `routes`.

use std::io::{Write, stdout};
use std::process::ExitCode;

use clap_mangen::Man;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  crashyard completions bash > /etc/bash_completion.d/crashyard")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each command into a folder
    #[command(after_help = "Example:\n  crashyard man | man -l -")]
    Man { folder: Option<std::path::PathBuf> },
    /// List the server's routes: who may call each, and whether restricted users may
    #[command(after_help = "Example:\n  crashyard routes | grep admin")]
    Routes,
}

pub fn run(command: Command, mut cli: clap::Command) -> anyhow::Result<ExitCode> {
    let mut text = Vec::new();
    match command {
        Command::Completions { shell } => clap_complete::generate(shell, &mut cli, "crashyard", &mut text),
        Command::Routes => text = crate::http::describe_routes().into_bytes(),
        Command::Man { folder: None } => Man::new(cli).render(&mut text)?,
        Command::Man { folder: Some(folder) } => {
            std::fs::create_dir_all(&folder)?;
            clap_mangen::generate_to(cli, folder)?;
        }
    }
    stdout().write_all(&text)?;
    Ok(ExitCode::SUCCESS)
}
