//! The matching that a change of signatures takes, done before the write that makes it.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use crashyard_shared::signature::{Signature, Verdict};

use super::verdicts::Verdicts;
use super::{Budget, Pile, Survey, piles};
use crate::error::Result;
use crate::ids::{BucketId, CohortId};
use crate::services::bugs::journal::Strays;
use crate::services::bugs::rules::{self, Rules};
use crate::services::{App, patience};
use crate::store::Db;
use crate::store::bugs::buckets;

#[derive(Default)]
pub struct Study {
    verdicts: Rc<Verdicts>,
    /// While these live, parsing their text again compiles no regular expression.
    compiled: Vec<Signature>,
    /// Those of the snapshot, if any crashes leave a bucket.
    rules: Option<Arc<Rules>>,
    /// For each cohort that leaves a bucket: the positions in `rules` of those that may want it.
    suitors: HashMap<CohortId, Vec<(usize, Verdict)>>,
}

/// A bucket that may want a pile, and how surely.
pub(super) type Suitor<'a> = (BucketId, &'a Signature, Verdict);

impl Study {
    /// For giving a bucket this signature, or for a new bucket. One that cannot be read is left for the write
    /// to refuse.
    pub fn signature(&mut self, app: &App, bucket: Option<BucketId>, text: &str, reclaim: &Strays) -> Result {
        let Ok(signature) = Signature::parse(text) else { return Ok(()) };
        app.store.read(|db| {
            let (piles, budget) = (piles(app, db)?, &mut self.budget());
            let members = piles.iter().filter(|pile| bucket.is_some() && pile.part.bucket == bucket);
            let leaving = Survey::of(app, db, &[&signature], members, budget)?.unmatched;
            Survey::of(
                app,
                db,
                &[&signature],
                piles.iter().filter(|pile| is_available(pile, reclaim)),
                budget,
            )?;
            self.departure(app, db, leaving.iter().map(|portion| portion.pile))
        })?;
        self.compiled.push(signature);
        Ok(())
    }

    pub fn deletion(&mut self, app: &App, bucket: BucketId) -> Result {
        app.store.read(|db| {
            self.departure(app, db, piles(app, db)?.iter().filter(|pile| pile.part.bucket == Some(bucket)))
        })
    }

    /// Finds the buckets that want crashes which leave another.
    pub(super) fn departure<'p>(
        &mut self,
        app: &App,
        db: &Db,
        piles: impl Iterator<Item = &'p Pile>,
    ) -> Result {
        let mut undecided: BTreeMap<usize, Vec<&Pile>> = BTreeMap::new();
        for pile in piles {
            patience::check()?;
            let rules = match &self.rules {
                Some(rules) => rules,
                None => self.rules.insert(rules::current(app, db)?),
            };
            let all = rules.signatures.signatures();
            let verdicts = all.iter().map(|(_, signature)| signature.judge(&pile.facts));
            let suitors: Vec<_> = verdicts.enumerate().filter(|it| it.1 != Verdict::No).collect();
            let others = || suitors.iter().filter(|(at, _)| Some(all[*at].0) != pile.part.bucket);
            if others().all(|it| it.1 == Verdict::Maybe) {
                others().for_each(|(at, _)| undecided.entry(*at).or_default().push(pile));
            }
            self.suitors.insert(pile.part.cohort, suitors);
        }
        let budget = &mut self.budget();
        undecided.into_iter().try_for_each(|(at, piles)| {
            Survey::of(app, db, &[&self.studied()[at].1], piles, budget).map(drop)
        })
    }

    pub fn budget(&self) -> Budget {
        Budget::with(&self.verdicts)
    }

    /// For inside the write, where no crash is read any more.
    pub(super) fn closed_budget(&self) -> Budget {
        self.verdicts.close();
        self.budget()
    }

    fn studied(&self) -> &[(BucketId, Signature)] {
        self.rules.as_ref().map_or(&[], |rules| rules.signatures.signatures())
    }

    /// Compares the studied signatures with those that `db` has now.
    pub(super) fn contest(&self, db: &Db) -> Result<Contest<'_>> {
        let mut saved: HashMap<BucketId, String> = buckets::signatures(db)?.into_iter().collect();
        let mut is_unchanged = Vec::new();
        for (bucket, signature) in self.studied() {
            let is_same = saved.get(bucket).is_some_and(|text| text == signature.text());
            is_unchanged.push(is_same && saved.remove(bucket).is_some());
        }
        let changed = saved.into_iter().filter_map(|(id, text)| Some((id, Signature::parse(&text).ok()?)));
        Ok(Contest { study: self, is_unchanged, changed: changed.collect() })
    }
}

/// In no bucket, or in one that it has strayed to.
pub(super) fn is_available(pile: &Pile, reclaim: &Strays) -> bool {
    pile.part.bucket.is_none_or(|other| reclaim.0.contains(&(pile.part.cohort, other)))
}

/// The buckets that crashes can go to, inside the write.
pub(super) struct Contest<'a> {
    study: &'a Study,
    /// By position in the study's rules.
    is_unchanged: Vec<bool>,
    changed: Vec<(BucketId, Signature)>,
}

impl Contest<'_> {
    /// Highest id first.
    pub fn suitors(&self, pile: &Pile) -> Vec<Suitor<'_>> {
        let studied = self.study.studied();
        let of_late_cohort = || studied.iter().map(|it| it.1.judge(&pile.facts)).enumerate().collect();
        let known = self.study.suitors.get(&pile.part.cohort).cloned().unwrap_or_else(of_late_cohort);
        let unchanged = known.into_iter().filter(|(at, _)| self.is_unchanged[*at]);
        let mut all: Vec<Suitor> = (unchanged.map(|(at, verdict)| (studied[at].0, &studied[at].1, verdict)))
            .chain(self.changed.iter().map(|(id, it)| (*id, it, self.study.verdicts.of_pile(it, pile))))
            .filter(|suitor| suitor.2 != Verdict::No)
            .collect();
        all.sort_by_key(|suitor| std::cmp::Reverse(suitor.0));
        all
    }
}
