//! Go: panics, also inside `go test -fuzz`, fatal errors, signals in C code and the race detector.

use std::collections::HashSet;

use super::{CUT_OFF, Finding, Format, Lines, Weight, crash, crash_stack, names_function, sanitizer, signal};
use crate::report::read::scan::{self, after, before, find_line, starts_with_any};
use crate::report::read::{push_frame, runtime};
use crate::report::{Access, Frame, Stack, StackRole};

const RACE: &str = "WARNING: DATA RACE";
/// Headlines that are surely Go's even when the log ends before a goroutine.
const OWN_MESSAGES: [&str; 4] =
    ["runtime error: ", "all goroutines are asleep", "concurrent map ", "assignment to entry in nil"];
/// What a parent says of a program that has stopped.
const STOPS: [&str; 2] = ["exit status ", "crashyard: "];
const FUZZER_ENTRY: &str = "main.LLVMFuzzerTestOneInput";
/// What runs or stops any program or test.
const HARNESS: [&str; 7] = ["runtime", "testing", "reflect.", "internal/", "panic", "main.", "os/signal."];

pub struct Go;

impl Format for Go {
    fn markers(&self) -> &'static [&'static str] {
        &["goroutine ", "panic: ", "fatal error: ", RACE]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        death(past_recovered(lines)).or_else(|| race(lines))
    }
}

/// Programs log a panic that they recover. It counts only if they then stop.
fn past_recovered<'l, 'a>(mut lines: &'l [&'a str]) -> &'l [&'a str] {
    while let Some(end) = end_of_recovered(lines) {
        let next = lines[end..].iter().find(|line| !line.is_empty());
        if next.is_none_or(|line| starts_with_any(line, &STOPS) || line.contains("ERROR: libFuzzer")) {
            break;
        }
        lines = &lines[end..];
    }
    lines
}

/// Of the first stack, if the program printed that itself. `testing` does so for a fuzz test that fails.
fn end_of_recovered(lines: &[&str]) -> Option<usize> {
    let top = lines.iter().position(|line| is_goroutine(line))? + 1;
    let is_logged =
        *lines.get(top)? == "runtime/debug.Stack()" && !lines.get(top + 2)?.starts_with("testing.");
    let calls =
        lines[top..].chunks_exact(2).take_while(|call| call[1].contains(".go:") && !call[1].contains(": "));
    is_logged.then(|| top + 2 * calls.count())
}

fn death(lines: &[&str]) -> Option<Finding> {
    let (first, _) = find_line(lines, headline)?;
    let goroutine = lines[first..].iter().position(|line| is_goroutine(line)).map(|at| first + at);
    // Other output may say `panic:` too; the runtime's is the nearest to the stack.
    let above = &lines[..goroutine.unwrap_or(lines.len())];
    let mut start = above.iter().rposition(|line| headline(line).is_some())?;
    // A panic during another is listed right below it.
    while start > 0 && lines[start].starts_with("panic: ") && lines[start - 1].starts_with("panic: ") {
        start -= 1;
    }
    let (kind, message) = headline(lines[start])?;
    // `go test` ends a test that hangs with a panic.
    let is_timeout = message.starts_with("test timed out");
    let mut report = crash("go", if is_timeout { "timeout" } else { kind });
    // A signal's description says less than what C code printed before it.
    report.message = scan::non_empty(before(message, " [recovered")).filter(|_| kind != "SIGABRT");
    let signal = above[start..].iter().find(|line| line.starts_with("[signal ") || line.starts_with("PC="));
    report.address = signal.and_then(|line| scan::hex(after(line, " addr=")?));
    let is_surely_go = starts_with_any(message, &OWN_MESSAGES)
        || signal.is_some()
        || above.iter().any(|line| starts_with_any(line, &["runtime stack:", "runtime: "]));
    match goroutine {
        Some(at) if is_timeout => report.stacks = busy_goroutine(&lines[at..]),
        Some(at) => {
            report.stacks = goroutine_stacks(&lines[at + 1..], if kind == "panic" { message } else { "" })
        }
        None if lines[start].starts_with(kind) && is_surely_go => report.notes.push(CUT_OFF.into()),
        None => return None,
    }
    Weight::Panic.of(report)
}

fn headline(line: &str) -> Option<(&str, &str)> {
    // The runtime does not start a new line, and `go test` puts its own place first.
    if let Some(message) = after(line, "panic: ").or((line == "panic:").then_some("")) {
        return (!before(line, "panic: ").contains("ecover")).then_some(("panic", message));
    }
    if let Some(message) = line.strip_prefix("fatal error: ") {
        return Some(("fatal error", message));
    }
    let (name, description) = line.split_once(": ").filter(|(name, _)| name.starts_with("SIG"))?;
    Some((signal::fatal(name)?, description))
}

/// Goroutine 0 is the scheduler's.
fn is_goroutine(line: &str) -> bool {
    let numbered = line.strip_prefix("goroutine ").and_then(scan::number);
    numbered.is_some_and(|(number, rest)| number > 0 && rest.ends_with("]:"))
}

/// Those of the goroutine whose heading is above them.
fn own_lines<'l, 'a>(lines: &'l [&'a str]) -> &'l [&'a str] {
    &lines[..lines.iter().position(|line| line.is_empty() || is_goroutine(line)).unwrap_or(lines.len())]
}

