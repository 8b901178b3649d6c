//! The annotated source that `gcov` and `llvm-cov gcov` write by default: `count:line:source`.

use std::borrow::Cow;

use super::input::Input;
use super::number::Number;
use super::sink::Sink;
use super::{Fault, ReadError};
use crate::coverage::Format;
use crate::report::without_colours;

pub fn opens_report(line: &str) -> bool {
    source_path(line).is_some()
}

pub fn read(input: &mut Input, sink: &mut Sink) -> Result<Format, ReadError> {
    let mut open: Option<Source> = None;
    let last_line = input.each_line(|line| {
        // With `-k`, the counts are coloured.
        let line = without_colours(line);
        // Text that was copied from a web page has no-break spaces.
        let line: &str = &if line.contains('\u{a0}') { Cow::from(line.replace('\u{a0}', " ")) } else { line };
        match (source_path(line), &mut open) {
            (Some(path), _) => {
                let source = Source { path: path.to_owned(), ..Source::default() };
                open.replace(source).map_or(Ok(()), |ended| sink.end_file(&ended.path))
            }
            (None, Some(source)) => source.read(line, sink),
            (None, None) => Ok(()),
        }
    })?;
    let ended = open.map_or(Ok(()), |source| sink.end_file(&source.path));
    ended.map(|()| Format::GcovText).map_err(|cause| ReadError::At { line: last_line, cause })
}

#[derive(Default)]
struct Source {
    path: String,
    /// The line to which branches belong, and how many it has had.
    line: u32,
    branches: u32,
    /// Below a template's sum, gcov repeats its lines for each instance.
    furthest: u32,
    /// A function's name and calls stand above its first line.
    function: Option<(String, Number)>,
}

impl Source {
    fn read(&mut self, text: &str, sink: &mut Sink) -> Result<(), Fault> {
        if let Some((name, rest)) = text.strip_prefix("function ").and_then(|it| it.rsplit_once(" called ")) {
            self.function = Some((name.to_owned(), count(rest.split(' ').next().unwrap_or(rest))?));
        } else if let Some(outcome) = text.strip_prefix("branch ") {
            let taken = outcome.split_once("taken ").and_then(|(_, rest)| rest.split(' ').next());
            // Without `-c` it is a share, which only says whether the branch was taken.
            let taken = taken.map_or(Ok(Number(0)), |taken| match taken.strip_suffix('%') {
                Some(share) => Ok(Number((!share.trim_matches(['0', '.']).is_empty()).into())),
                None => count(taken),
            })?;
            sink.branch(Number(self.line.into()), 0, self.branches, taken)?;
            self.branches += 1;
        } else if let Some((runs, line, _)) = fields(text) {
            (self.line, self.branches) = (line, 0);
            if let Some((name, calls)) = self.function.take() {
                sink.function(&name, Number(line.into()), calls)?;
            }
            if line > self.furthest && runs != "-" {
                sink.line(Number(line.into()), count(runs)?)?;
            }
            self.furthest = self.furthest.max(line);
        }
        Ok(())
    }
}

fn fields(text: &str) -> Option<(&str, u32, &str)> {
    let (runs, rest) = text.split_once(':')?;
    let (line, source) = rest.split_once(':')?;
    Some((runs.trim(), line.trim().parse().ok()?, source)).filter(|(runs, ..)| !runs.contains(' '))
}

fn source_path(text: &str) -> Option<&str> {
    fields(text).filter(|(runs, line, _)| (*runs, *line) == ("-", 0))?.2.strip_prefix("Source:")
}

/// `#####` never ran, and nor did `=====`, which only an exception reaches. `*` marks a line that ran in part.
fn count(text: &str) -> Result<Number, Fault> {
    let text = text.trim_end_matches('*');
    if text.starts_with(['#', '=']) {
        return Ok(Number(0));
    }
    // With `-H`, 3000 is `3.0k`.
    let scaled =
        (1..).zip("kMGTPE".chars()).find_map(|(power, unit)| Some((text.strip_suffix(unit)?, power)));
    scaled.map_or_else(
        || Number::parse(text),
        |(digits, power)| Number::parse(&format!("{digits}e{}", 3 * power)),
    )
}
