//! `crashyard coverage …`

mod reports;
mod summary;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Count the covered lines of coverage reports, without a server
    Summary(summary::Args),
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Summary(args) => summary::run(args),
    }?;
    Ok(ExitCode::SUCCESS)
}
