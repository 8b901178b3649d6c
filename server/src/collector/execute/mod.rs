//! Running the program under test.

mod debugger;
mod environment;
mod execution;
mod go;
mod harness;
mod input;
mod rate;
mod symbolize;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use anyhow::Context;

pub use self::environment::{option, with_defaults};
pub use self::execution::Execution;
use super::command::{CommandLine, find_program};
use super::identity::Reach;
use super::interrupt;
pub use super::process::{Ending, Tap};
use super::process::{Supervision, supervise};
use super::testcase::Testcase;
use crate::collector::engines::GO;
pub use input::Inputs;

/// The command did not get as far as running the program.
#[derive(Debug, thiserror::Error)]
#[error("cannot start {program}: {cause}")]
pub struct CannotStart {
    program: String,
    cause: String,
}

#[derive(Clone)]
pub struct Runner {
    pub command: CommandLine,
    pub timeout: Option<Duration>,
    /// Whether gdb may be asked for a stack, which runs the program once more.
    pub use_gdb: bool,
    /// Pairs of a sanitizer's variable and an option for it. The user's own win, as with `flags`.
    pub options: Vec<(String, String)>,
    /// For libFuzzer, if that is what runs.
    pub flags: Vec<String>,
}

impl Runner {
    pub fn new(command: CommandLine, timeout: Option<Duration>, use_gdb: bool) -> Self {
        Self { command, timeout, use_gdb, options: Vec::new(), flags: Vec::new() }
    }

    /// Fails now, and not at the first testcase, if there is no such program.
    pub fn check_program(&self) -> Result<(), CannotStart> {
        let found = self.command.names_target() || find_program(self.command.program()).is_some();
        if found {
            Ok(())
        } else {
            Err(self.cannot_start("there is no such program, or it is not executable".to_owned()))
        }
    }

    /// Names the input in the command, if its harness would not read stdin.
    pub fn for_inputs(&self) -> Self {
        Self { command: harness::naming_input(&self.command), ..self.clone() }
    }

    /// For a command that fuzzes: the one that runs a single input, if there is one.
    pub fn for_replay(&self, target: Option<&str>, timeout: Duration) -> Option<Self> {
        Some(Self::new(harness::for_replay(&self.command, target)?, Some(timeout), self.use_gdb))
    }

