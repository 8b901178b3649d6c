//! Uncaught C++ exceptions, as libstdc++ and libc++ print them.

use super::{Finding, Format, Lines, Weight, crash};
use crate::report::Report;
use crate::report::read::scan::{self, after, find_line};

/// How far below the headline `what()` may be, given other threads' output.
const WHAT_WITHIN_LINES: usize = 5;

pub struct Cxx;

impl Format for Cxx {
    fn markers(&self) -> &'static [&'static str] {
        &[
            "terminate called ",
            "terminating with uncaught",
            "terminating due to uncaught",
            "virtual method called",
        ]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let (start, (kind, message)) = find_line(lines, headline)?;
        let what = || lines[start..].iter().take(WHAT_WITHIN_LINES).find_map(|line| after(line, "what():"));
        Weight::LastWords
            .of(Report { message: message.or_else(what).and_then(scan::non_empty), ..crash("cxx", kind) })
    }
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
