//! How a run ended, and the best report of it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crashyard_shared::api::submit::NewCrash;
use crashyard_shared::lifecycle::markup::one_line;
use crashyard_shared::logs::Logs;
use crashyard_shared::report::{self, Report};

use super::symbolize::symbolize;
use crate::collector::command::CommandLine;
use crate::collector::origin::Origin;
use crate::collector::process::{Ending, Finished};
use crate::collector::reports::{self, ReportReader};
use crate::collector::secrets;

/// The signals that a program brings on itself, with what a shell prints for each. The others
/// come from outside and are no crash.
const FAULTS: [(i32, &str, &str); 7] = [
    (4, "SIGILL", "Illegal instruction"),
    (5, "SIGTRAP", "Trace/breakpoint trap"),
    (6, "SIGABRT", "Aborted"),
    (if cfg!(target_os = "linux") { 7 } else { 10 }, "SIGBUS", "Bus error"),
    (8, "SIGFPE", "Floating point exception"),
    (11, "SIGSEGV", "Segmentation fault"),
    (if cfg!(target_os = "linux") { 31 } else { 12 }, "SIGSYS", "Bad system call"),
];

pub struct Execution {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// From gdb, or from a sanitizer's log file.
    pub crashdata: Vec<u8>,
    pub report: Report,
    pub crashed: bool,
    /// It is known never to have read the testcase that it was given.
    pub ignored_input: bool,
    pub variables: BTreeMap<String, String>,
}

impl Execution {
    pub fn new(finished: Finished, crashdata: Vec<u8>, variables: BTreeMap<String, String>) -> Self {
        let mut execution = Self {
            ending: finished.ending,
            stdout: secrets::mask(finished.stdout),
            stderr: secrets::mask(symbolize(finished.stderr)),
            crashdata: secrets::mask(symbolize(crashdata)),
            report: Report::default(),
            crashed: false,
            ignored_input: false,
            variables,
        };
        execution.parse();
        let died = execution.fault().is_some() || matches!(execution.ending, Ending::TimedOut(_));
        if died && !(execution.report.crashed && execution.has_stack() && execution.fault().is_some()) {
            execution.note(&format!("process {}", execution.describe_ending()));
            execution.parse();
        }
        // Checkers report and let the program go on. A traceback before a clean exit was handled.
        let format = execution.report.format.as_str();
        let from_checker = format.ends_with("san") || matches!(format, "valgrind" | "gdb" | "lldb");
        let failed = execution.ending != Ending::Exited(0);
        execution.crashed = died || execution.report.crashed && (failed || from_checker);
        execution
    }

    /// For a run that is no replay, and of which only the end is to be told.
    pub fn of_tool(finished: Finished) -> Self {
        Self::new(finished, Vec::new(), BTreeMap::new())
    }

    /// A report from the log of a fuzzer.
    pub fn of_log(text: Vec<u8>) -> Self {
        Self::of_tool(Finished { ending: Ending::Exited(1), stdout: Vec::new(), stderr: text })
    }

    /// The run's reports besides the one that leads: a sanitizer may report several faults of one input.
    pub fn other_reports(&self) -> Vec<Self> {
        let leading = reports::place(&self.report);
        let all =
            [&self.stderr, &self.crashdata].map(|log| ReportReader::all_in(log).take_survived()).concat();
        let others = all.into_iter().filter(|it| it.place != leading);
        others.map(|it| Self { variables: self.variables.clone(), ..Self::of_log(it.text) }).collect()
    }

    pub fn printed(&self, text: &str) -> bool {
        contains(&self.stderr, text) || contains(&self.stdout, text)
    }

    /// How it ended, with a build tool's first error or else the last line of output.
    pub fn describe_end(&self) -> String {
        let last_line = |log: &Vec<u8>| {
            let text = String::from_utf8_lossy(log);
            let complaint = text.lines().find(|line| line.starts_with("error"));
            complaint
                .or_else(|| text.lines().rfind(|line| !line.trim().is_empty()))
                .map(|line| one_line(line, 200))
        };
        let said =
            last_line(&self.stderr).or_else(|| last_line(&self.stdout)).map(|line| format!(" ({line})"));
        format!("it {}{}", self.describe_ending(), said.unwrap_or_default())
    }

    pub fn logs(&self) -> Logs<'_> {
        Logs { stdout: &self.stdout, stderr: &self.stderr, crashdata: &self.crashdata }
    }

    /// Adds a line of the collector's own to stderr.
    pub fn note(&mut self, text: &str) {
        if self.stderr.last().is_some_and(|&byte| byte != b'\n') {
            self.stderr.push(b'\n');
        }
        self.stderr.extend(format!("crashyard: {text}\n").bytes());
    }

    pub fn describe_ending(&self) -> String {
        match (self.fault(), self.ending) {
            (Some(name), _) => format!("killed by signal {name}"),
            (None, Ending::Signalled(signal)) => format!("was stopped by signal {signal}"),
            (None, Ending::Exited(status)) => format!("exited with status {status}"),
            (None, Ending::TimedOut(limit)) => format!("timed out after {} s", limit.as_secs_f64().ceil()),
        }
    }

    /// The status that a shell would give the command; 124 for a timeout, as `timeout` does.
    pub fn exit_status(&self) -> u8 {
        match self.ending {
            Ending::Exited(status) => u8::try_from(status).unwrap_or(u8::MAX),
            Ending::Signalled(signal) => 128 + signal as u8,
            Ending::TimedOut(_) => 124,
        }
    }

    pub fn to_crash(&self, origin: &Origin, command: &CommandLine) -> NewCrash {
        let mut crash = NewCrash {
            stdout: BASE64_STANDARD.encode(&self.stdout),
            stderr: BASE64_STANDARD.encode(&self.stderr),
            crashdata: BASE64_STANDARD.encode(&self.crashdata),
            args: secrets::mask_arguments(&command.texts()[1..]),
            env: self.variables.clone(),
            ..origin.new_crash()
        };
        crash.metadata.insert("program".to_owned(), command.program().display().to_string());
        crash
    }

    pub(super) fn parse(&mut self) {
        self.report = report::parse(self.logs());
    }

    pub fn has_stack(&self) -> bool {
        self.report.stacks.iter().any(|stack| !stack.frames.is_empty())
    }

    /// The signal that killed the program, also where a wrapper script outlived it and said so.
    fn fault(&self) -> Option<&'static str> {
        let killed_by = |&(signal, _, words): &(i32, &str, &str)| match self.ending {
            Ending::Signalled(received) => received == signal,
            Ending::Exited(status) => status == 128 + signal && contains(&self.stderr, words),
            Ending::TimedOut(_) => false,
        };
        FAULTS.into_iter().find(killed_by).map(|(_, name, _)| name)
    }
}

fn contains(log: &[u8], text: &str) -> bool {
    memchr::memmem::find(log, text.as_bytes()).is_some()
}
