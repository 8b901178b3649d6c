//! Rust: panics in the layouts before and since 1.73 and in color-eyre's, stack overflows and failed allocations.

use std::collections::HashSet;

use super::{Finding, Format, Lines, Weight, crash, native_crash_stack, note_further_reports};
use crate::report::read::layouts::{self, listed};
use crate::report::read::runtime;
use crate::report::read::scan::{self, after, before, contains_any, find_line, starts_with_any};
use crate::report::{Assertion, Frame, Report};

const PANICKED: &str = " panicked at ";
const COLOURED: &str = "The application panicked (crashed).";
const OVERFLOWED: &str = "has overflowed its stack";
const BACKTRACE: &str = "stack backtrace:";
const MAX_MESSAGE_LINES: usize = 8;
const WHILE_UNWINDING: [&str; 3] = ["non-unwinding panic", "panicked while p", "during cleanup"];
/// What is said of an earlier panic.
const ECHOES: [&str; 5] = ["Any {", "oison", "panic", "Test failed", "TEST FAILED"];

pub struct Rust;

impl Format for Rust {
    fn markers(&self) -> &'static [&'static str] {
        &[PANICKED, COLOURED, OVERFLOWED, "memory allocation of "]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let lines = from_failed_test(lines).unwrap_or_else(|| past_expected_panics(past_passed_tests(lines)));
        let (start, mut report) = first_failure(lines)?;
        if let Some(mut fatal) = after_caught_panic(&lines[start..], &report) {
            fatal.notes.push("An earlier panic of this thread was caught; this is the last.".into());
            return Weight::Panic.of(fatal);
        }
        note_further_reports(
            &mut report,
            lines[start + 1..].iter().filter_map(|line| panic_text(line)).count(),
        );
        Weight::Panic.of(report)
    }
}

fn first_failure(lines: &[&str]) -> Option<(usize, Report)> {
    let (start, mut report) =
        panic(lines).or_else(|| coloured_panic(lines)).or_else(|| find_line(lines, abort))?;
    let below = &lines[start + 1..];
    let end = below.iter().position(|line| begins_panic(line)).unwrap_or(below.len());
    report.stacks = native_crash_stack(backtrace(&below[..end]));
    Some((start, report))
}

/// A thread that panics again has survived the first. But what the handler then does, in a caller of the first,
/// may follow from it, and is the same for every bug.
fn after_caught_panic(lines: &[&str], first: &Report) -> Option<Report> {
    let own = thread(lines[0])?;
    let again = lines.iter().rposition(|line| thread(line) == Some(own)).filter(|at| *at > 0)?;
    if lines[again].ends_with(OVERFLOWED) {
        return Some(first_failure(&lines[again..])?.1);
    }
    if lines.iter().any(|line| contains_any(line, &WHILE_UNWINDING)) {
        return None;
    }
    let (_, last) = first_failure(&lines[again..])?;
    let is_echo = contains_any(last.message.as_deref().unwrap_or(""), &ECHOES);
    let top = last.cleaned_frames().find_map(|frame| frame.function.as_ref())?;
    let is_elsewhere = first.cleaned_frames().all(|frame| frame.function.as_ref() != Some(top));
    (is_elsewhere && !is_echo).then_some(last)
}

/// From the first panic of a test that failed: others panic on purpose.
fn from_failed_test<'l, 'a>(lines: &'l [&'a str]) -> Option<&'l [&'a str]> {
    let list = &lines[lines.iter().rposition(|line| *line == "failures:")? + 1..];
    let failed: HashSet<_> = list.iter().copied().take_while(|line| !line.is_empty()).collect();
    let is_failed = |line: &&str| thread_name(line).is_some_and(|name| failed.contains(name));
    Some(&lines[lines.iter().position(is_failed)?..])
}

/// Tests that pass have panicked on purpose.
fn past_passed_tests<'l, 'a>(lines: &'l [&'a str]) -> &'l [&'a str] {
    let results =
        lines.iter().enumerate().filter_map(|(at, line)| Some((at, line.strip_prefix("test result: ")?)));
    let passed = results.take_while(|(_, result)| result.starts_with("ok.")).last();
    &lines[passed.map_or(0, |(at, _)| at + 1)..]
}

/// A test's thread has its name.
fn past_expected_panics<'l, 'a>(lines: &'l [&'a str]) -> &'l [&'a str] {
    let tests = lines.iter().filter_map(|line| line.strip_prefix("test "));
    let passing: HashSet<_> = tests
        .filter_map(|it| it.split_once(" - should panic").map(|it| it.0).or(it.strip_suffix(" ... ok")))
        .collect();
    if passing.is_empty() {
        return lines;
    }
    let is_expected =
        |line: &str| panic_text(line).and(thread_name(line)).is_some_and(|name| passing.contains(name));
    let is_failure = |line: &str| begins_panic(line) || abort(line).is_some();
    &lines[lines.iter().position(|line| is_failure(line) && !is_expected(line)).unwrap_or(lines.len())..]
}

