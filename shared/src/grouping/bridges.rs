//! Joining places that are one bug seen in two ways.

use std::collections::HashMap;
use std::hash::Hash;

use super::crash::{Call, Crash, function_at, path};
use super::fault::Fault;
use super::partition::{Partition, classes, count_distinct, labelled};

/// Why a bridge was built, and one crash on it.
pub struct Note {
    pub member: usize,
    pub text: &'static str,
}

struct Bridges<'s, 'a> {
    crashes: &'s [Crash<'a>],
    partition: &'s mut Partition,
    notes: Vec<Note>,
}

pub fn build(crashes: &[Crash], partition: &mut Partition) -> Vec<Note> {
    let mut bridges = Bridges { crashes, partition, notes: Vec::new() };
    bridges.same_dangling_pointer();
    bridges.same_uninitialised_value();
    bridges.same_race();
    bridges.same_expression();
    bridges.stray_accesses();
    bridges.missing_stacks();
    bridges.lost_top_frames();
    bridges.lost_callers();
    bridges.notes
}

impl<'s, 'a> Bridges<'s, 'a> {
    fn join(&mut self, members: &[usize], text: &'static str) {
        if self.partition.join_all(members) {
            self.notes.push(Note { member: members[0], text });
        }
    }

    fn join_by<Label: Hash + Eq>(
        &mut self,
        text: &'static str,
        label: impl Fn(&'s Crash<'a>) -> Option<Label>,
    ) {
        let crashes = self.crashes;
        for class in classes(0..crashes.len(), |index| label(&crashes[index])) {
            self.join(&class, text);
        }
    }

    /// Joins each group whose crashes want a label to the group that offers it, if just one does. A group
    /// that fits two others joins neither, so it never ties them together.
    fn attach<Label: Hash + Eq>(
        &mut self,
        text: &'static str,
        wants: impl Fn(&'s Crash<'a>) -> Vec<Label>,
        offers: impl Fn(&'s Crash<'a>) -> Vec<Label>,
    ) {
        let crashes = self.crashes;
        let mut offered: HashMap<Label, Vec<usize>> = HashMap::new();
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
            let labels = set.iter().flat_map(|&index| wants(&crashes[index]));
            let roots = labels.filter_map(|label| offered.get(&label)).flatten();
            let others: Vec<usize> = roots.copied().filter(|&root| root != set[0]).collect();
            if count_distinct(&others) == 1 {
                self.join(&[set[0], others[0]], text);
            }
        }
    }

    fn same_dangling_pointer(&mut self) {
        self.join_by("The free has several callers, but the allocation and the use are the same.", |crash| {
            let freed = crash.related.first().filter(|_| crash.fault == Fault::Freed)?;
            let used = function_at(&crash.stack, crash.shared_with_free())?;
            Some((freed.position(), crash.object()?, used))
        });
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

    /// One shift or one conversion can be undefined in several ways.
    fn same_expression(&mut self) {
        self.join_by("One expression fails in several ways, depending on its values.", |crash| {
            let top =
                crash.stack.first().filter(|top| crash.fault == Fault::Error && top.place.column != 0)?;
            Some((top.place, path(&crash.stack, 4), &crash.evidence.entry))
        });
    }

    /// A wild index lands in a guard zone, in freed memory or near null.
    fn stray_accesses(&mut self) {
        let crashes = self.crashes;
        let mut uses: HashMap<usize, Vec<Option<usize>>> = HashMap::new();
        for (index, crash) in crashes.iter().enumerate().filter(|(_, crash)| crash.fault == Fault::Freed) {
            uses.entry(self.partition.root(index)).or_default().push(function_at(&crash.stack, 0));
        }
        // Freed memory that is used in several functions is a bug of its own.
        uses.retain(|_, functions| count_distinct(functions.iter()) > 1);
        let strays = classes(0..crashes.len(), |index| {
            let crash = &crashes[index];
            let memory = matches!(crash.fault, Fault::Bounds | Fault::Null | Fault::Freed);
            let top = crash.stack.first().filter(|top| top.place.line != 0 && !crash.evidence.indirect)?;
            (memory && !uses.contains_key(&self.partition.root(index)))
                .then(|| (top.place, path(&crash.stack, 3)))
        });
        for class in strays {
            let overflows = class.iter().filter(|&&index| crashes[index].fault == Fault::Bounds);
            if count_distinct(overflows.map(|&index| self.partition.root(index))) == 1 {
                self.join(&class, "One access shows as several kinds of fault, depending on where it lands.");
            }
        }
    }

    /// A panic without a backtrace still names its line, and an assertion its text.
    fn missing_stacks(&mut self) {
        let labels = |crash: &'s Crash<'a>, named: bool| {
            let top = crash.stack.first().filter(|top| top.place.function.is_empty() != named);
            let label = |top: &Call<'a>| match crash.fault {
                Fault::Assertion => (&top.place.file, 0, crash.template),
                _ => (&top.place.file, top.place.line, crash.evidence.kind.as_str()),
            };
            top.map(label).into_iter().collect()
        };
        let text = "Some logs have no stack, but name the same place.";
        self.attach(text, |crash| labels(crash, false), |crash| labels(crash, true));
    }

    /// An optimiser may report a fault of an inlined function in its caller: at the call, at the inlined
    /// function's own line, or at no line.
    fn lost_top_frames(&mut self) {
        let likeness = |crash: &'s Crash<'a>| {
            let evidence = crash.evidence;
            (crash.fault, &evidence.kind, crash.template, evidence.write, evidence.size)
        };
        let usable = |crash: &Crash| !matches!(crash.fault, Fault::Recursion | Fault::Hang | Fault::Freed);
        self.attach(
            "Optimised builds lack the innermost, inlined frame.",
            |crash| {
                let Some(top) = crash.stack.first().filter(|_| usable(crash)) else { return Vec::new() };
                let line = (top.place.line, 0);
                let column = (top.place.column != 0).then_some((top.place.line, top.place.column));
                vec![(top.function, column.unwrap_or(line), likeness(crash))]
            },
            |crash| {
                let ([inlined, caller, ..], true) = (&crash.stack[..], usable(crash)) else {
                    return Vec::new();
                };
                let (call, inner) = (caller.place, inlined.place);
                let positions =
                    [(0, 0), (call.line, 0), (call.line, call.column), (inner.line, inner.column)];
                // Without debug information every frame has no line.
                let known = positions.into_iter().filter(|_| call.line != 0);
                known.map(|position| (caller.function, position, likeness(crash))).collect()
            },
        );
    }

    /// A function that ends by calling a helper leaves no frame.
    fn lost_callers(&mut self) {
        let label = |crash: &'s Crash<'a>, depth: usize| {
            let (top, caller) = (crash.site().first()?, crash.site().get(depth)?);
            let call = (caller.place.line, caller.place.column);
            (call.0 != 0 && crash.fault != Fault::Hang).then_some((
                crash.fault,
                crash.template,
                top.function,
                caller.function,
                call,
            ))
        };
        self.attach(
            "Optimised builds lack the frame of a tail call.",
            |crash| label(crash, 1).into_iter().collect(),
            |crash| label(crash, 2).into_iter().collect(),
        );
    }
}
