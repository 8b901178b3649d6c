//! Within one function: two bugs at two statements, or one bug whose line moved between builds?
//!
//! Logs do not name their build. But if the frames around a function are at the same lines in two crashes,
//! and one of them lies further down the same file, nothing moved, and two lines are two statements. Such
//! proofs are collected first. Crashes are then joined by ever weaker likenesses, never against a proof.

use foldhash::HashSet;
use std::hash::Hash;

use super::crash::{Crash, Object, function_at};
use super::fault::Fault;
use super::helpers::MANY_CALLERS;
use super::messages::{is_about_bounds, opening};
use super::partition::{Partition, classes, count_distinct, labelled};
use super::places::Place;

/// One missing check lets through the accesses of several lines, each within this many of the last.
const NEARBY_LINES: u32 = 8;
/// Columns that are further apart are in minified code, where one line holds many statements.
const STATEMENT_COLUMNS: u32 = 120;

/// A crash at one depth of its site.
struct Spot<'a> {
    place: &'a Place,
    entry: Option<&'a Place>,
    caller: Option<&'a Place>,
    /// The nearest frame that a line added above this spot would have moved.
    anchor: Option<&'a Place>,
    /// The outermost such frame, which crashes with different callers may share.
    far_anchor: Option<&'a Place>,
    /// What the fault says of itself.
    words: &'a str,
    /// An optimiser leaves an abort no line, so the place that its message states has no function. This is the next.
    scope: Option<&'a str>,
    write: Option<bool>,
    /// With the line that allocated it: one function may make several blocks.
    block: Option<(Object<'a>, Option<u32>)>,
    below: bool,
    jumped: bool,
    reach: u32,
    /// How many functions are seen to reach its line.
    callers: usize,
}

impl<'a> Spot<'a> {
    fn of(crash: &Crash<'a>, depth: usize) -> Self {
        let site = crash.site();
        let (words, reach) = match crash.fault {
            Fault::Error => (opening(crash.template, 3), u32::from(is_about_bounds(crash))),
            Fault::Assertion | Fault::Abort => (crash.template, 0),
            Fault::Leak | Fault::Exhaustion => ("", 1),
            // A null or wild pointer faults at its first use, so the next line has another.
            Fault::Null | Fault::Freed => ("", 0),
            _ => ("", if crash.evidence.wild { 0 } else { NEARBY_LINES }),
        };
        let (place, entry) =
            (site[depth].place, crash.evidence.entry.as_ref().filter(|_| site.len() > depth + 1));
        let callers = site.iter().skip(depth + 1).take(2).map(|call| call.place);
        Self {
            place,
            entry,
            anchor: entry.into_iter().chain(callers).find(|it| it.file == place.file && it.line > place.line),
            far_anchor: site[depth + 1..]
                .iter()
                .map(|call| call.place)
                .chain(entry)
                .rfind(|it| it.file == place.file && it.line > place.line),
            caller: site.get(depth + 1).map(|call| call.place),
            words,
            scope: site
                .get(depth + 1)
                .filter(|_| crash.fault == Fault::Abort && place.function.is_empty())
                .map(|call| call.place.function.as_str()),
            write: crash.evidence.write.filter(|_| crash.fault == Fault::Bounds),
            block: crash
                .object()
                .map(|object| (object, crash.allocation.first().map(|call| call.place.line))),
            below: crash.evidence.below,
            jumped: crash.evidence.jumped,
            reach,
            callers: 0,
        }
    }

    /// A harness in a file of its own stays where it is, whatever happens to this one.
    fn is_above_entry(&self) -> bool {
        self.entry.is_some_and(|entry| entry.file != self.place.file || entry.line > self.place.line)
    }

    fn wording(&self) -> (&'a str, Option<&'a str>) {
        (self.words, self.scope)
    }

    fn mark(&self) -> Option<(u32, &'a str)> {
        // Below a bad jump the place is only that of some call, and most calls begin at the same few columns.
        let number = if self.jumped { self.place.line } else { self.place.column };
        (number != 0 || !self.place.code.is_empty()).then_some((number, &self.place.code))
    }

