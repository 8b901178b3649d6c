//! Groups that are possibly one bug, for a person to decide.

use foldhash::{HashMap, HashSet};
use std::hash::Hash;

use super::Similar;
use super::crash::{Crash, function_at};
use super::fault::Fault;
use super::partition::classes;

const PER_GROUP: usize = 3;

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
        |crash| Some((crash.fault, crash.site().first()?.position())),
        |crash| match crash.fault {
            Fault::Freed => {
                format!("Both use memory freed in {}, called from different places.", crash.related[0].place)
            }
            _ => format!("Both fail in {}, but differ in its caller or in the error.", crash.stack[0].place),
        },
    );
    pairs.sharing(
        |crash| {
            let own = crash.fault == Fault::Bounds && crash.allocation.len() > 1;
            crash.object().filter(|_| own)
        },
        |crash| format!("Both overflow memory from {}, which may be too small.", crash.allocation[0].place),
    );
    pairs.sharing(
        |crash| Some((&crash.evidence.kind, crash.named_top()?.function)),
        |crash| format!("Both are {} in {}, at different places.", crash.evidence.kind, crash.stack[0].place),
    );
    pairs.sharing(
        |crash| {
            let top = crash.nameless_top()?;
            Some((top.function, top.place.column, crash.template))
        },
        |crash| {
            format!("Both have the same message in {}. The line may have moved.", crash.stack[0].place.file)
        },
    );
    pairs.sharing(
        |crash| function_at(&crash.stack, 1).filter(|_| crash.fault == Fault::Hang),
        |crash| format!("Both run out of time under {}, which may hold the loop.", crash.stack[1].place),
    );
    pairs.one_frame_apart();
    pairs.sharing(
        |crash| crash.stack.first().filter(|top| top.place.line != 0).map(|top| top.position()),
        |crash| format!("Both fail at {}, in different ways.", crash.stack[0].place.position()),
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
            let groups = self.one_of_each_group(class);
            for (at, &a) in groups.iter().enumerate() {
                for &b in groups.iter().skip(at + 1).take(PER_GROUP) {
                    self.suggest(a, b, || reason(&crashes[a]));
                }
            }
        }
    }

    fn one_frame_apart(&mut self) {
        let crashes = self.crashes;
        let label = |index: usize, depth: usize| {
            let crash = &crashes[index];
            let placed = !matches!(crash.fault, Fault::Recursion | Fault::Freed);
            Some((function_at(&crash.stack, depth).filter(|_| placed)?, &crash.evidence.kind, crash.template))
        };
        let callees: HashMap<_, Vec<usize>> = classes(0..crashes.len(), |index| label(index, 1))
            .into_iter()
            .map(|class| (label(class[0], 1), self.one_of_each_group(class)))
            .collect();
        for a in 0..crashes.len() {
            for &b in callees.get(&label(a, 0)).into_iter().flatten().take(PER_GROUP) {
                let (caller, callee) = (crashes[a].stack[0].place, crashes[b].stack[0].place);
                self.suggest(a, b, || {
                    format!("One fails in {caller} and one in {callee}, which may be inlined there.")
                });
            }
        }
    }

    fn one_of_each_group(&self, members: Vec<usize>) -> Vec<usize> {
        classes(members, |index| Some(self.group_of[index])).iter().map(|same| same[0]).collect()
    }

    fn suggest(&mut self, a: usize, b: usize, reason: impl FnOnce() -> String) {
        let (a, b) = (self.group_of[a].min(self.group_of[b]), self.group_of[a].max(self.group_of[b]));
        if a != b && self.counts[a].max(self.counts[b]) < PER_GROUP && self.seen.insert((a, b)) {
            self.counts[a] += 1;
            self.counts[b] += 1;
            self.found.push(Similar { a, b, reason: reason() });
        }
    }
}
