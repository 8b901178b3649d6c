//! Groups that are possibly one bug, for a person to decide.

use foldhash::HashSet;
use std::hash::Hash;

use super::Similar;
use super::crash::{Call, Crash};
use super::fault::Fault;
use super::partition::{classes, labelled};

const PER_GROUP: usize = 4;
/// On each side of a group, in a row of like ones.
const NEIGHBOURS: usize = PER_GROUP / 2;
/// How far below a fault its callers still say something of it.
const CALLER_DEPTH: usize = 4;

struct Suggestions<'s, 'a> {
    crashes: &'s [Crash<'a>],
    group_of: &'s [usize],
    counts: Vec<usize>,
    seen: HashSet<(usize, usize)>,
    found: Vec<Similar>,
}

/// The likeliest pairs first.
pub fn find(crashes: &[Crash], group_of: &[usize], count: usize) -> Vec<Similar> {
    let mut pairs = Suggestions {
        crashes,
        group_of,
        counts: vec![0; count],
        seen: HashSet::default(),
        found: Vec::new(),
    };
    pairs.sharing(
        |crash| crash.site().first().map(|top| (crash.fault, top.position())),
        |crash| match crash.fault {
            Fault::Freed => format!("Both use memory freed in {}.", crash.related[0].place),
            Fault::Recursion => format!("Both recurse through {}.", crash.stack[0].place),
            _ => format!("Both fail in {}, but differ in its caller or in the error.", crash.stack[0].place),
        },
    );
    pairs.sharing(
        |crash| crash.named_caller().map(|(_, caller)| (crash.fault, caller.function)),
        |crash| {
            let caller = crash.named_caller().map(|it| it.1.place.to_string()).unwrap_or_default();
            format!(
                "Both are in code without symbols below {caller}. Its addresses change from build to build."
            )
        },
    );
    pairs.sharing(
        |crash| crash.allocation.first().filter(|_| crash.allocation.len() > 1).map(Call::position),
        |crash| format!("Both misuse memory from {}.", crash.allocation[0].place),
    );
    pairs.sharing(
        |crash| crash.named_top().map(|top| top.function),
        |crash| format!("Both fail in {}, at different places or in different ways.", crash.stack[0].place),
    );
    pairs.sharing(
        |crash| crash.nameless_top().map(|top| (top.function, top.place.column, crash.template)),
        |crash| {
            format!("Both have the same message in {}. The line may have moved.", crash.stack[0].place.file)
        },
    );
    pairs.in_a_row(
        // A sanitizer's word. Other logs may only lack the block or the address.
        |crash| crash.evidence.wild && crash.evidence.kind == "SEGV",
        "Both follow a wild pointer. One mistake that damages memory can crash in many places.",
    );
    for depth in 2..=CALLER_DEPTH {
        pairs.passing_through(depth);
    }
    pairs.in_a_row(
        |crash| crash.fault == Fault::Recursion,
        "Both overflow the stack. Data that nests too deeply does so in each function that walks it.",
    );
    pairs.found
}

impl<'s, 'a> Suggestions<'s, 'a> {
    fn sharing<Label: Hash + Eq>(
        &mut self,
        label: impl Fn(&'s Crash<'a>) -> Option<Label>,
        reason: impl Fn(&Crash) -> String,
    ) {
        let crashes = self.crashes;
        for class in classes(0..crashes.len(), |index| label(&crashes[index])) {
            let first = &crashes[class[0]];
            self.suggest(class, NEIGHBOURS, || reason(first));
        }
    }

    /// For faults whose place says little. So weak a likeness gets half of a group's share.
    fn in_a_row(&mut self, is_such: impl Fn(&Crash) -> bool, reason: &str) {
        let members = (0..self.crashes.len()).filter(|&index| is_such(&self.crashes[index])).collect();
        self.suggest(members, 1, || reason.into());
    }

    /// Whatever the faults are: one wrong value ends in an abort here and in a bad access there.
    fn passing_through(&mut self, depth: usize) {
        let crashes = self.crashes;
        let calls: Vec<(usize, &Call)> = (crashes.iter().enumerate())
            .flat_map(|(index, crash)| near_calls(crash, depth).map(move |call| (index, call)))
            .collect();
        for class in labelled(calls.iter().enumerate().map(|(at, (_, call))| (call.function, at))) {
            let place = calls[class[0]].1.place;
            let members = class.iter().map(|&at| calls[at].0).collect();
            self.suggest(members, NEIGHBOURS, || format!("Both go wrong in {place} or just below it."));
        }
    }

    /// Neighbours come first, so that a long row of groups is linked from end to end before any has had its share.
    fn suggest(&mut self, members: Vec<usize>, neighbours: usize, reason: impl Fn() -> String) {
        let mut groups: Vec<usize> = members.into_iter().map(|index| self.group_of[index]).collect();
        groups.sort_unstable();
        groups.dedup();
        for step in 1..=neighbours {
            groups.retain(|&group| self.counts[group] < PER_GROUP);
            for (&a, &b) in groups.iter().zip(groups.iter().skip(step)) {
                if self.counts[a].max(self.counts[b]) < PER_GROUP && self.seen.insert((a, b)) {
                    self.counts[a] += 1;
                    self.counts[b] += 1;
                    self.found.push(Similar { a, b, reason: reason() });
                }
            }
        }
    }
}

/// The innermost calls of the fault and of the free, less the outermost of all, which every crash has.
fn near_calls<'s, 'a>(crash: &'s Crash<'a>, depth: usize) -> impl Iterator<Item = &'s Call<'a>> {
    let depth = if crash.fault == Fault::Recursion { usize::MAX } else { depth };
    let is_entry =
        |call: &Call| crash.evidence.entry.as_ref().is_some_and(|it| it.function == call.place.function);
    let calls = crash.stack.iter().take(depth).chain(crash.related.iter().take(depth));
    calls.filter(move |call| !call.place.function.is_empty() && !is_entry(call))
}
