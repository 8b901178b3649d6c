//! The coverage of one source file, whatever format it came in.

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
        add_up(&mut self.lines, |a, b| a.number.cmp(&b.number), |line| &mut line.count);
        let place = |branch: &Branch| (branch.line, branch.block, branch.index);
        add_up(&mut self.branches, |a, b| place(a).cmp(&place(b)), |branch| &mut branch.count);
        add_up(&mut self.functions, |a, b| (a.line, &a.name).cmp(&(b.line, &b.name)), |it| &mut it.count);
    }
}

fn add_up<T>(
    items: &mut Vec<T>,
    order: impl Fn(&T, &T) -> std::cmp::Ordering,
    count: impl Fn(&mut T) -> &mut u64,
) {
    items.sort_by(&order);
    items.dedup_by(|repeat, kept| {
        let same = order(repeat, kept).is_eq();
        if same {
            *count(kept) = count(kept).saturating_add(*count(repeat));
        }
        same
    });
}
