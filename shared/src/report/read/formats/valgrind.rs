//! Valgrind: Memcheck, Helgrind and DRD.

use super::{CUT_OFF, Finding, Format, Lines, Weight, crash, note_further_reports, sanitizer, signal};
use crate::report::read::scan::{self, after, before, contains_any, find_line};
use crate::report::read::symbol::function_name;
use crate::report::read::{MAX_STACKS, push_frame, runtime};
use crate::report::{Access, Frame, Stack, StackRole};

/// How an error's first line starts.
const ERRORS: [&str; 18] = [
    "Invalid read",
    "Invalid write",
    "Invalid free",
    "Invalid alignment value",
    "Invalid size value",
    "Mismatched free",
    "Mismatched new/delete",
    "Conditional jump or move depends on uninitialised value",
    "Use of uninitialised value",
    "Uninitialised byte(s) found",
    "Unaddressable byte(s) found",
    "Source and destination overlap",
    "Jump to the invalid address",
    "realloc() with size 0",
    "Stack overflow",
    "Possible data race",
    "Conflicting load",
    "Conflicting store",
];
/// What the first line of the other errors holds.
const PHRASES: [&str; 5] = [
    "fishy (possibly negative) value",
    "lock order",
    "unlocked a not-locked lock",
    "Attempt to re-lock",
    "Exiting thread still holds",
];
/// As far as an error's first stack is followed.
const MAX_ERROR_LINES: usize = 64;
/// Surest first.
const LEAKS: [&str; 3] = ["definitely lost", "indirectly lost", "possibly lost"];

const HEADINGS: [(&[&str], StackRole); 4] = [
    (&["free'd"], StackRole::Free),
    (&["alloc'd", "Allocation context"], StackRole::Allocation),
    (&["value was created"], StackRole::Origin),
    (&["This conflicts with"], StackRole::Conflict),
];

pub struct Valgrind;

impl Format for Valgrind {
    fn markers(&self) -> &'static [&'static str] {
        &["==    at 0x", "== Invalid ", "== Process terminating", "== at 0x"]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let first_leak = || {
            let (start, kind) =
                LEAKS.iter().find_map(|kind| find_line(lines, |line| leak(line).filter(|it| it == kind)))?;
            Some((start, (kind, Weight::Leak)))
        };
        let (survived, first_error) = first_that_matters(lines);
        let (start, (kind, weight)) = first_error.or_else(first_leak)?;
        let (process, headline) = tagged(lines[start])?;
        let own =
            lines[start + 1..].iter().filter_map(|line| tagged(line)).filter(|(from, _)| *from == process);
        let own: Vec<_> = own.map(|(_, text)| text).collect();
        let first_frame = own.iter().position(|text| frame_text(text).is_some()).unwrap_or(0);
        let end =
            own.iter().skip(first_frame).position(|text| text.is_empty()).map(|length| first_frame + length);
        let body = &own[..end.unwrap_or(own.len())];

        let mut report = crash("valgrind", kind);
        report.stacks = stacks(body);
        if let Some(verb) = kind.strip_prefix("Invalid ").filter(|verb| matches!(*verb, "read" | "write")) {
            let size = after(headline, " of size ").and_then(scan::number).map(|(size, _)| size);
            report.access = Some(Access { write: verb == "write", size });
        }
        if headline.starts_with("Possible data race") {
            report.access = sanitizer::access(headline);
        }
        report.address = body.iter().find_map(|text| scan::hex(after(text, "ddress 0x")?));
        if end.is_none() {
            report.notes.push(CUT_OFF.into());
        }
        let later = lines[start + 1..].iter().filter(|line| match error(line) {
            Some((other, weight)) => weight != Weight::Stop && other != "Stack overflow",
            None => leak(line).is_some(),
        });
        if survived {
            report.notes.push("Before this, the program survived the use of an uninitialised value.".into());
        } else {
            note_further_reports(&mut report, later.count());
        }
        weight.of(report)
    }
}

type Error<'a> = (usize, (&'a str, Weight));

