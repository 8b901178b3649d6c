//! One reader for each tool that reports crashes.

mod android;
mod apple;
mod apple_json;
mod asan;
mod assertion;
mod cdb;
mod centipede;
mod clusterfuzz;
mod coredumpctl;
mod cxx;
mod dotnet;
mod gdb;
mod glib;
mod glibc;
mod go;
mod go_fuzz;
mod handler;
mod honggfuzz;
mod hs_err;
mod hwasan;
mod java;
mod jazzer_js;
mod jest;
mod kernel;
mod libfuzzer;
mod lldb;
mod llvm;
mod logged;
mod lsan;
mod lua;
mod minidump;
mod miri;
mod msan;
mod node;
mod node_fatal;
mod own_check;
mod php;
mod pytest;
mod python;
mod ruby;
mod rust;
mod sanitizer;
mod session;
mod signal;
mod swift;
mod tsan;
mod ubsan;
mod v8;
mod valgrind;
mod wasmtime;
mod zig;

use std::sync::LazyLock;

use super::lines::{self, Lines};
use super::markers::Markers;
use super::{runtime, scan};
use crate::report::{Frame, Report, Stack, StackRole};

/// Of two findings with the same weight in one log, the one whose format is first here leads.
/// The bare signal is last, as it is looked for only if no other format knows more.
const FORMATS: &[&dyn Format] = &[
    &asan::Asan,
    &hwasan::Hwasan,
    &msan::Msan,
    &tsan::Tsan,
    &lsan::Lsan,
    &ubsan::Ubsan,
    &sanitizer::DeadlySignal,
    &libfuzzer::LibFuzzer,
    &kernel::Kernel,
    &miri::Miri,
    &valgrind::Valgrind,
    &gdb::Gdb,
    &lldb::Lldb,
    &minidump::Minidump,
    &cdb::Cdb,
    &apple::Apple,
    &apple_json::AppleJson,
    &android::Tombstone,
    &coredumpctl::Coredumpctl,
    &honggfuzz::Honggfuzz,
    &swift::Backtracer,
    &llvm::StackDump,
    &wasmtime::Wasmtime,
    &rust::Rust,
    &go::Go,
    &go_fuzz::GoFuzz,
    &java::Java,
    &jazzer_js::JazzerJs,
    &node_fatal::NodeFatal,
    &jest::Jest,
    &node::Node,
    &pytest::Pytest,
    &python::Python,
    &dotnet::DotNet,
    &ruby::Ruby,
    &php::Php,
    &lua::Lua,
    &zig::Zig,
    &handler::Handler,
    &centipede::Centipede,
    &swift::FailedCheck,
    &cxx::Cxx,
    &glibc::Glibc,
    &assertion::Assertions,
    &logged::Logged,
    &v8::V8,
    &llvm::FatalError,
    &android::AbortMessage,
    &glib::Glib,
    &own_check::OwnCheck,
    &clusterfuzz::ClusterFuzz,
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
    /// Words with a place, which may only tell of progress.
    Remark,
    /// No crash by itself: a complaint that may have been fatal, or a stack for another's report.
    Aside,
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
    let mut findings: Vec<Finding> = Vec::new();
    for (index, format) in formats {
        let is_bare_signal = index == FORMATS.len() - 1;
        if !is_bare_signal || findings.iter().all(|finding| finding.weight <= Weight::Exit) {
            findings.extend(format.read(&lines));
        }
    }
    findings
}

fn crash(format: &str, kind: &str) -> Report {
    let kind = scan::non_empty(kind).unwrap_or_else(|| "crash".into());
    Report { format: format.into(), crashed: true, kind: Some(kind), ..Report::default() }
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

/// For a stack that a signal's handler took of itself.
fn handler_stack(mut frames: Vec<Frame>) -> Vec<Stack> {
    runtime::mark_native(&mut frames);
    runtime::mark_handler(&mut frames);
    crash_stack(frames)
}

/// Whether the crashing stack names a function of the program.
pub fn names_function(stacks: &[Stack]) -> bool {
    let crashing = stacks.iter().filter(|stack| stack.role == StackRole::Crash);
    crashing.flat_map(Stack::own_frames).any(|frame| frame.function.is_some())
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
/// The kind of a failed test that names no exception.
pub const TEST_FAILURE: &str = "test failure";

fn note_further_reports(report: &mut Report, count: usize) {
    match count {
        0 => {}
        1 => report.notes.push("The log holds 1 more report; this is the first.".into()),
        _ => report.notes.push(format!("The log holds {count} more reports; this is the first.")),
    }
}
