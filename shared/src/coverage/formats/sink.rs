//! Where every reader puts what it finds. Odd numbers and limits are dealt with here, once.

use std::mem;

use super::Fault;
use super::input::Budget;
use super::number::{Number, excerpt};
use crate::coverage::limits::*;
use crate::coverage::paths::{normalize_path, printable};
use crate::coverage::{Branch, Coverage, FileCoverage, Format, Function, Line, Measurement};

/// What ranges may expand to: this many lines, and this many more for each range.
const FREE_EXPANSION: i64 = 2 * MAX_LINE_NUMBER as i64;
const EXPANSION_PER_RANGE: i64 = 200;
const MAX_NAME_BYTES: usize = 4096;

pub struct Sink<'a> {
    pub budget: &'a Budget,
    pub coverage: Coverage,
    pub roots: Vec<String>,
    pub revision: Option<String>,
    pub branch: Option<String>,
    /// The record being read, whose path may come last.
    record: FileCoverage,
    negative_counts: Oddity,
    bad_lines: Oddity,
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
            record: FileCoverage::default(),
            negative_counts: Oddity::default(),
            bad_lines: Oddity::default(),
            expansion_left: FREE_EXPANSION,
        }
    }

    /// Racy counters go negative. That counts as a miss.
    pub fn count(&mut self, count: Number) -> u64 {
        self.negative_counts.times += u64::from(count.0 < 0);
        count.0.clamp(0, u64::MAX.into()) as u64
    }

    pub fn line_number(&mut self, number: Number) -> Option<u32> {
        let number = Some(number.small()).filter(|number| (1..=MAX_LINE_NUMBER).contains(number));
        self.bad_lines.times += u64::from(number.is_none());
        number
    }

    pub fn line(&mut self, number: Number, count: Number) -> Result<(), Fault> {
        if let Some(number) = self.line_number(number) {
            let count = self.count(count);
            self.record.lines.push(Line { number, count });
        }
        self.check_record()
    }

    pub fn branch(&mut self, line: Number, block: u32, index: u32, count: Number) -> Result<(), Fault> {
        if let Some(line) = self.line_number(line) {
            let count = self.count(count);
            self.record.branches.push(Branch { line, block, index, count });
        }
        self.check_record()
    }

    /// For formats that say only how many of a line's branches were taken.
    pub fn branch_tally(&mut self, line: Number, taken: u32, total: u32) -> Result<(), Fault> {
        self.expand(total)?;
        (0..total).try_for_each(|index| self.branch(line, 0, index, Number((index < taken).into())))
    }

    pub fn function(&mut self, name: &str, line: Number, count: Number) -> Result<(), Fault> {
        let name = printable(&name[..name.floor_char_boundary(MAX_NAME_BYTES)]);
        let count = self.count(count);
        self.record.functions.push(Function { name, line: line.small(), count });
        self.check_record()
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

    fn check_record(&self) -> Result<(), Fault> {
        let FileCoverage { lines, branches, functions, .. } = &self.record;
        if lines.len() + branches.len() + functions.len() > MAX_RECORD_ENTRIES {
            return Err(format!("one file has over {MAX_RECORD_ENTRIES} lines, branches and functions"));
        }
        Ok(())
    }

    /// Files what was given since the last call under `path`.
    pub fn end_file(&mut self, path: &str) -> Result<(), Fault> {
        self.end_file_as(checked_path(path)?)
    }

    /// As [`Self::end_file`], for a path that the caller checks and normalizes.
    pub fn end_file_as(&mut self, path: String) -> Result<(), Fault> {
        self.negative_counts.note_file(&path);
        self.bad_lines.note_file(&path);
        self.coverage.add(path, mem::take(&mut self.record));
        self.budget.item_done();
        self.check_size()
    }

    pub fn check_size(&self) -> Result<(), Fault> {
        if self.coverage.len() > MAX_FILES {
            return Err(format!("the report has over {MAX_FILES} files"));
        } else if self.coverage.packed_bytes() > MAX_PACKED_BYTES {
            return Err(format!("the report's counts take over {} MiB", MAX_PACKED_BYTES >> 20));
        }
        Ok(())
    }

    pub fn finish(self, format: Format) -> Measurement {
        let warnings = [
            self.negative_counts.warning("negative counts were taken as not run"),
            self.bad_lines.warning(&format!("line numbers outside 1 to {MAX_LINE_NUMBER} were left out")),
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
