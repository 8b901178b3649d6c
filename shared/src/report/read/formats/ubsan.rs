//! UndefinedBehaviorSanitizer.

use super::{Finding, Format, Lines, Weight, crash, sanitizer};
use crate::report::read::scan::{self, before, find_line};

const MARKER: &str = ": runtime error: ";

/// The words that name a fault, for messages that start with a value or go on with varying detail.
const KINDS: [&str; 16] = [
    "out of bounds",
    "insufficient space",
    "does not point to an object",
    "outside the range of representable values",
    "not a valid value",
    "incorrect function type",
    "left shift of negative value",
    "left shift",
    "negation",
    "implicit conversion",
    "applying zero offset to null pointer",
    "applying non-zero offset",
    "pointer index expression",
    "null pointer passed as argument",
    "variable length array bound",
    "control flow integrity check",
];

const ACTUAL_TYPES: [&str; 4] =
    ["object is of type ", "vtable is of type ", "object has invalid vptr", "invalid vtable"];

pub struct Ubsan;

impl Format for Ubsan {
    fn markers(&self) -> &'static [&'static str] {
        &[MARKER]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let (start, (place, message)) = find_line(lines, |line| {
            let message = scan::after(line, MARKER)?;
            let place = before(line, MARKER).rsplit(' ').next()?;
            // Go's panics and many interpreters say `runtime error` too.
            let located = place.starts_with("<unknown>") || place.contains("+0x") || has_column(place);
            located.then_some((place, message))
        })?;
        let mut report = crash("ubsan", kind(message));
        let body = sanitizer::read_body(&mut report, &lines[start + 1..]);
        // A failed cast says below its stack what the object really was.
        let mut notes = body.iter().filter_map(|line| scan::after(line, ": note: "));
        report.message = match notes.find(|note| scan::starts_with_any(note, &ACTUAL_TYPES)) {
            Some(note) => scan::non_empty(&format!("{message}: {note}")),
            None => scan::non_empty(message),
        };
        if has_column(place) {
            report.location = Some(scan::frame_at(place));
        }
        Weight::Recoverable.of(report)
    }
}

fn has_column(place: &str) -> bool {
    let (file, line) = scan::file_and_line(place);
    let script = [".lua", ".py", ".js", ".go", ".rb"].iter().any(|extension| file.ends_with(extension));
    // Go's HTTP server logs a panic after its client's address.
    let is_host = file.starts_with('[') || !file.contains(char::is_alphabetic);
    line.is_some() && !script && !is_host
}

fn kind(message: &str) -> &str {
    if let Some(kind) = KINDS.iter().find(|kind| message.contains(*kind)) {
        return kind;
    }
    let end = message
        .find(|c: char| c.is_ascii_digit() || matches!(c, ':' | ',' | '\'' | '('))
        .unwrap_or(message.len());
    let words = before(before(before(&message[..end], " of type"), " for type"), " from ")
        .trim_end_matches([' ', '-']);
    Some(words.trim_end_matches(" of").trim_end_matches(" to"))
        .filter(|words| !words.is_empty())
        .unwrap_or("runtime error")
}
