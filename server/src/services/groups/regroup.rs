//! Finds the sets into which a product's cohorts belong.

use std::collections::{BTreeMap, HashMap};

use crashyard_shared::grouping::{self, Decision, Evidence, Grouping, Sets};
use parking_lot::Mutex;

use super::{identity, ignored};
use crate::error::Result;
use crate::services::ingest::READER_VERSION;
use crate::services::jobs::{Kind, Run};
use crate::services::priority::{Priority, give_way};
use crate::services::{App, notifications};
use crate::store::groups::{self, GroupRow, Member};
use crate::store::{Db, cohorts};

/// Its subject is a product.
pub const REGROUP: Kind = Kind { name: "regroup", label: "Regrouping", every: None, run };

/// What the evidence alone says. It takes long, so it is made before the write that applies it.
pub(super) struct Proposal {
    /// By the index of the evidence.
    pub cohorts: Vec<i64>,
    pub grouping: Grouping,
}

impl Proposal {
    pub fn read(db: &Db, product: &str) -> Result<Self> {
        Ok(Self::of(cohorts::evidence_of_product(db, product, READER_VERSION)?))
    }

    pub fn of(evidence: Vec<(i64, Evidence)>) -> Self {
        let (cohorts, evidence): (_, Vec<_>) = evidence.into_iter().unzip();
        Self { cohorts, grouping: grouping::group(&evidence) }
    }

    /// Each cohort's index in `grouping.groups`.
    pub fn places(&self) -> HashMap<i64, usize> {
        let groups = self.grouping.groups.iter().enumerate();
        groups.flat_map(|(set, group)| group.members.iter().map(move |&it| (self.cohorts[it], set))).collect()
    }

    /// A cohort that has come since stays with the group that it joined.
    pub fn sets<'a>(&self, members: &'a [Member], decisions: &[Decision]) -> Sets<'a> {
        let (places, mut count) = (self.places(), self.grouping.groups.len());
        let (mut of_key, mut of_group) = (HashMap::new(), HashMap::new());
        let mut placed = BTreeMap::new();
        for Member { cohort, group, key } in members {
            let Some(key) = key.as_deref() else { continue };
            let known =
                places.get(cohort).or(of_key.get(key)).or(group.and_then(|group| of_group.get(&group)));
            let set = known.copied().unwrap_or_else(|| (count, count += 1).0);
            of_key.entry(key).or_insert(set);
            of_group.extend(group.map(|group| (group, set)));
            placed.insert(*cohort, (set, key));
        }
        let mut sets = Sets { members: placed, count };
        decisions.iter().for_each(|decision| sets.apply(decision));
        sets
    }
}

fn run(app: &App, run: &Run) -> Result {
    // Each holds all of a product's evidence in memory.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let (product, _turn) = (&run.subject, ONE_AT_A_TIME.lock());
    give_way(Priority::Bulk);
    ignored::derive_evidence(app, run, product)?;
    let evidence = app.store.read(|db| cohorts::evidence_of_product(db, product, READER_VERSION))?;
    let proposal = Proposal::of(evidence);
    app.store.write(|db| {
        keep_decided_apart(db, product, &proposal)?;
        for group in apply(app, db, product, &proposal)? {
            identity::announce(app, db, group)?;
        }
        notifications::COLLECT.request(app, db, "", 0)
    })
}

/// Returns the groups that it had to add.
pub(super) fn apply(app: &App, db: &Db, product: &str, proposal: &Proposal) -> Result<Vec<i64>> {
    let (members, decisions) = (groups::members_of_product(db, product)?, groups::decisions(db, product)?);
    identity::assign(app, db, product, proposal, &members, &proposal.sets(&members, &decisions), &decisions)
}

/// A merge must not overwrite what a person said of one group with what they said of another.
fn keep_decided_apart(db: &Db, product: &str, proposal: &Proposal) -> Result {
    let mut decided = groups::of_product(db, product)?;
    decided.retain(|group| group.merged_into.is_none() && identity::is_decided(group));
    if decided.len() < 2 {
        return Ok(());
    }
    let members = groups::members_of_product(db, product)?;
    let sets = proposal.sets(&members, &groups::decisions(db, product)?);
    let cohorts = |group: &GroupRow| {
        members.iter().filter(|it| it.group == Some(group.id)).map(|it| it.cohort).collect()
    };
    let mut first_in_set: HashMap<usize, &GroupRow> = HashMap::new();
    for group in &decided {
        let Some(&(set, _)) = group.founder.and_then(|founder| sets.members.get(&founder)) else { continue };
        let first = *first_in_set.entry(set).or_insert(group);
        if first.state != group.state || identity::have_different_tickets(first, group) {
            groups::add_decision(db, product, &Decision::Apart(cohorts(first), cohorts(group)))?;
        }
    }
    Ok(())
}
