//! The commands for the fuzzing machine.

mod flush;
mod repro;
mod run;
mod submit;
mod watch;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use crate::collector::execute::{CommandLine, Runner};

#[derive(clap::Subcommand, Debug)]
pub enum Command {
    /// Send crash logs to the server
    Submit(submit::Args),
    /// Deliver the crashes that wait in the spool
    Flush(flush::Args),
    /// Run a program or a fuzzer, and submit it if it crashes
    Run(run::Args),
    /// Follow a fuzzer's output folder, and replay and submit each new finding
    Watch(watch::Args),
    /// Replay stored testcases on a build, and record whether they still crash
    Repro(repro::Args),
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Submit(args) => submit::run(args),
        Command::Flush(args) => flush::run(args),
        Command::Run(args) => run::run(args),
        Command::Watch(args) => watch::run(args),
        Command::Repro(args) => repro::run(args),
    }
}

#[derive(clap::Args, Debug)]
struct ProgramArgs {
    /// Never ask gdb for a missing stack, which runs the command a second time
    #[arg(long)]
    no_gdb: bool,
    /// The command; @@ stands for the testcase, which goes to stdin otherwise
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl ProgramArgs {
    fn runner(&self, timeout: Option<Duration>) -> Runner {
        Runner { command: CommandLine::new(self.command.clone()), timeout, use_gdb: !self.no_gdb }
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.trim_end_matches('s').parse().ok().filter(|seconds| (0.001..1e9).contains(seconds));
    parsed.map(Duration::from_secs_f64).ok_or("give a number of seconds above 0")
}

/// `1 crash`, `2 crashes`.
fn crashes(count: usize) -> String {
    format!("{count} crash{}", if count == 1 { "" } else { "es" })
}