/// The first error, and whether others were passed over. Libraries often use an uninitialised value harmlessly,
/// so a use in a function that had returned explains only the death of one of its callers.
fn first_that_matters<'a>(lines: &[&'a str]) -> (bool, Option<Error<'a>>) {
    let errors: Vec<_> = lines.iter().enumerate().filter_map(|(at, line)| Some((at, error(line)?))).collect();
    let calls = |start: usize| {
        let texts = lines[start + 1..].iter().filter_map(|line| Some(tagged(line)?.1)).take(MAX_ERROR_LINES);
        texts.take_while(|text| !text.is_empty()).filter_map(identity)
    };
    let death = errors.iter().find(|(_, (_, weight))| *weight == Weight::Stop);
    let dying: Vec<_> = death.into_iter().flat_map(|(at, _)| calls(*at)).collect();
    let is_survived = |(at, (kind, _)): &Error| {
        let is_unrelated =
            |top| !dying.contains(&top) && calls(*at).all(|caller| Some(&caller) != dying.first());
        kind.to_lowercase().contains("uninitialised") && calls(*at).next().is_some_and(is_unrelated)
    };
    let survived = errors.iter().take_while(|error| !dying.is_empty() && is_survived(error)).count();
    (survived > 0, errors.get(survived).copied())
}

/// The process and the text of `==123== text`. With `--time-stamp` the time comes before the process.
fn tagged(line: &str) -> Option<(&str, &str)> {
    let (tag, text) = after(line, "==")?.split_once("==")?;
    let process = tag.rsplit(' ').next()?;
    scan::number(process).map(|_| (process, text.trim_start()))
}

fn error(line: &str) -> Option<(&str, Weight)> {
    let (_, text) = tagged(line)?;
    if let Some(rest) = text.strip_prefix("Process terminating with default action of signal ") {
        return Some((signal::fatal(before(after(rest, "(")?, ")"))?, Weight::Stop));
    }
    let kind = ERRORS.into_iter().find(|start| text.starts_with(start));
    let kind = kind.or_else(|| text.starts_with("Syscall param ").then(|| text.trim_end_matches("(s)")));
    let in_headline =
        |phrase: &&str| scan::starts_with_any(text, &["Thread #", "Argument '"]) && text.contains(phrase);
    Some((kind.or_else(|| PHRASES.into_iter().find(in_headline))?, Weight::MemoryError))
}

fn leak(line: &str) -> Option<&'static str> {
    LEAKS
        .into_iter()
        .find(|kind| line.contains(" in loss record ") && line.contains(kind) && tagged(line).is_some())
}

fn stacks(body: &[&str]) -> Vec<Stack> {
    let mut stacks: Vec<Stack> = Vec::new();
    let mut heading = "";
    for text in body {
        let Some(call) = frame_text(text) else {
            heading = if text.starts_with("Locks held") { heading } else { text };
            continue;
        };
        if stacks.is_empty() {
            stacks.push(Stack { role: StackRole::Crash, label: "Crashing stack".into(), frames: Vec::new() });
        } else if text.starts_with("at ") && stacks.len() <= MAX_STACKS {
            let known = HEADINGS.iter().find(|(words, _)| contains_any(heading, words));
            let role = known.map_or(StackRole::Other, |(_, role)| *role);
            let label = match role {
                StackRole::Free => "Freed".into(),
                StackRole::Allocation => "Allocated".into(),
                _ => sanitizer::label(heading),
            };
            stacks.push(Stack { role, label, frames: Vec::new() });
        }
        if let Some(stack) = stacks.last_mut() {
            push_frame(&mut stack.frames, frame(call, scan::hex(&text["at ".len()..])));
        }
    }
    stacks.iter_mut().for_each(|stack| runtime::mark_native(&mut stack.frames));
    stacks
}

/// The function's name, or without one its address.
fn identity(text: &str) -> Option<&str> {
    let name = before(frame_text(text)?, " (");
    Some(if name == "???" { before(&text["at ".len()..], ":") } else { name })
}

fn frame_text(text: &str) -> Option<&str> {
    after(text.strip_prefix("at 0x").or_else(|| text.strip_prefix("by 0x"))?, ": ")
}

/// `function (file.c:3)` or `function (in module)`.
fn frame(text: &str, address: Option<u64>) -> Frame {
    let (function, place) =
        scan::trailing_group(text).filter(|(start, _)| start.ends_with(' ')).unwrap_or((text, ""));
    let function = function_name(function).filter(|name| name != "UnknownInlinedFun");
    match place.strip_prefix("in ") {
        Some(module) => {
            let offset = address.filter(|_| function.is_none()).and_then(offset_in_program);
            Frame { function, module: scan::non_empty(module), offset, ..Frame::default() }
        }
        None => Frame { function, ..scan::frame_at(place) },
    }
}

/// Valgrind loads a program at its linked address or at a fixed one, and the libraries above it.
fn offset_in_program(address: u64) -> Option<u64> {
    match address {
        0x10_8000..0x40_0000 => Some(address - 0x10_8000),
        0x40_0000..0x400_0000 => Some(address),
        _ => None,
    }
}
