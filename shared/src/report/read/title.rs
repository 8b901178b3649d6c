//! A report's title: the fault and its place, with nothing that varies between runs.

use super::formats::TEST_FAILURE;
use std::collections::BTreeMap;

use super::normalize_message;
use super::scan::{base_name, before, shorten};
use super::severity::is_stack_exhaustion;
use crate::report::{Frame, Report};

const MAX_FAULT_BYTES: usize = 90;
const MAX_PLACE_BYTES: usize = 90;
const MAX_FAILURE_BYTES: usize = 200;

/// Kinds that are part of a sentence, and how each reads alone.
const FRAGMENTS: [(&str, &str); 11] = [
    ("detected memory leaks", "memory leak"),
    ("definitely lost", "memory leak"),
    ("indirectly lost", "indirect memory leak"),
    ("possibly lost", "possible memory leak"),
    ("out of bounds", "index out of bounds"),
    ("insufficient space", "object too small for its type"),
    ("does not point to an object", "object of the wrong type"),
    ("outside the range of representable values", "conversion out of range"),
    ("not a valid value", "invalid value for its type"),
    ("negation", "negation overflow"),
    ("Uncaught", "uncaught value"),
];

/// How a failed check stops a program without `abort`. Its message says more than these.
const TRAPS: [&str; 9] = [
    "TRAP",
    "SIGTRAP",
    "ILL",
    "SIGILL",
    "illegal-instruction",
    "breakpoint",
    "EXC_BREAKPOINT",
    "EXC_BAD_INSTRUCTION",
    "fuzz target exited",
];

pub fn title(report: &Report) -> String {
    if !report.crashed {
        return "No crash detected".into();
    }
    let Some(kind) = &report.kind else {
        return shorten(before(report.message.as_deref().unwrap_or("Failure"), "\n"), MAX_FAILURE_BYTES);
    };
    let place = place(report);
    let fault = shorten(&fault(report, kind, place.is_some()), MAX_FAULT_BYTES);
    match place {
        Some((relation, place)) => format!("{fault} {relation} {}", shorten(&place, MAX_PLACE_BYTES)),
        None => fault,
    }
}

fn fault(report: &Report, kind: &str, has_place: bool) -> String {
    if let Some(assertion) = &report.assertion {
        return format!("Assertion `{}` failed", shorten(&assertion.text, MAX_FAULT_BYTES - 25));
    }
    let message = report.message.as_deref().map(|message| normalize_message(before(message, "\n")));
    match (kind, message) {
        (_, Some(message)) if message.starts_with("MOZ_CRASH(") => message,
        (
            "panic" | "fatal error" | "Fatal error" | "error" | TEST_FAILURE | "Undefined Behavior",
            Some(message),
        ) => {
            format!("{kind}: {}", without_detail(message.trim_start_matches("runtime error: ")))
        }
        ("ABRT" | "SIGABRT" | "deadly signal" | "Aborted", Some(message)) => without_detail(&message).into(),
        (_, Some(message)) if TRAPS.contains(&kind) && report.format != "go" => {
            without_detail(&message).into()
        }
        (_, Some(message)) if report.format == "glibc" => without_detail(&message).into(),
        _ if report.format == "cxx" && !kind.contains(" called") => format!("uncaught {kind}"),
        _ if let Some((_, words)) = FRAGMENTS.iter().find(|(fragment, _)| *fragment == kind) => {
            (*words).into()
        }
        (_, Some(message)) if !has_place && message.contains(kind) => message,
        (_, Some(message)) if !has_place => format!("{kind}: {message}"),

        _ => match &report.access {
            Some(access) if !kind.starts_with("Invalid ") && !kind.starts_with("EXCEPTION_") => {
                format!("{kind} ({})", if access.write { "write" } else { "read" })
            }
            _ => kind.into(),
        },
    }
}

/// What follows the first colon is detail, often from the input, unless one word stands before it.
fn without_detail(message: &str) -> &str {
    let end = message.match_indices(": ").map(|(at, _)| at).find(|at| message[..*at].contains(' '));
    before(&message[..end.unwrap_or(message.len())], " in tcache")
}

/// With the word that leads to it. Under frames without symbols, the first name is only that of a caller.
fn place(report: &Report) -> Option<(&'static str, String)> {
    let named = || report.cleaned_frames().filter_map(|frame| frame.function.as_deref());
    // Many of Lua's functions have no name, and the next one that has may be far away.
    let is_nameless = report.format == "lua" && report.cleaned_frames().next()?.function.is_none();
    let function = if is_stack_exhaustion(report) {
        recursing(named())
    } else {
        named().next().filter(|_| !is_nameless)
    };
    let is_caller = !is_stack_exhaustion(report)
        && report.own_frames().next().is_some_and(|top| top.function.is_none() && top.file.is_none());
    match function {
        Some(function) => {
            Some((if is_caller { "below" } else { "in" }, without_template_arguments(function)))
        }
        None => Some(("in", report.location.iter().chain(report.cleaned_frames()).find_map(unnamed_place)?)),
    }
}

/// The stack runs out in any function of a cycle, or in a callee; this names the same one each time.
fn recursing<'a>(functions: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut functions = functions.peekable();
    let innermost = *functions.peek()?;
    let mut counts = BTreeMap::<_, usize>::new();
    functions.for_each(|function| *counts.entry(function).or_default() += 1);
    let most = *counts.values().max()?;
    let in_cycle = counts.into_iter().find(|(_, count)| *count > 1 && count * 2 >= most);
    Some(in_cycle.map_or(innermost, |(function, _)| function))
}

fn unnamed_place(frame: &Frame) -> Option<String> {
    match (&frame.file, frame.line, &frame.module, frame.offset) {
        (Some(file), Some(line), ..) => Some(format!("{}:{line}", base_name(file))),
        (_, _, Some(module), Some(offset)) => Some(format!("{}+{offset:#x}", base_name(module))),
        (file, _, module, _) => file.as_deref().or(module.as_deref()).map(|path| base_name(path).into()),
    }
}

fn without_template_arguments(function: &str) -> String {
    let (path, operator) = function.split_at(function.find("::operator").unwrap_or(function.len()));
    if path.starts_with("operator") || path.starts_with('<') {
        return function.into();
    }
    let mut depth = 0_usize;
    let mut short = String::new();
    for c in path.chars() {
        match c {
            // `<init>` and `<lambda>` are names.
            '<' if depth > 0 || short.ends_with(|c: char| c.is_alphanumeric() || c == '_') => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => short.push(c),
            _ => {}
        }
    }
    short + operator
}