    fn continues(&self, earlier: &Self) -> bool {
        fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
            a.is_none() || b.is_none() || a == b
        }
        match self.place.line - earlier.place.line {
            0 => {
                agree(self.mark(), earlier.mark())
                    || self.place.column.abs_diff(earlier.place.column) <= STATEMENT_COLUMNS
                        && self.words == earlier.words
                        && agree(self.write, earlier.write)
            }
            // Few mistakes lead before a block's start, so one function hardly makes two.
            _ if self.below
                && earlier.below
                && (self.block, self.write) == (earlier.block, earlier.write) =>
            {
                true
            }
            gap => {
                // Where one function fills or walks one block, a missing check reaches further.
                let same_block = self.block.is_some() && self.block == earlier.block;
                // It lets them through whoever calls. A line that only one of many callers reaches is that one's fault.
                let (few, many) = (self.callers.min(earlier.callers), self.callers.max(earlier.callers));
                gap <= self.reach * if same_block { 4 } else { 1 }
                    && (self.write != Some(false) || few > 1 || many < MANY_CALLERS)
                    && self.words == earlier.words
                    && agree(self.write, earlier.write)
            }
        }
    }
}

struct Statements<'a> {
    spots: Vec<Spot<'a>>,
    partition: Partition,
    /// For each root, the builds in which it is proven to be one of several statements.
    proofs: Vec<HashSet<usize>>,
    builds: usize,
    /// Whether a statement may be followed from one build to another.
    is_followed: bool,
}

/// Divides crashes whose sites have the same function at `depth`.
pub fn split(crashes: &[Crash], members: &[usize], depth: usize) -> Vec<Vec<usize>> {
    if members.len() == 1 {
        return vec![members.to_vec()];
    }
    let first = &crashes[members[0]];
    let spots = Vec::from_iter(members.iter().map(|&index| Spot::of(&crashes[index], depth)));
    // Without a function, an assertion's text is followed through a whole file, and an abort's within its scope.
    let is_followed = !spots[0].place.function.is_empty()
        || first.fault == Fault::Assertion
        || spots.iter().all(|spot| spot.scope.is_some() && !spot.words.is_empty());
    let mut statements = Statements {
        spots,
        partition: Partition::new(members.len()),
        proofs: vec![HashSet::default(); members.len()],
        builds: 0,
        is_followed,
    };
    for same_line in classes(0..members.len(), |index| Some(statements.spots[index].place.line)) {
        let callers = count_distinct(
            same_line.iter().map(|&index| function_at(crashes[members[index]].site(), depth + 1)),
        );
        same_line.iter().for_each(|&index| statements.spots[index].callers = callers);
    }
    statements.sort_by_call();
    statements.sort_across_callers();
    // One expression words its complaint by the input.
    let is_expression = |spot: &Spot| first.fault == Fault::Error && spot.place.column != 0;
    statements.join_by(|spot| Some((spot.place, if is_expression(spot) { "" } else { spot.words })));
    if statements.is_followed {
        statements.join_across_builds(first.fault);
    }
    let sets = statements.partition.sets();
    sets.into_iter().map(|set| set.into_iter().map(|spot| members[spot]).collect()).collect()
}

impl<'a> Statements<'a> {
    /// Statements reached through one call.
    fn sort_by_call(&mut self) {
        let builds = classes(0..self.spots.len(), |index| {
            let spot = &self.spots[index];
            let usable = spot.place.line != 0 && (spot.anchor.is_some() || spot.mark().is_some());
            usable.then_some((spot.entry?, spot.caller?, spot.anchor))
        });
        for build in &builds {
            self.join_runs(build);
            if self.spots[build[0]].anchor.is_none() {
                // This file may have changed alone, so only a column or the code tells statements apart.
                self.join_marks(build);
            }
        }
        self.prove_and_pair(builds);
    }

    /// Statements reached through different callers, in what is likely one build.
    fn sort_across_callers(&mut self) {
        let builds = classes(0..self.spots.len(), |index| {
            let Spot { place, entry, .. } = self.spots[index];
            // The lines of another file say which call of the harness it was, and nothing of the build.
            entry.filter(|_| place.line != 0).map(|entry| (entry.file == place.file).then_some(entry))
        });
        builds.iter().for_each(|build| self.join_runs(build));
        let anchored = classes(builds.concat(), |index| self.spots[index].far_anchor);
        self.prove_and_pair(anchored);
        for mut build in builds {
            // No anchor is shared, so only a column or the code proves anything.
            build.retain(|&index| self.spots[index].mark().is_some() && self.spots[index].is_above_entry());
            self.join_marks(&build);
            self.prove(build);
        }
    }

