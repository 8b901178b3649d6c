//! `crashyard coverage …`

mod blockers;
mod reports;
mod submit;
mod summary;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find the conditions at which a fuzzer is stuck, without a server
    Blockers(blockers::Args),
    /// Send coverage reports to the server, as one collection
    Submit(submit::Args),
    /// Count the covered lines of coverage reports, without a server
    Summary(summary::Args),
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Blockers(args) => blockers::run(args),
        Command::Submit(args) => submit::run(args),
        Command::Summary(args) => summary::run(args),
    }?;
    Ok(ExitCode::SUCCESS)
}