/// A timer's goroutine panics; the one that hangs is in the program's code, and running if any there is.
fn busy_goroutine(lines: &[&str]) -> Vec<Stack> {
    let lines = &lines[..lines.iter().position(|line| headline(line).is_some()).unwrap_or(lines.len())];
    let starts = (0..lines.len()).filter(|at| is_goroutine(lines[*at]));
    let awaits_test = |at: usize| lines.get(at + 1).is_some_and(|top| top.starts_with("testing."));
    let alive: HashSet<_> = starts.clone().filter_map(|at| lines[at].split(' ').nth(1)).collect();
    // A test that has ended may have left one running.
    let is_orphan = |at: usize| {
        let creator = own_lines(&lines[at + 1..]).iter().find_map(|line| after(line, " in goroutine "));
        creator.is_some_and(|creator| !alive.contains(creator))
    };
    starts
        .map(|at| (at, goroutine_stacks(&lines[at + 1..], "")))
        .filter(|(_, stacks)| names_function(stacks))
        .min_by_key(|&(at, _)| (is_orphan(at), !lines[at].contains(" [runn"), awaits_test(at)))
        .map(|(_, stacks)| stacks)
        .unwrap_or_default()
}

/// A library panics on purpose when it is misused. A runtime error deep inside it is its own.
fn goroutine_stacks(lines: &[&str], panic: &str) -> Vec<Stack> {
    let is_runtime_error = panic.starts_with(OWN_MESSAGES[0]);
    let lines = own_lines(lines);
    let (calls, creator) =
        lines.split_at(lines.iter().position(|line| line.starts_with("created by ")).unwrap_or(lines.len()));
    let mut calls = frames(calls);
    let is_harness = |frame: &Frame| frame.function.as_deref().is_none_or(|it| starts_with_any(it, &HARNESS));
    let in_library =
        calls.iter().take_while(|frame| frame.runtime).filter(|frame| !is_harness(frame)).count();
    let is_entry =
        |name: &str| name == FUZZER_ENTRY || is_runtime_error && in_library > 1 && name.contains(".Fuzz");
    // Then the standard library is what is being tested.
    if calls.iter().all(|frame| frame.runtime || frame.function.as_deref().is_some_and(is_entry)) {
        calls.iter_mut().for_each(|frame| frame.runtime &= is_harness(frame));
    }
    let top = calls.iter().find(|frame| !frame.runtime || !is_harness(frame));
    if top.and_then(|frame| frame.function.as_deref()).is_some_and(runtime::is_go_parser)
        && is_broken_state(panic)
    {
        let library = calls.iter_mut().take_while(|frame| frame.runtime);
        library.for_each(|frame| frame.runtime = is_harness(frame));
    }
    // Deferred functions run on top of the panic that they recover or repeat.
    let is_panic = |frame: &Frame| matches!(frame.function.as_deref(), Some("panic" | "runtime.gopanic"));
    if let Some(first_panic) = calls.iter().rposition(is_panic) {
        calls[..first_panic].iter_mut().for_each(|frame| frame.runtime = true);
    }
    let mut stacks = crash_stack(calls);
    stacks.push(Stack {
        role: StackRole::Other,
        label: "Goroutine created by".into(),
        frames: frames(creator),
    });
    stacks
}

/// By Go's convention, a complaint to the caller starts with its package: `regexp: Compile(…)`.
/// A nil pointer is the caller's too.
fn is_broken_state(panic: &str) -> bool {
    match panic.strip_prefix(OWN_MESSAGES[0]) {
        Some(error) => error.contains("out of range"),
        None => !panic.is_empty() && !panic.contains(": "),
    }
}

fn race(lines: &[&str]) -> Option<Finding> {
    let start = lines.iter().position(|line| line.ends_with(RACE))? + 1;
    let length = lines[start..].iter().take_while(|line| !line.starts_with("=====")).count();
    let mut report = crash("go", "DATA RACE");
    let mut blocks =
        lines[start..start + length].split(|line| line.is_empty()).filter_map(<[_]>::split_first);
    if let Some((heading, calls)) = blocks.next() {
        report.access = Some(Access { write: scan::contains_any(heading, &["Write", "write"]), size: None });
        report.address = sanitizer::address(heading);
        report.stacks = crash_stack(frames(calls));
    }
    report.stacks.extend(blocks.map(|(heading, calls)| Stack {
        role: if heading.starts_with("Previous ") { StackRole::Conflict } else { StackRole::Other },
        label: sanitizer::label(heading),
        frames: frames(calls),
    }));
    Weight::MemoryError.of(report)
}

/// A frame is a line `package.function(arguments)` and then one `file.go:3 +0x1d`.
fn frames(lines: &[&str]) -> Vec<Frame> {
    let mut frames = Vec::new();
    let mut function = None;
    for line in lines {
        if let Some(creator) = line.strip_prefix("created by ") {
            function = Some(before(creator, " in goroutine"));
        } else if let Some((name, _)) = scan::trailing_group(line).filter(|(name, _)| !name.contains(' ')) {
            function = Some(name);
        } else if let Some(name) = function {
            let place = scan::frame_at(before(before(line, " +0x"), " fp=0x"));
            if place.line.is_some() {
                let runtime = runtime::is_go_runtime(name, place.file.as_deref().unwrap_or(""));

                push_frame(&mut frames, Frame { function: scan::non_empty(name), runtime, ..place });
                function = None;
            }
        }
    }
    frames
}
