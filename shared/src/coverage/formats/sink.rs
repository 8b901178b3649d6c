//! Where every reader puts what it finds. Odd numbers and limits are dealt with here, once.

use std::mem;

use super::Fault;
use super::input::Budget;
use super::number::{Number, excerpt};
use crate::coverage::file::{Entry, push};
use crate::coverage::limits::*;
use crate::coverage::paths::{normalize_path, printable};
use crate::coverage::{Branch, Coverage, FileCoverage, Format, Function, Line, Measurement};

/// What ranges may expand to: this many lines, and this many more for each range.
const FREE_EXPANSION: i64 = 2 * MAX_LINE_NUMBER as i64;
const EXPANSION_PER_RANGE: i64 = 200;
const MAX_NAME_BYTES: usize = 4096;

/// As much of a function's name as is kept.
pub fn kept_name(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
}

pub struct Sink<'a> {
    pub budget: &'a Budget,
    pub coverage: Coverage,
    pub roots: Vec<String>,
    pub revision: Option<String>,
    pub branch: Option<String>,
    /// The first line of what stood above the report.
    pub preamble: Option<String>,
    /// And of what stood below it.
    pub postscript: Option<String>,
    /// The record being read, whose path may come last.
    record: FileCoverage,
    record_bytes: usize,
    negative_counts: Oddity,
    unknown_counts: Oddity,
    bad_lines: Oddity,
    /// Why the first record was left out, and how many were.
    bad_paths: Option<(Fault, u64)>,
    has_lines: bool,
    expansion_left: i64,
}

#[derive(Default)]
struct Oddity {
    times: u64,
    first_in: Option<String>,
}

impl Oddity {
    fn note_file(&mut self, path: &str) {
        if self.times > 0 && self.first_in.is_none() {
            self.first_in = Some(path.to_owned());
        }
    }

    fn warning(self, what: &str) -> Option<String> {
        Some(format!("{what}: {}, the first in {}", self.times, self.first_in?))
    }
}

