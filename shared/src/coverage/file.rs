//! The coverage of one source file, whatever format it came in.

use std::cmp::Ordering;

use super::limits::{FILE_SLACK_BYTES, MAX_FILE_BYTES};
use crate::api::coverage::{Tally, Totals};

/// Each list is sorted and free of repeats once [`FileCoverage::normalize`] has run, as it has
/// on every value that this crate hands out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileCoverage {
    /// Only the lines that have code.
    pub lines: Vec<Line>,
    pub branches: Vec<Branch>,
    pub functions: Vec<Function>,
    /// The length of FuzzManager's array of counts, which is given back as it came. Otherwise 0.
    pub listed_lines: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// From 1.
    pub number: u32,
    pub count: u64,
}

/// One way out of a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    pub line: u32,
    /// With `index`, tells the branches of a line apart.
    pub block: u32,
    pub index: u32,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// As the tool wrote it, so perhaps mangled.
    pub name: String,
    /// 0 when unknown.
    pub line: u32,
    pub count: u64,
}

impl FileCoverage {
    /// From pairs of line number and count.
    pub fn from_counts(counts: impl IntoIterator<Item = (u32, u64)>) -> Self {
        let lines = counts.into_iter().map(|(number, count)| Line { number, count }).collect();
        let mut file = Self { lines, ..Self::default() };
        file.normalize();
        file
    }

    /// `None` for a line with no code.
    pub fn count(&self, line: u32) -> Option<u64> {
        let at = self.lines.binary_search_by_key(&line, |line| line.number).ok()?;
        Some(self.lines[at].count)
    }

    /// The lines with code from `first` to `last`, both included.
    pub fn lines_between(&self, first: u32, last: u32) -> &[Line] {
        let rest = &self.lines[self.lines.partition_point(|line| line.number < first)..];
        &rest[..rest.partition_point(|line| line.number <= last)]
    }

    pub fn branches_on(&self, line: u32) -> &[Branch] {
        let rest = &self.branches[self.branches.partition_point(|branch| branch.line < line)..];
        &rest[..rest.partition_point(|branch| branch.line == line)]
    }

    pub fn totals(&self) -> Totals {
        Totals {
            lines: Tally::of(self.lines.iter().map(|line| line.count)),
            branches: Tally::of(self.branches.iter().map(|branch| branch.count)),
            functions: Tally::of(self.functions.iter().map(|function| function.count)),
        }
    }

    /// Sorts, and adds up what is there more than once. Counts saturate.
    pub fn normalize(&mut self) {
        add_up(&mut self.lines);
        add_up(&mut self.branches);
        add_up(&mut self.functions);
    }

    /// The memory that its entries take.
    pub fn bytes(&self) -> usize {
        let functions: usize = self.functions.iter().map(Entry::bytes).sum();
        self.lines.len() * LINE_BYTES + self.branches.len() * BRANCH_BYTES + functions
    }
}

pub(super) const LINE_BYTES: usize = 16;
pub(super) const BRANCH_BYTES: usize = 24;
/// Without its name.
pub(super) const FUNCTION_BYTES: usize = 48;

/// A line, a branch or a function.
pub(super) trait Entry {
    /// Equal for repeats.
    fn order(&self, other: &Self) -> Ordering;
    fn count(&mut self) -> &mut u64;
    fn bytes(&self) -> usize;

    fn absorb(&mut self, repeat: &mut Self) {
        *self.count() = self.count().saturating_add(*repeat.count());
    }
}

impl Entry for Line {
    fn order(&self, other: &Self) -> Ordering {
        self.number.cmp(&other.number)
    }

    fn count(&mut self) -> &mut u64 {
        &mut self.count
    }

    fn bytes(&self) -> usize {
        LINE_BYTES
    }
}

impl Entry for Branch {
    fn order(&self, other: &Self) -> Ordering {
        (self.line, self.block, self.index).cmp(&(other.line, other.block, other.index))
    }

    fn count(&mut self) -> &mut u64 {
        &mut self.count
    }

    fn bytes(&self) -> usize {
        BRANCH_BYTES
    }
}

impl Entry for Function {
    fn order(&self, other: &Self) -> Ordering {
        (self.line, &self.name).cmp(&(other.line, &other.name))
    }

    fn count(&mut self) -> &mut u64 {
        &mut self.count
    }

    fn bytes(&self) -> usize {
        FUNCTION_BYTES + self.name.len()
    }
}

/// A stable sort would take half as much memory again.
pub(super) fn add_up<T: Entry>(entries: &mut Vec<T>) {
    entries.sort_unstable_by(T::order);
    entries.dedup_by(|repeat, kept| {
        let same = repeat.order(kept).is_eq();
        if same {
            kept.absorb(repeat);
        }
        same
    });
}

/// A list that grows is in memory twice. So a long one gets all the room that it can need, which costs nothing
/// until it is used.
pub(super) fn push<T>(list: &mut Vec<T>, item: T) {
    const LONG_BYTES: usize = 4 << 20;
    if list.len() == list.capacity() && size_of_val(&list[..]) >= LONG_BYTES {
        list.reserve(((MAX_FILE_BYTES + 2 * FILE_SLACK_BYTES) / size_of::<T>()).saturating_sub(list.len()));
    }
    list.push(item);
}
