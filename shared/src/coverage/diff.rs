//! Compares two measurements of a file whose text may have changed between them.

use std::ops::Range;

use super::FileCoverage;
use crate::api::coverage::{LineChange, LineDiff};

/// The `old` lines were replaced by the `new` ones. An empty range starts at the line after the gap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub old: Range<u32>,
    pub new: Range<u32>,
}

/// Pairs the lines of two versions of a text. The default pairs them by number.
#[derive(Clone, Debug, Default)]
pub struct LineMap {
    /// In order, without context.
    pub hunks: Vec<Hunk>,
}

impl LineMap {
    /// `None` for a line that was added or edited.
    pub fn old_line(&self, new_line: u32) -> Option<u32> {
        match self.hunks[..self.hunks.partition_point(|hunk| hunk.new.start <= new_line)].last() {
            None => Some(new_line),
            Some(hunk) => hunk.old.end.checked_add(new_line.checked_sub(hunk.new.end)?),
        }
    }

    /// `None` for a line that was removed or edited.
    pub fn new_line(&self, old_line: u32) -> Option<u32> {
        match self.hunks[..self.hunks.partition_point(|hunk| hunk.old.start <= old_line)].last() {
            None => Some(old_line),
            Some(hunk) => hunk.new.end.checked_add(old_line.checked_sub(hunk.old.end)?),
        }
    }
}

/// What became of line `number` of the newer text, which now has `count`.
pub fn compare_line(base: &FileCoverage, map: &LineMap, number: u32, count: Option<u64>) -> LineDiff {
    let base_line = map.old_line(number);
    let base_count = base_line.and_then(|line| base.count(line));
    let change = match (base_count, count) {
        (None | Some(0), Some(1..)) => Some(LineChange::Gained),
        (Some(1..), Some(0)) => Some(LineChange::Lost),
        _ => None,
    };
    LineDiff { base_line, base_count, change }
}

pub fn gained_and_lost(base: &FileCoverage, map: &LineMap, now: &FileCoverage) -> (i64, i64) {
    let changes =
        now.lines.iter().filter_map(|line| compare_line(base, map, line.number, Some(line.count)).change);
    changes.fold((0, 0), |(gained, lost), change| match change {
        LineChange::Gained => (gained + 1, lost),
        LineChange::Lost => (gained, lost + 1),
    })
}
