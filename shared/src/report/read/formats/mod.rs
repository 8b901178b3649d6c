//! One reader for each tool that reports crashes.

mod apple;
mod apple_json;
mod asan;
mod assertion;
mod cdb;
mod cxx;
mod gdb;
mod glibc;
mod go;
mod hwasan;
mod java;
mod libfuzzer;
mod lldb;
mod lsan;
mod minidump;
mod msan;
mod node;
mod python;
mod rust;
mod sanitizer;
mod signal;
mod tsan;
mod ubsan;
mod valgrind;

use std::sync::LazyLock;

use super::lines::{self, Lines};
use super::markers::Markers;
use super::{runtime, scan};
use crate::report::{Frame, Report, Stack, StackRole};

/// Of two findings with the same weight in one log, the one whose format is first here leads.
const FORMATS: &[&dyn Format] = &[
    &asan::Asan,
    &hwasan::Hwasan,
    &msan::Msan,
    &tsan::Tsan,
    &lsan::Lsan,
    &ubsan::Ubsan,
    &sanitizer::DeadlySignal,
    &libfuzzer::LibFuzzer,
    &valgrind::Valgrind,
    &gdb::Gdb,
    &lldb::Lldb,
    &minidump::Minidump,
    &cdb::Cdb,
    &apple::Apple,
    &apple_json::AppleJson,
    &rust::Rust,
    &go::Go,
    &java::Java,
    &node::Node,
    &python::Python,
    &cxx::Cxx,
    &glibc::Glibc,
    &assertion::Assertions,
    &signal::Signal,
];

trait Format: Sync {
    /// A log is shown to this format only if it holds one of these.
    fn markers(&self) -> &'static [&'static str];

    /// Must take time linear in the log's size.
    fn read(&self, lines: &Lines) -> Option<Finding>;
}

pub struct Finding {
    pub report: Report,
    pub weight: Weight,
}

/// How much a finding says about why the program died, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// A parent saw the program die.
    Exit,
    /// A stack trace that may be a harness's, or of a handled exception.
    Trace,
    Leak,
    /// An error after which the program may go on.
    Recoverable,
    /// A message printed just before aborting.
    LastWords,
    Exception,
    /// An error of the language's runtime that may end in an abort, which a fuzzer then reports too.
    Panic,
    /// A signal or a limit, with the stack at that moment.
    Stop,
    MemoryError,
}

impl Weight {
    fn of(self, report: Report) -> Option<Finding> {
        Some(Finding { report, weight: self })
    }
}

static MARKERS: LazyLock<Markers> = LazyLock::new(|| Markers::of(FORMATS.iter().map(|it| it.markers())));

/// What each format finds in one log.
pub fn read(text: &str) -> Vec<Finding> {
    let text = lines::unwrap(text);
    let marked = MARKERS.owners_in(&text);
    if marked == 0 {
        return Vec::new();
    }
    let lines = Lines::split(&text);
    let formats = FORMATS.iter().enumerate().filter(|(index, _)| marked >> index & 1 == 1);
    formats.filter_map(|(_, format)| format.read(&lines)).collect()
}

fn crash(format: &str, kind: &str) -> Report {
    Report { format: format.into(), crashed: true, kind: Some(scan::kept(kind)), ..Report::default() }
}

/// Nothing if there are no frames.
fn crash_stack(frames: Vec<Frame>) -> Vec<Stack> {
    let stack = Stack { role: StackRole::Crash, label: "Crashing stack".into(), frames };
    if stack.frames.is_empty() { Vec::new() } else { vec![stack] }
}

fn native_crash_stack(mut frames: Vec<Frame>) -> Vec<Stack> {
    runtime::mark_native(&mut frames);
    crash_stack(frames)
}

/// Adds a stack for each of the other exceptions in a chain, given by name.
fn with_causes<'a>(
    mut stacks: Vec<Stack>,
    relation: &str,
    others: impl Iterator<Item = (&'a str, Vec<Frame>)>,
) -> Vec<Stack> {
    let stack = |(name, frames)| Stack {
        role: StackRole::Other,
        label: scan::kept(&format!("{relation} {name}")),
        frames,
    };
    stacks.extend(others.map(stack));
    stacks
}

const CUT_OFF: &str = "The report is cut off.";

fn note_further_reports(report: &mut Report, count: usize) {
    match count {
        0 => {}
        1 => report.notes.push("The log holds 1 more report; this is the first.".into()),
        _ => report.notes.push(format!("The log holds {count} more reports; this is the first.")),
    }
}
