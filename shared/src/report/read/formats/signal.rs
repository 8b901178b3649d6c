//! A death of which only the signal is known, from crashyard's collector, a shell or a handler.

use super::{Finding, Format, Lines, Weight, crash};
use crate::report::read::scan::{after, first_word};

const KILLED: &str = "crashyard: process killed by signal ";
const TIMED_OUT: &str = "crashyard: process timed out after ";

/// Followed by a signal's number: Android, Chromium and V8, QEMU, `afl-showmap`, Cargo.
const NUMBERED: [&str; 5] = [
    "Fatal signal ",
    "Received signal ",
    "uncaught target signal ",
    "Program killed by signal ",
    "(signal: ",
];

/// What `strsignal` calls the signals that mean a crash.
const DESCRIPTIONS: [(&str, &str); 8] = [
    ("Segmentation fault", "SIGSEGV"),
    ("Bus error", "SIGBUS"),
    ("Illegal instruction", "SIGILL"),
    ("Floating point exception", "SIGFPE"),
    ("Aborted", "SIGABRT"),
    ("Abort trap", "SIGABRT"),
    ("Trace/breakpoint trap", "SIGTRAP"),
    ("Bad system call", "SIGSYS"),
];

/// The signals that mean a crash, with their numbers on Linux.
const FATAL: [(&str, &str); 9] = [
    ("4", "SIGILL"),
    ("5", "SIGTRAP"),
    ("6", "SIGABRT"),
    ("7", "SIGBUS"),
    ("8", "SIGFPE"),
    ("11", "SIGSEGV"),
    ("24", "SIGXCPU"),
    ("25", "SIGXFSZ"),
    ("31", "SIGSYS"),
];

/// The name of a signal, given by name or number, unless it is one that a healthy program gets.
pub fn fatal(signal: &str) -> Option<&'static str> {
    FATAL.iter().find(|(number, name)| signal == *number || signal == *name).map(|(_, name)| *name)
}

pub struct Signal;

impl Format for Signal {
    fn markers(&self) -> &'static [&'static str] {
        &[
            "crashyard: process ",
            "Segmentation fault",
            "Bus error",
            "Illegal instr",
            "point exception",
            "Abort",
            "core dumped",
            " signal ",
            "(signal: ",
        ]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let kind = lines
            .iter()
            .rev()
            .find_map(|line| from_collector(line).or_else(|| by_number(line)).or_else(|| from_shell(line)))?;
        Weight::Exit.of(crash("signal", kind))
    }
}

fn from_collector(line: &str) -> Option<&str> {
    let signal = after(line, KILLED).map(first_word).filter(|name| !name.is_empty());
    signal.or_else(|| line.contains(TIMED_OUT).then_some("timeout"))
}

fn by_number(line: &str) -> Option<&'static str> {
    fatal(first_word(NUMBERED.iter().find_map(|words| after(line, words))?).trim_end_matches(','))
}

/// The description alone, or in a script's `run.sh: line 3: 4242 Segmentation fault ./a.out`.
fn from_shell(line: &str) -> Option<&'static str> {
    DESCRIPTIONS.iter().find_map(|(description, signal)| {
        let (start, rest) = line.split_once(description)?;
        let dumped = rest.trim_start().starts_with("(core dumped)");
        let in_script = start.contains(": line ") && start.trim_end().ends_with(|c: char| c.is_ascii_digit());
        // Many programs print a bare `Aborted` when the user cancels.
        let numbered = rest.strip_prefix(": ").is_some_and(|number| number.parse::<u8>().is_ok());
        let alone = start.is_empty() && (numbered || rest.is_empty() && *description != "Aborted");
        (dumped || in_script || alone).then_some(*signal)
    })
}
