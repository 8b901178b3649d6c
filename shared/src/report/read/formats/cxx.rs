//! Uncaught C++ exceptions, as libstdc++ and libc++ print them, and the checks of libstdc++'s debug mode.

use super::{Finding, Format, Lines, Weight, assertion, crash};
use crate::report::Report;
use crate::report::read::scan::{self, after, find_line};

/// How far below the headline `what()` may be, given other threads' output.
const WHAT_WITHIN_LINES: usize = 5;

const DEBUG_OBJECTS: &str = "Objects involved in the operation:";

pub struct Cxx;

impl Format for Cxx {
    fn markers(&self) -> &'static [&'static str] {
        &[
            "terminate called ",
            "terminating with uncaught",
            "terminating due to uncaught",
            "virtual method called",
            DEBUG_OBJECTS,
        ]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let Some((start, (kind, message))) = find_line(lines, headline) else { return debug_check(lines) };
        let what = || lines[start..].iter().take(WHAT_WITHIN_LINES).find_map(|line| after(line, "what():"));
        Weight::LastWords
            .of(Report { message: message.or_else(what).and_then(scan::non_empty), ..crash("cxx", kind) })
    }
}

/// The message is wrapped. The place above it is the library's, and the same for every bug.
fn debug_check(lines: &[&str]) -> Option<Finding> {
    let above = &lines[..lines.iter().position(|line| *line == DEBUG_OBJECTS)?];
    let message = above[above.iter().rposition(|line| line.starts_with("Error: "))?..].join(" ");
    let message = after(&message, "Error: ")?.trim_end_matches(['.', ' ']);
    Weight::LastWords.of(assertion::fatal(message, None, &[]))
}

fn headline(line: &str) -> Option<(&str, Option<&str>)> {
    if let Some(quoted) = after(line, "terminate called after throwing an instance of '") {
        return Some((quoted.rsplit_once('\'')?.0, None));
    }
    if let Some(text) =
        after(line, "terminating ").and_then(|text| after(text, "uncaught exception of type "))
    {
        return Some(text.split_once(": ").map_or((text, None), |(kind, message)| (kind, Some(message))));
    }
    [
        "pure virtual method called",
        "terminate called without an active exception",
        "terminate called recursively",
    ]
    .into_iter()
    .find(|words| line.ends_with(words))
    .map(|words| (words, None))
}