/// The thread that a line says has failed, if it can be told from others: by its id, or by being the main one.
fn thread(line: &str) -> Option<&str> {
    let subject = line.strip_suffix(OVERFLOWED).or_else(|| Some(line.split_once(PANICKED)?.0))?;
    let thread = after(subject, "thread ")?.trim_end();
    (thread == "'main'" || thread.ends_with(')')).then_some(thread)
}

fn thread_name(line: &str) -> Option<&str> {
    Some(before(after(line, "thread '")?, "'"))
}

fn begins_panic(line: &str) -> bool {
    panic_text(line).is_some() || line.ends_with(COLOURED)
}

fn panic_text(line: &str) -> Option<&str> {
    after(line, PANICKED).filter(|_| before(line, PANICKED).contains("thread '"))
}

fn panic(lines: &[&str]) -> Option<(usize, Report)> {
    let (start, text) = find_line(lines, panic_text)?;
    let ends = ["note: ", BACKTRACE, "==", "thread '", "fatal runtime error", "crashyard: "];
    let more = lines[start + 1..].iter().take(MAX_MESSAGE_LINES);
    let more: Vec<_> =
        more.take_while(|line| !line.is_empty() && !starts_with_any(line, &ends)).copied().collect();
    let (message, place) = match text.strip_prefix('\'') {
        Some(quoted) => {
            let whole = format!("{quoted}\n{}", more.join("\n"));
            let (message, place) = whole.rsplit_once("', ").unwrap_or((quoted, ""));
            (scan::non_empty(message), scan::frame_at(before(place, "\n")))
        }
        None => {
            // Only these lines are surely the message's; others may be some other thread's.
            let compared =
                more.iter().skip(1).take_while(|line| starts_with_any(line, &["left: ", "right: "]));
            let message = more.iter().take(1).chain(compared).copied().collect::<Vec<_>>().join("\n");
            (scan::non_empty(&message), scan::frame_at(text.trim_end_matches(':')))
        }
    };
    Some((start, panic_report(message, place)))
}

/// The hook of color-eyre and color-backtrace.
fn coloured_panic(lines: &[&str]) -> Option<(usize, Report)> {
    let start = lines.iter().position(|line| line.ends_with(COLOURED))?;
    let field =
        |label| lines[start..].iter().take(2 + MAX_MESSAGE_LINES).find_map(|line| line.strip_prefix(label));
    let place = scan::frame_at(field("Location: ").unwrap_or(""));
    Some((start, panic_report(field("Message: ").and_then(scan::non_empty), place)))
}

fn panic_report(message: Option<String>, place: Frame) -> Report {
    let mut report = crash("rust", "panic");
    report.assertion = message.as_deref().and_then(asserted).map(|text| Assertion {
        text: text.into(),
        file: place.file.clone(),
        line: place.line,
    });
    let runtime = place.file.as_deref().is_some_and(runtime::is_runtime_path);
    report.location = place.line.is_some().then_some(Frame { runtime, ..place });
    report.message = message;
    report
}

fn asserted(message: &str) -> Option<&str> {
    let first = before(message, "\n");
    match first.strip_prefix("assertion failed: ") {
        Some(text) => Some(text.strip_prefix("`(").map_or(text, |old| before(old, ")`"))),
        None => first.strip_prefix("assertion `").map(|text| before(text, "` failed")),
    }
}

fn abort(line: &str) -> Option<Report> {
    if line.contains("thread '") && line.ends_with(OVERFLOWED) {
        return Some(crash("rust", "stack overflow"));
    }
    let (_, rest) = scan::number(after(line, "memory allocation of ")?)?;
    rest.starts_with(" bytes failed").then(|| crash("rust", "memory allocation failed"))
}

fn backtrace(lines: &[&str]) -> Vec<Frame> {
    let is_heading = |line: &&str| line.ends_with(BACKTRACE) || line.contains("━ BACKTRACE ━");
    let Some(heading) = lines.iter().position(is_heading) else { return Vec::new() };
    let below = &lines[heading + 1..];
    let rows = below.iter().take_while(|line| !starts_with_any(line, &["note: ", BACKTRACE]));
    let frames = listed::frames(rows);
    // Some systems leave the printing to their own symboliser.
    if frames.is_empty() { layouts::stack_below(below) } else { frames }
}
