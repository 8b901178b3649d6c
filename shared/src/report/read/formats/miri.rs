//! Miri, Rust's interpreter for finding undefined behaviour.

use super::{Finding, Format, Lines, Weight, crash, native_crash_stack};
use crate::report::read::layouts::listed;
use crate::report::read::scan::{self, after, before, find_line};
use crate::report::read::symbol::function_name;
use crate::report::read::{push_frame, runtime};
use crate::report::{Frame, Stack, StackRole};

const ERRORS: [(&str, &str, Weight); 5] = [
    ("error: Undefined Behavior: ", "Undefined Behavior", Weight::MemoryError),
    ("error: memory leaked: ", "memory leak", Weight::Leak),
    ("error: abnormal termination: ", "abnormal termination", Weight::Stop),
    ("error: the evaluated program deadlocked", "deadlock", Weight::Stop),
    ("error: a thread deadlocked", "deadlock", Weight::Stop),
];
const HISTORY: [(&str, &str, StackRole); 2] = [
    (" was deallocated here", "Freed", StackRole::Free),
    (" was allocated here", "Allocated", StackRole::Allocation),
];

pub struct Miri;

impl Format for Miri {
    fn markers(&self) -> &'static [&'static str] {
        &[ERRORS[0].0, ERRORS[1].0, ERRORS[2].0, ERRORS[3].0, ERRORS[4].0]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let (start, (message, kind, weight)) = find_line(lines, |line| {
            ERRORS.iter().find_map(|(words, kind, weight)| Some((after(line, words)?, kind, weight)))
        })?;
        let below = &lines[start + 1..];
        let body = &below[..below.iter().position(|line| line.starts_with("error: ")).unwrap_or(below.len())];
        let mut report = crash("miri", kind);
        report.message = scan::non_empty(message);
        report.location = body.iter().find_map(|line| pointed_at(line));
        let frames = match body.iter().position(|line| line.ends_with("stack backtrace:")) {
            Some(heading) => listed::frames(body[heading..].iter()),
            None => notes(body),
        };
        report.stacks = native_crash_stack(frames);
        report.stacks.extend(HISTORY.iter().filter_map(|(words, label, role)| {
            let place =
                body.windows(2).find(|pair| pair[0].contains(words)).and_then(|pair| pointed_at(pair[1]))?;
            Some(Stack { role: *role, label: (*label).into(), frames: vec![place] })
        }));
        weight.of(report)
    }
}

/// `--> file.rs:3:9`
fn pointed_at(line: &str) -> Option<Frame> {
    let place = scan::source_place(line.strip_prefix("--> ")?)?;
    Some(Frame { runtime: place.file.as_deref().is_some_and(runtime::is_runtime_path), ..place })
}

/// The older stack: ``note: inside `function` at file.rs:3:9``, or with the place on the next line.
fn notes(lines: &[&str]) -> Vec<Frame> {
    let mut frames = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let Some(text) = line.trim_start_matches("= ").strip_prefix("note: inside ") else { continue };
        let (symbol, rest) =
            text.strip_prefix('`').and_then(|quoted| quoted.split_once('`')).unwrap_or(("", text));
        let place = after(rest, " at ").map(|place| scan::frame_at(before(place, ": ")));
        let place = place.or_else(|| pointed_at(lines.get(at + 1)?)).unwrap_or_default();
        push_frame(&mut frames, Frame { function: function_name(symbol), ..place });
    }
    frames
}
