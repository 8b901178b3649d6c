//! Joining places that are one bug seen in two ways.

use foldhash::HashMap;
use std::hash::Hash;

use super::crash::{Crash, function_at};
use super::fault::Fault;
use super::partition::{Partition, classes, count_distinct, labelled};
use super::{blocks, lost};

/// Why a bridge was built, and one crash on it.
pub struct Note {
    pub member: usize,
    pub text: &'static str,
}

pub struct Bridges<'s, 'a> {
    pub crashes: &'s [Crash<'a>],
    partition: &'s mut Partition,
    notes: Vec<Note>,
}

pub fn build(crashes: &[Crash], partition: &mut Partition) -> Vec<Note> {
    let mut bridges = Bridges { crashes, partition, notes: Vec::new() };
    blocks::join(&mut bridges);
    bridges.same_uninitialised_value();
    bridges.same_race();
    lost::attach(&mut bridges);
    bridges.notes
}

impl<'s, 'a> Bridges<'s, 'a> {
    pub fn join(&mut self, members: &[usize], text: &'static str) {
        if self.partition.join_all(members) {
            self.notes.push(Note { member: members[0], text });
        }
    }

    pub fn join_by<Label: Hash + Eq>(
        &mut self,
        text: &'static str,
        label: impl Fn(&'s Crash<'a>) -> Option<Label>,
    ) {
        let crashes = self.crashes;
        for class in classes(0..crashes.len(), |index| label(&crashes[index])) {
            self.join(&class, text);
        }
    }

    /// Joins each group whose crashes all want a label to the group that offers it, if just one does. A group
    /// that fits two others joins neither, so it never ties them together.
    pub fn attach<Label: Hash + Eq>(
        &mut self,
        text: &'static str,
        wants: impl Fn(&'s Crash<'a>) -> Option<Label>,
        offers: impl Fn(&'s Crash<'a>) -> Vec<Label>,
    ) {
        let crashes = self.crashes;
        let mut offered: HashMap<Label, Vec<usize>> = HashMap::default();
        for (index, crash) in crashes.iter().enumerate() {
            let root = self.partition.root(index);
            for label in offers(crash) {
                let roots = offered.entry(label).or_default();
                // Its own group and two others are enough to tell that a label is ambiguous.
                if roots.len() < 3 && !roots.contains(&root) {
                    roots.push(root);
                }
            }
        }
        for set in self.partition.sets() {
            let offering = |&index: &usize| offered.get(&wants(&crashes[index])?);
            let Some(roots) = set.iter().map(offering).collect::<Option<Vec<_>>>() else { continue };
            let others: Vec<usize> =
                roots.into_iter().flatten().copied().filter(|&root| root != set[0]).collect();
            if count_distinct(&others) == 1 {
                self.join(&[set[0], others[0]], text);
            }
        }
    }

    fn same_uninitialised_value(&mut self) {
        self.join_by("The value has one origin, and is used in several places.", |crash| {
            let origin = function_at(&crash.related, 0).filter(|_| crash.fault == Fault::Uninitialised)?;
            Some((origin, function_at(&crash.related, 1), &crash.evidence.variable))
        });
    }

    fn same_race(&mut self) {
        let races = self.crashes.iter().enumerate().filter(|(_, crash)| crash.fault == Fault::Race);
        let sides = races.flat_map(|(index, crash)| {
            crash
                .stack
                .first()
                .into_iter()
                .chain(crash.related.first())
                .map(move |call| (call.position(), index))
        });
        for sharing in labelled(sides) {
            self.join(&sharing, "The races have one access in common.");
        }
    }
}
