//! pytest's own layouts of a failure, long and short. Hypothesis reports in them too.

use super::{Finding, Format, Lines, TEST_FAILURE, Weight, python};
use crate::report::Frame;
use crate::report::read::scan::{self, after, before, starts_with_any};
use crate::report::read::{MAX_FRAMES, runtime};

/// Errors are those of fixtures and imports.
const BANNERS: [&str; 2] = ["= FAILURES =", "= ERRORS ="];
const SUMMARY: &str = "= short test summary info =";

pub struct Pytest;

impl Format for Pytest {
    fn markers(&self) -> &'static [&'static str] {
        &[BANNERS[0], BANNERS[1], SUMMARY]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        BANNERS.iter().find_map(|banner| first_below(lines, banner)).or_else(|| summarised(lines))
    }
}

fn first_below(lines: &Lines, banner: &str) -> Option<Finding> {
    let banner = lines.iter().position(|line| line.contains(banner))?;
    let heading = banner + lines[banner..].iter().position(|line| python::is_test_heading(line))?;
    let ends = |line: &str| python::is_test_heading(line) || starts_with_any(line, &["===", "---"]);
    let mut failure = Failure::default();
    for (at, line) in lines.iter().enumerate().skip(heading + 1).take_while(|(_, line)| !ends(line)) {
        failure.read(line, lines.indent(at) > lines.indent(heading));
    }
    let error = failure.error.filter(|_| !failure.frames.is_empty())?;
    let (kind, message) = raised(error);
    Weight::Exception.of(python::raised_in(kind, message, failure.frames))
}

/// `FAILED test_a.py::test_div - Error: message` is all that `--tb=no` leaves. A real traceback outweighs it.
fn summarised(lines: &[&str]) -> Option<Finding> {
    let summary = &lines[lines.iter().position(|line| line.contains(SUMMARY))?..];
    let failed = summary.iter().find_map(|line| line.strip_prefix("FAILED "))?;
    let (test, error) = failed.split_once(" - ").unwrap_or((failed, ""));
    let (file, function) = before(test, "[").split_once("::")?;
    let frame =
        Frame { function: scan::non_empty(function), file: scan::non_empty(file), ..Frame::default() };
    let (kind, message) = raised(error);
    // The line is cut to the terminal's width.
    let is_class = kind.starts_with(char::is_alphabetic) && !kind.contains(' ') && !kind.ends_with("...");
    let (kind, message) = if is_class { (kind, message) } else { (TEST_FAILURE, error) };
    Weight::Trace.of(python::raised_in(kind, message, vec![frame]))
}

/// A rewritten `assert` is shown without its class.
fn raised(error: &str) -> (&str, &str) {
    match error.starts_with("assert ") {
        true => ("AssertionError", error),
        false => error.split_once(": ").unwrap_or((error.trim_end_matches(':'), "")),
    }
}

#[derive(Default)]
struct Failure<'a> {
    /// Outermost first, as printed.
    frames: Vec<Frame>,
    /// The long layout gives a frame's source first, and its place last.
    function: Option<&'a str>,
    code: Option<&'a str>,
    /// The short one gives the place, and then one statement.
    awaits_code: bool,
    error: Option<&'a str>,
}

impl<'a> Failure<'a> {
    fn read(&mut self, line: &'a str, is_indented: bool) {
        let awaits_code = std::mem::take(&mut self.awaits_code);
        if let Some(frame) = self.frames.last_mut().filter(|_| awaits_code && is_indented) {
            frame.code = scan::non_empty(line);
        } else if is_indented {
            self.source(line);
        } else if let Some(code) = line.strip_prefix("> ") {
            self.code = Some(self.source(code.trim_start()));
        } else if let Some(error) = line.strip_prefix("E ") {
            self.error = self.error.or(Some(error.trim_start()));
        } else if starts_with_any(line, &python::CHAINS) {
            *self = Self::default();
        } else if let Some((file, number, rest)) = place(line) {
            let named = rest.strip_prefix(" in ");
            self.awaits_code = named.is_some();
            if self.frames.len() > 2 * MAX_FRAMES {
                self.frames.drain(1..MAX_FRAMES);
            }
            self.frames.push(Frame {
                function: named.or(self.function.take()).and_then(scan::non_empty),
                file: scan::non_empty(file),
                line: Some(number),
                code: self.code.take().and_then(scan::non_empty),
                runtime: runtime::is_python_runtime(file),
                ..Frame::default()
            });
        }
    }

    /// The excerpt begins with the function. Any later `def` is of one inside it.
    fn source(&mut self, line: &'a str) -> &'a str {
        let defined = after(line, "def ").filter(|_| starts_with_any(line, &["def ", "async def "]));
        self.function = self.function.or(defined.map(|rest| before(rest, "(")));
        line
    }
}

/// `file.py:3: rest`. The arguments of a call stand at the margin too.
fn place(line: &str) -> Option<(&str, u32, &str)> {
    line.match_indices(':')
        .find_map(|(at, _)| {
            let (number, rest) = scan::number(&line[at + 1..])?;
            Some((&line[..at], number.try_into().ok()?, rest.strip_prefix(':')?))
        })
        .filter(|(file, ..)| !file.contains(" = "))
}
