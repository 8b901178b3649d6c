//! Evidence in two halves: its path, which is the same in every build, and its positions, which move.

use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::fault::Fault;
use super::places::Place;
use crate::digest::Digest;

pub type PathKey = [u8; 16];

/// A frame's line, its column, and a hash of its code. What the log does not give is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position(pub(super) u32, pub(super) u32, pub(super) u32);

impl Position {
    fn of(place: &Place) -> Self {
        let code = || u32::from_le_bytes(Digest::new("code 1").text(&place.code).finish());
        Self(place.line, place.column, if place.code.is_empty() { 0 } else { code() })
    }
}

impl Evidence {
    /// The kind, the functions and the masked message: no line, column, address or build.
    pub fn path_key(&self) -> PathKey {
        let mut digest = Digest::new("path 2");
        digest.text(self.fault.name()).text(&self.kind).text(&self.message);
        digest.text(self.write.map_or("", |write| if write { "write" } else { "read" }));
        digest.number(self.size.unwrap_or(0)).number(self.indirect.into());
        digest.number(self.wild.into()).number(self.below.into()).number(self.moved.into());
        digest.text(self.variable.as_deref().unwrap_or_default());
        if let Some(routine) = &self.routine {
            digest.text(routine);
        }
        if self.in_vector {
            digest.text("vector");
        }
        for stack in self.stacks() {
            digest.number(stack.len() as u64);
            for place in stack {
                digest.text(&place.function).text(&place.file);
            }
        }
        digest.finish()
    }

    /// The path's key among those of all products.
    pub fn key_in(&self, product: &str) -> PathKey {
        Digest::new("variant 1").text(product).bytes(&self.path_key()).finish()
    }

    /// Equal for all faults whose bug is looked for from one function outwards.
    pub fn site_key(&self) -> i64 {
        let site = if self.fault == Fault::Freed { &self.related } else { &self.stack };
        let (function, file) = site.first().map_or(("", ""), |top| (&top.function, &top.file));
        i64::from_le_bytes(Digest::new("site 1").text(function).text(file).finish())
    }

    /// Equal for paths that differ only in how the faulting function's caller was reached, as the nestings
    /// of a recursive parser do. A program has few of these, however many paths it has.
    pub fn kin_key(&self) -> PathKey {
        let mut digest = Digest::new("kin 1");
        digest.text(self.fault.name()).text(&self.kind);
        for place in self.stack.iter().take(self.leading_helpers() + 2).chain(self.related.first()) {
            digest.text(&place.function).text(&place.file);
        }
        digest.finish()
    }

    /// How many different functions lead to the fault.
    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    pub fn positions(&self) -> Vec<Position> {
        self.places().map(Position::of).collect()
    }

    /// The same path in another build.
    pub fn at(&self, positions: &[Position]) -> Self {
        let mut moved = self.clone();
        let stacks = moved.stack.iter_mut().chain(&mut moved.related).chain(&mut moved.allocation);
        for (place, &Position(line, column, code)) in stacks.chain(&mut moved.entry).zip(positions) {
            (place.line, place.column) = (line, column);
            // Grouping only compares code.
            place.code = if code == 0 { String::new() } else { code.to_string() };
        }
        moved
    }

    /// `file:line` of the innermost frame.
    pub fn top_position(&self) -> Option<String> {
        self.stack.first().filter(|top| top.line != 0).map(Place::position)
    }

    /// Greater for a path that is more like this one: by the functions that both begin with, then by lines.
    pub fn likeness(&self, other: &Self) -> impl Ord + use<> {
        let shared = |one: &[Place], other: &[Place]| {
            one.iter().zip(other).take_while(|(a, b)| a.function == b.function).count()
        };
        let [stack, related, allocation, _] =
            [0, 1, 2, 3].map(|at| shared(self.stacks()[at], other.stacks()[at]));
        let (site, rest) = if self.fault == Fault::Freed { (related, stack) } else { (stack, related) };
        let pairs = || self.places().zip(other.places()).filter(|(a, b)| a.function == b.function);
        let same_marks = pairs().take_while(|(a, b)| a.column == b.column).count();
        let lines_apart: u64 = pairs().map(|(a, b)| u64::from(a.line.abs_diff(b.line))).sum();
        let same_fault = (self.fault == other.fault, self.message == other.message, self.kind == other.kind);
        (site, rest + allocation, same_fault, same_marks, std::cmp::Reverse(lines_apart))
    }

    fn stacks(&self) -> [&[Place]; 4] {
        [&self.stack, &self.related, &self.allocation, self.entry.as_slice()]
    }

    pub(super) fn places(&self) -> impl Iterator<Item = &Place> {
        self.stacks().into_iter().flatten()
    }

    /// For each of [`Self::places`]: whether another line there may be another bug.
    pub(super) fn deciding(&self) -> Vec<bool> {
        // Where a loop is caught is chance.
        let depths = match self.fault {
            Fault::Recursion | Fault::Hang => [0; 4],
            _ => [self.leading_helpers().max(2) + 1, self.related_depth(), 2, 0],
        };
        let stacks = self.stacks().into_iter().zip(depths);
        stacks.flat_map(|(stack, depth)| (0..stack.len()).map(move |at| at < depth)).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::grouping::{Evidence, IgnoreList};
    use crate::logs::Logs;
    use crate::signature::{Origin, Subject};
    use crate::{cohort, report};

    fn keys(line: u32, address: u32) -> [String; 2] {
        let log = format!(
            "==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x6020{address:08x} at pc 0x55 bp 0x7f sp 0x7e\n\
             READ of size 4 at 0x6020{address:08x} thread T0\n    #0 0x5555 in decode /src/a.c:{line}:3\n    \
             #1 0x5556 in main /src/a.c:{}:9\n",
            line * 2
        );
        let logs = Logs::from_stderr(log.as_bytes());
        let report = report::parse(logs);
        let evidence = Evidence::of(&report, &IgnoreList::default()).unwrap();
        let facts =
            Subject::read(logs, None, &Origin { product: "p", platform: "x", os: "linux" }, &report).facts();
        let hex = |key: &[u8]| key.iter().map(|byte| format!("{byte:02x}")).collect();
        [hex(&evidence.key_in("p")), hex(&cohort::fingerprint("p", &facts, &report, Some(&evidence)))]
    }

    /// If this fails, raise the key's version and `GROUPING_VERSION`.
    #[test]
    fn keys_are_pinned_and_have_no_line_or_address() {
        assert_eq!(
            keys(10, 1),
            ["79812bc3677a266bd895b8c568d59fe5", "c74a75338c9c5329dec035f0a369536e35e7bc8f"]
        );
        assert_eq!(keys(10, 1), keys(317, 0xbeef));
    }
}
