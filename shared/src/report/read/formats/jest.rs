//! Jest's account of a failed test: a heading, the message, an excerpt of the source, and Node's frames.

use super::node::{self, Thrown};
use super::{Finding, Format, Lines, TEST_FAILURE, Weight};
use crate::report::Frame;
use crate::report::read::scan::{self, after, before, starts_with_any};
use crate::report::read::{MAX_STACKS, push_frame};

const HEADING: &str = "● ";

pub struct Jest;

impl Format for Jest {
    fn markers(&self) -> &'static [&'static str] {
        &[HEADING]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let lines = &lines[lines.iter().position(|line| line.starts_with("FAIL "))?..];
        // What a test prints is under a heading too.
        let heading = lines.iter().position(|line| line.starts_with(HEADING) && *line != "● Console")?;
        let ends = |line: &&str| starts_with_any(line, &[HEADING, "FAIL ", "PASS ", "Test Suites: "]);
        let failure = lines[heading + 1..].split(ends).next()?;
        let chain = Vec::from_iter(failure.split(|line| *line == "Cause:").take(MAX_STACKS).map(thrown));
        chain.iter().any(|it| !it.frames.is_empty()).then(|| node::finding(chain, None, Weight::Exception))?
    }
}

fn thrown<'a>(lines: &[&'a str]) -> Thrown<'a> {
    if let Some(details) = lines.iter().position(|line| *line == "Details:")
        && let Some(error) = lines[details..].iter().find_map(|line| unparsed(line))
    {
        return error;
    }
    let text = lines.iter().copied().find(|line| !line.is_empty()).unwrap_or("");
    let (name, message) = match text.strip_prefix("thrown: ") {
        // The stack is of where the test is declared, not of where it hangs.
        Some(value) if value.starts_with("\"Exceeded timeout") => {
            (TEST_FAILURE, value.trim_start_matches('"'))
        }
        Some(value) => ("Uncaught", value),
        None if starts_with_any(text, &["expect(", "expect.", "assert(", "assert."]) => (TEST_FAILURE, text),
        // Of a plain `Error` only the message is shown.
        None => node::heading(text)
            .filter(|it| it.name.starts_with(char::is_uppercase) && !it.message.is_empty())
            .or_else(|| node::named(text))
            .map_or(("Error", text), |it| (it.name, it.message)),
    };
    let mut frames = Vec::new();
    // The frames of built-in functions stand above the excerpt, and the program's below it.
    for paragraph in lines.split(|line| line.is_empty()) {
        paragraph.iter().filter_map(|line| frame(line)).for_each(|frame| push_frame(&mut frames, frame));
        if frames.iter().any(|frame| !frame.runtime) {
            break;
        }
    }
    if let Some((line, code)) = lines.iter().find_map(|line| marked_source(line))
        && let Some(shown) = frames.iter_mut().find(|frame| frame.line == Some(line))
    {
        shown.code = scan::non_empty(code);
    }
    Thrown { name, message, frames }
}

/// `SyntaxError: /src/a.js: message (1:15)`. The frames below it are Babel's own.
fn unparsed(line: &str) -> Option<Thrown<'_>> {
    let (file, rest) = line.strip_prefix("SyntaxError: ")?.split_once(": ")?;
    let (message, position) = scan::trailing_group(rest)?;
    let frames = vec![scan::frame_at(&format!("{file}:{position}"))];
    Some(Thrown { name: "SyntaxError", message: message.trim_end(), frames })
}

/// Jest's source maps name a frame after the word at its column, and leave the function as the alias.
fn frame(line: &str) -> Option<Frame> {
    let frame = node::frame(line)?;
    let alias = after(line, " [as ").and_then(|rest| scan::non_empty(before(rest, "]")));
    Some(Frame { function: alias.or(frame.function), ..frame })
}

/// `> 3 | code`
fn marked_source(line: &str) -> Option<(u32, &str)> {
    let (number, code) = line.strip_prefix('>')?.split_once(" | ")?;
    Some((number.trim().parse().ok()?, code))
}