    /// For a command that never ran its input.
    pub fn advice(&self, execution: &Execution) -> &'static str {
        match execution.ending {
            Ending::TimedOut(_) if !execution.printed("\tINITED ") => {
                "If it builds first, --timeout must allow for that"
            }
            Ending::Exited(1..) if Reach::of(&self.command).has_other_steps => {
                "Does the command work by itself?"
            }
            _ if self.command.names_input() => "If it reads stdin, leave @@ out",
            _ => "If it takes a file, add @@ to its arguments",
        }
    }

    /// Whether the command is filled in with each finding's target.
    pub fn serves_any_target(&self) -> bool {
        let reach = Reach::of(&self.command);
        self.command.names_target()
            || reach.engine == Some(GO) && reach.target.is_none() && reach.own_arguments.is_some()
    }

    /// Fills in what stands for a finding's name and its target.
    pub fn for_finding(&self, name: &str, target: &str) -> Self {
        let mut command = self.command.for_finding(name, target);
        if self.serves_any_target() && !self.command.names_target() {
            command.words.push(format!("-run={target}").into());
        }
        Self { command, ..self.clone() }.for_inputs()
    }

    pub fn takes_several_inputs(&self) -> bool {
        let reach = Reach::of(&self.command);
        reach.takes_files && reach.own_arguments.is_some()
    }

    /// Runs the command for the user: with their stdin unless the input takes its place, and
    /// with its output passed to `taps`.
    pub fn run(&self, input: Option<&Path>, taps: [Tap; 2]) -> anyhow::Result<Execution> {
        let foreground = self.timeout.is_none() && io::stdin().is_terminal();
        let how =
            Supervision { foreground, spare_children: true, taps: Some(taps), ..Supervision::default() };
        self.execute(&self.command, &Vec::from_iter(input.map(Path::to_owned)), how)
    }

    /// Runs the command quietly on a copy of a testcase, which it is free to change or delete.
    pub fn replay(&self, testcase: &Testcase) -> anyhow::Result<Execution> {
        self.replay_in_order(std::slice::from_ref(testcase))
    }

    /// In one process, and so for a harness that takes several. Each copy is named by its index.
    pub fn replay_in_order(&self, testcases: &[Testcase]) -> anyhow::Result<Execution> {
        let go = go::GoTest::of(&self.command);
        let inputs = Inputs::write(
            testcases,
            go.as_ref().map(|test| test.folder.as_path()),
            self.command.names_input(),
        )?;
        let command = go.as_ref().map_or_else(|| self.command.clone(), |test| test.command(&inputs.paths));
        let mut execution = self.replay_as(&command, &inputs.paths)?;
        execution.ignored_input = match testcases.last().filter(|_| go::is_test(&command)) {
            Some(testcase) => !go::has_run(&command, testcase, &execution),
            None => !command.fetches_input && !inputs.first_was_read() || harness::has_fuzzed(&execution),
        };
        Ok(execution)
    }

    pub fn replay_file(&self, path: &Path) -> anyhow::Result<Execution> {
        self.replay_as(&self.command, &[path.to_owned()])
    }

    fn replay_as(&self, command: &CommandLine, inputs: &[PathBuf]) -> anyhow::Result<Execution> {
        let execution = self.execute(command, inputs, Supervision::default())?;
        // A shell, a wrapper or the dynamic loader says so with these.
        match !execution.crashed && matches!(execution.ending, Ending::Exited(125..=127)) {
            true => Err(self.cannot_start(execution.describe_end()).into()),
            false => Ok(execution),
        }
    }

    fn execute(&self, line: &CommandLine, inputs: &[PathBuf], how: Supervision) -> anyhow::Result<Execution> {
        // afl-fuzz sets the sanitizers' options itself, and refuses to start with others.
        let is_afl = Path::new(line.program()).ends_with("afl-fuzz");
        let variables =
            if is_afl { BTreeMap::new() } else { environment::reporting_variables(&self.options) };
        let (line, timeout) = harness::with_limits(line, &self.flags, self.timeout, !inputs.is_empty());
        let for_tools = if how.taps.is_none() { harness::tool_variables(&line) } else { None };
        let command = || {
            let mut command = Command::new(line.program());
            command.args(line.arguments(inputs)).envs(&variables).envs(for_tools.clone());
            command
        };
        let piped = inputs.last().filter(|_| !line.names_input());
        let mut first = command();
        first.stdin(stdin(piped, how.taps.is_some())?);

        let mut hang_stack = None;
        let mut sample = |process| hang_stack = self.use_gdb.then(|| debugger::attach(process)).flatten();
        let how = Supervision { timeout, before_kill: Some(&mut sample), watch: None, ..how };
        let start = SystemTime::now();
        let finished = supervise(first, how).map_err(|error| self.cannot_start(error.to_string()))?;
        let took = start.elapsed().unwrap_or_default();

        let crashdata = hang_stack.unwrap_or_else(|| {
            let in_force = variables.clone().into_iter().chain(Reach::of(&line).variables).collect();
            sanitizer_logs(&in_force, start)
        });
        let mut execution = Execution::new(finished, crashdata, variables.clone());
        let bare =
            matches!(execution.ending, Ending::Signalled(_)) && execution.crashed && !execution.has_stack();
        if bare && self.use_gdb && interrupt::received().is_none() {
            let account = debugger::rerun(&command(), stdin(piped, false)?, took).unwrap_or_default();
            execution.crashdata.extend(super::secrets::mask(account));
            execution.parse();
        }
        Ok(execution)
    }

    fn cannot_start(&self, cause: String) -> CannotStart {
        CannotStart { program: self.command.program().display().to_string(), cause }
    }
}

fn stdin(input: Option<&PathBuf>, inherit: bool) -> anyhow::Result<Stdio> {
    Ok(match input {
        Some(path) => {
            File::open(path).with_context(|| format!("cannot read the testcase {}", path.display()))?.into()
        }
        None if inherit => Stdio::inherit(),
        None => Stdio::null(),
    })
}

/// What the sanitizers wrote during this run to `<log_path>.<process id>`.
fn sanitizer_logs(variables: &BTreeMap<String, String>, since: SystemTime) -> Vec<u8> {
    // File times come from a coarser clock.
    let since = since - Duration::from_millis(10);
    let mut logs = Vec::new();
    for prefix in environment::log_paths(variables) {
        let prefix = Path::new(".").join(format!("{prefix}."));
        let (Some(folder), Some(stem)) = (prefix.parent(), prefix.file_name()) else { continue };
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let fresh = || entry.metadata().and_then(|file| file.modified()).is_ok_and(|time| time >= since);
            if entry.file_name().as_encoded_bytes().starts_with(stem.as_encoded_bytes()) && fresh() {
                logs.extend(fs::read(entry.path()).unwrap_or_default());
            }
        }
    }
    logs
}