    /// Edits move lines, but keep their order: the first of two like statements is the first in every build.
    fn prove_and_pair(&mut self, builds: Vec<Vec<usize>>) {
        let mut ranked = Vec::new();
        for build in builds {
            let statements = self.prove(build);
            for (rank, statement) in statements.iter().enumerate().filter(|_| self.is_followed) {
                let label = |spot: &Spot<'a>| (statements.len(), rank, spot.wording(), spot.mark());
                ranked.extend(statement.iter().map(|&index| (label(&self.spots[index]), index)));
            }
        }
        labelled(ranked).iter().for_each(|same_rank| self.join(same_rank));
    }

    /// Keeps apart for good those of one build that are still apart. Returns them in order, if there are several.
    fn prove(&mut self, build: Vec<usize>) -> Vec<Vec<usize>> {
        let statements = classes(self.by_line(build), |index| Some(self.partition.root(index)));
        if statements.len() < 2 {
            return Vec::new();
        }
        self.builds += 1;
        for statement in &statements {
            let root = self.partition.root(statement[0]);
            self.proofs[root].insert(self.builds);
        }
        statements
    }

    fn by_line(&self, mut spots: Vec<usize>) -> Vec<usize> {
        spots.sort_by_key(|&index| (self.spots[index].place.line, self.spots[index].place.column));
        spots
    }

    fn join_runs(&mut self, build: &[usize]) {
        let spots = self.by_line(build.to_vec());
        let runs = Vec::from_iter(spots.chunk_by(|&a, &b| self.spots[b].continues(&self.spots[a])));
        runs.into_iter().for_each(|run| self.join(run));
    }

    fn join_marks(&mut self, build: &[usize]) {
        for same_mark in classes(build.iter().copied(), |index| self.spots[index].mark()) {
            self.join(&same_mark);
        }
    }

    fn join_across_builds(&mut self, fault: Fault) {
        if fault.is_exact() {
            // Compilers disagree on the column of a call, and an assertion's text says more.
            let strict = fault == Fault::Error;
            self.join_by(|spot| Some((spot.words, spot.mark().filter(|_| strict)?)));
            for same_words in classes(0..self.spots.len(), |index| Some(self.spots[index].wording())) {
                if !strict || count_distinct(same_words.iter().filter_map(|&i| self.spots[i].mark())) <= 1 {
                    self.join(&same_words);
                }
            }
        } else {
            let known = count_distinct(self.spots.iter().filter_map(|spot| spot.write));
            // A null pointer faults at its first use, so another column is another pointer.
            let by_mark = (fault == Fault::Null || self.spots.iter().all(|spot| spot.jumped))
                && count_distinct(self.spots.iter().filter_map(Spot::mark)) > 1;
            self.join_by(|spot| Some((spot.write.filter(|_| known > 1), spot.mark().filter(|_| by_mark))));
        }
    }

    fn join_by<Label: Hash + Eq>(&mut self, label: impl Fn(&Spot<'a>) -> Option<Label>) {
        for class in classes(0..self.spots.len(), |index| label(&self.spots[index])) {
            self.join(&class);
        }
    }

    /// Joins all of `spots`, or none if two are proven apart: a likeness that fits both says nothing.
    fn join(&mut self, spots: &[usize]) {
        let mut roots: Vec<usize> = spots.iter().map(|&index| self.partition.root(index)).collect();
        roots.sort_unstable();
        roots.dedup();
        let Some(&largest) = roots.iter().max_by_key(|&&root| self.proofs[root].len()) else { return };
        let mut added = HashSet::default();
        let mut others = roots.iter().filter(|&&root| root != largest).flat_map(|&root| &self.proofs[root]);
        if others.all(|&build| !self.proofs[largest].contains(&build) && added.insert(build)) {
            self.partition.join_all(&roots);
            self.proofs.swap(largest, roots[0]);
            self.proofs[roots[0]].extend(added);
        }
    }
}