impl<'a> Sink<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self {
            budget,
            coverage: Coverage::default(),
            roots: Vec::new(),
            revision: None,
            branch: None,
            preamble: None,
            postscript: None,
            record: FileCoverage::default(),
            record_bytes: 0,
            negative_counts: Oddity::default(),
            unknown_counts: Oddity::default(),
            bad_lines: Oddity::default(),
            bad_paths: None,
            has_lines: false,
            expansion_left: FREE_EXPANSION,
        }
    }

    /// Racy counters go negative. That counts as a miss, as does a count that is missing.
    pub fn count(&mut self, count: Number) -> u64 {
        if count.0 < 0 {
            let oddity =
                if count == Number::UNKNOWN { &mut self.unknown_counts } else { &mut self.negative_counts };
            oddity.times += 1;
        }
        count.0.clamp(0, u64::MAX.into()) as u64
    }

    pub fn line_number(&mut self, number: Number) -> Option<u32> {
        let number = Some(number.small()).filter(|number| (1..=MAX_LINE_NUMBER).contains(number));
        self.bad_lines.times += u64::from(number.is_none());
        number
    }

    pub fn line(&mut self, number: Number, count: Number) -> Result<(), Fault> {
        let Some(number) = self.line_number(number) else { return Ok(()) };
        let count = self.count(count);
        self.add(Line { number, count }, |record| &mut record.lines)
    }

    pub fn branch(&mut self, line: Number, block: u32, index: u32, count: Number) -> Result<(), Fault> {
        let Some(line) = self.line_number(line) else { return Ok(()) };
        let count = self.count(count);
        self.add(Branch { line, block, index, count }, |record| &mut record.branches)
    }

    /// For formats that say only how many of a line's branches were taken.
    pub fn branch_tally(&mut self, line: Number, taken: u32, total: u32) -> Result<(), Fault> {
        self.expand(total)?;
        (0..total).try_for_each(|index| self.branch(line, 0, index, Number((index < taken).into())))
    }

    pub fn function(&mut self, name: &str, line: Number, count: Number) -> Result<(), Fault> {
        let name = printable(kept_name(name));
        let count = self.count(count);
        self.add(Function { name, line: line.small(), count }, |record| &mut record.functions)
    }

    pub fn listed_lines(&mut self, lines: Number) {
        self.record.listed_lines = lines.small().min(MAX_LINE_NUMBER);
    }

    /// To be called before a few bytes of input become this many entries.
    pub fn expand(&mut self, entries: u32) -> Result<(), Fault> {
        self.expansion_left += EXPANSION_PER_RANGE - i64::from(entries);
        if self.expansion_left < 0 {
            return Err("the report's ranges span far more lines than source code has".to_owned());
        }
        Ok(())
    }

    fn add<T: Entry>(&mut self, entry: T, list: fn(&mut FileCoverage) -> &mut Vec<T>) -> Result<(), Fault> {
        self.record_bytes += entry.bytes();
        push(list(&mut self.record), entry);
        if self.record_bytes > MAX_FILE_BYTES + FILE_SLACK_BYTES {
            self.record.normalize();
            self.record_bytes = self.record.bytes();
            if self.record_bytes > MAX_FILE_BYTES {
                return Err(file_too_large("one file"));
            }
        }
        Ok(())
    }

    /// What was given since the last file ended.
    fn take_record(&mut self) -> FileCoverage {
        self.record_bytes = 0;
        mem::take(&mut self.record)
    }

    /// The normalized path. One that no file can have is noted, and the record so far is dropped.
    pub fn checked(&mut self, path: &str) -> Option<String> {
        let checked = checked_path(path).map_err(|why| {
            self.bad_paths.get_or_insert((why, 0)).1 += 1;
            self.take_record();
            self.budget.item_done();
        });
        checked.ok()
    }

    /// Files what was given since the last call under `path`.
    pub fn end_file(&mut self, path: &str) -> Result<(), Fault> {
        self.checked(path).map_or(Ok(()), |path| self.end_file_as(path))
    }

    /// As [`Self::end_file`], for a path that the caller checks and normalizes.
    pub fn end_file_as(&mut self, path: String) -> Result<(), Fault> {
        self.negative_counts.note_file(&path);
        self.unknown_counts.note_file(&path);
        self.bad_lines.note_file(&path);
        self.has_lines |= !self.record.lines.is_empty();
        let record = self.take_record();
        self.coverage.add(path, record);
        self.budget.item_done();
        self.coverage.check_limits()
    }

    pub fn finish(self, format: Format) -> Measurement {
        let warnings = [
            self.negative_counts.warning("negative counts were taken as not run"),
            self.bad_lines
                .warning(&format!("lines without a number from 1 to {MAX_LINE_NUMBER} were left out")),
            self.unknown_counts.warning("counts that are no numbers were taken as not run"),
            self.bad_paths
                .map(|(why, times)| format!("records without a usable path were left out: {times}; {why}")),
            self.preamble.map(|line| format!("text above the report was passed over: {line}")),
            self.postscript.map(|line| format!("text below the report was passed over: {line}")),
            (!self.has_lines && !self.coverage.is_empty())
                .then(|| "the report lists files, but no lines".to_owned()),
        ];
        let Self { coverage, roots, revision, branch, .. } = self;
        Measurement {
            format,
            coverage,
            warnings: warnings.into_iter().flatten().collect(),
            roots,
            revision,
            branch,
        }
    }
}

pub fn checked_path(path: &str) -> Result<String, Fault> {
    if path.len() > MAX_PATH_BYTES {
        return Err(format!("the path {}… is over {MAX_PATH_BYTES} bytes", excerpt(path)));
    }
    let normal = normalize_path(path);
    if matches!(normal.as_str(), "" | "/") {
        Err(format!("{} is not a file's path", excerpt(path)))
    } else if normal.matches('/').count() > MAX_PATH_DEPTH {
        Err(format!("the path {}… is over {MAX_PATH_DEPTH} folders deep", excerpt(path)))
    } else {
        Ok(normal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_have_a_limit_together() {
        let budget = Budget::default();
        let mut sink = Sink::new(&budget);
        for n in (0..MAX_ALL_PATH_BYTES / MAX_PATH_BYTES).chain([0]) {
            sink.end_file_as(format!("{n:08}") + &"x".repeat(MAX_PATH_BYTES - 8)).unwrap();
        }
        assert_eq!(sink.end_file_as("a".into()).unwrap_err(), "the report's paths take over 48 MiB");
    }
}
