//! Moves crashes in and out of a bucket whose signature has changed. What the [`Study`] has not
//! read is left to [`SCAN`].

use std::collections::BTreeMap;

use crashyard_shared::signature::{Signature, Verdict};

use super::study::is_available;
use super::{Budget, Pile, Portion, SCAN, Study, Survey, piles};
use crate::error::Result;
use crate::ids::{BucketId, BugId, CohortId, CrashId, PartId};
use crate::services::App;
use crate::services::bugs::journal::{Journal, Strays};
use crate::services::bugs::merging::{self, Voices};
use crate::services::bugs::states;
use crate::store::Db;
use crate::store::bugs::buckets::{self, BucketRow};
use crate::store::bugs::{self, Bug};
use crate::store::crashes::parts;

/// The moves of one transaction, in which `rules::changed` has been called.
pub struct Mover<'a> {
    app: &'a App,
    pub(super) db: &'a Db,
    study: &'a Study,
    budget: Budget,
    pub(super) strays: Strays,
    /// By the bug that they were of.
    departures: BTreeMap<BugId, Vec<Departure>>,
}

/// Crashes that have moved.
struct Departure {
    count: i64,
    cohort: CohortId,
    left_bucket: bool,
    to: Option<BucketId>,
}

impl<'a> Mover<'a> {
    pub fn new(app: &'a App, db: &'a Db, study: &'a Study) -> Self {
        Self {
            app,
            db,
            study,
            budget: study.closed_budget(),
            strays: Strays::default(),
            departures: BTreeMap::new(),
        }
    }

    /// Releases the members that do not match. Takes what matches and is in no bucket, or among `reclaim`.
    pub(super) fn reassign(&mut self, bucket: BucketId, signature: &Signature, reclaim: &Strays) -> Result {
        let piles = piles(self.app, self.db)?;
        let members = piles.iter().filter(|pile| pile.part.bucket == Some(bucket));
        let members = self.survey(bucket, signature, members)?;
        let available = piles.iter().filter(|pile| is_available(pile, reclaim));
        let available = self.survey(bucket, signature, available)?;
        let mut moves = Moves::default();
        available.matched.iter().for_each(|portion| moves.add(portion, Some(bucket)));
        self.release(bucket, &members.unmatched, moves)
    }

    /// For a bucket that an undo has given an earlier signature. One that was imported may be unreadable.
    pub(super) fn restore(&mut self, bucket: &BucketRow, strays: &Strays) -> Result {
        match Signature::parse(&bucket.settings.signature) {
            Ok(signature) => self.reassign(bucket.id, &signature, strays),
            Err(_) => Ok(()),
        }
    }

    pub(super) fn empty(&mut self, bucket: BucketId) -> Result {
        let piles = piles(self.app, self.db)?;
        let members = piles.iter().filter(|pile| pile.part.bucket == Some(bucket));
        self.release(bucket, &members.map(Portion::whole).collect::<Vec<_>>(), Moves::default())
    }

    /// Triages crashes again that leave the bucket `from`, and makes the other `moves` along with theirs.
    pub(super) fn release(&mut self, from: BucketId, portions: &[Portion], mut moves: Moves) -> Result {
        if portions.is_empty() {
            return self.make(moves);
        }
        let contest = self.study.contest(self.db)?;
        // The piles of which a bucket may want some crashes.
        let mut undecided: BTreeMap<BucketId, (&Signature, Vec<&Pile>)> = BTreeMap::new();
        for portion in portions {
            let (pile, mut suitors) = (portion.pile, contest.suitors(portion.pile));
            suitors.retain(|suitor| suitor.0 != from);
            let certain: Vec<BucketId> =
                suitors.iter().filter(|it| it.2 == Verdict::Yes).map(|it| it.0).collect();
            let destination =
                buckets::choose(self.db, &certain, || parts::of_cohort(self.db, pile.part.cohort), None)?;
            match destination {
                Some(bucket) => drop(self.strays.0.insert((pile.part.cohort, bucket))),
                None => suitors.into_iter().for_each(|(bucket, signature, _)| {
                    undecided.entry(bucket).or_insert((signature, Vec::new())).1.push(pile);
                }),
            }
            moves.add(portion, destination);
        }
        self.make(moves)?;
        undecided
            .into_iter()
            .rev()
            .try_for_each(|(bucket, (signature, piles))| self.offer(bucket, signature, piles))
    }

    pub(super) fn put(&mut self, portions: &[Portion], bucket: BucketId) -> Result {
        let mut moves = Moves::default();
        portions.iter().for_each(|portion| moves.add(portion, Some(bucket)));
        self.make(moves)
    }

    /// Parts go first, or one could take along single crashes that had just joined it.
    fn make(&mut self, moves: Moves) -> Result {
        moves.parts.iter().try_for_each(|(bucket, parts)| parts::set_bucket(self.db, parts, *bucket))?;
        let mut singles = Vec::new();
        for ((cohort, bucket), crashes) in moves.crashes {
            let part = parts::find_or_add(self.db, cohort, bucket)?.id;
            singles.extend(crashes.into_iter().map(|crash| (crash, part)));
        }
        moves.departures.into_iter().for_each(|(bug, it)| self.departures.entry(bug).or_default().push(it));
        parts::move_crashes(self.db, &singles)
    }

    /// Merges each bug that has lost all its crashes into the one that got most of them, so that its history
    /// stays with them. To call once, after the last move.
    pub fn merge_emptied(&mut self) -> Result<Journal> {
        let (db, mut heirs) = (self.db, BTreeMap::<BugId, (Vec<Bug>, Voices)>::new());
        let all = std::mem::take(&mut self.departures);
        let ids = Vec::from_iter(all.keys().copied());
        let mains = Vec::from_iter(all.values().filter_map(|each| each.iter().max_by_key(|it| it.count)));
        let known = parts::of_cohorts(db, mains.iter().map(|it| it.cohort))?;
        let each = bugs::themselves(db, &ids)?.into_iter().zip(buckets::ids_of_bugs(db, &ids)?);
        for ((bug, own_buckets), (main, known)) in each.zip(mains.into_iter().zip(known)) {
            let part = known.into_iter().find(|part| part.bucket == main.to);
            let part = part.map_or_else(|| parts::find_or_add(db, main.cohort, main.to), Ok)?;
            let Some(heir) = part.bug.filter(|heir| *heir != bug.id) else { continue };
            let (emptied, voices) = heirs.entry(heir).or_insert((Vec::new(), Voices::Touched));
            let (departures, keeps_bucket) = (&all[&bug.id], main.left_bucket && !own_buckets.is_empty());
            if bug.count > 0 || bug.merged_into.is_some() || keeps_bucket {
                continue;
            }
            // What was said of a bucket's crashes was not said of others that they join.
            if main.to.is_none() && bugs::get(db, heir)?.count > departures.iter().map(|it| it.count).sum() {
                *voices = Voices::All;
            }
            emptied.push(bug);
        }
        let mut journal = Vec::new();
        for (heir, (mut emptied, voices)) in heirs {
            let heir = bugs::get(db, heir)?;
            emptied.retain(|bug| bug.id != heir.id);
            journal.extend(merging::absorb(
                self.app,
                db,
                &heir,
                &merging::compatible(db, Some(heir.id), emptied)?,
                voices,
            )?);
            states::judge_again(self.app, db, heir.id)?;
        }
        Ok(journal)
    }

    /// Lets a bucket take what it matches of the free crashes in these piles' cohorts.
    fn offer(&mut self, bucket: BucketId, signature: &Signature, mut piles: Vec<&Pile>) -> Result {
        if self.budget.is_spent() {
            return SCAN.request(self.app, self.db, &bucket.to_string(), 0);
        }
        piles.sort_by_key(|pile| pile.part.cohort);
        piles.dedup_by_key(|pile| pile.part.cohort);
        let mut free = Vec::new();
        for Pile { part, variant, facts } in piles {
            let parts = parts::of_cohort(self.db, part.cohort)?.into_iter().filter(|it| it.bucket.is_none());
            free.extend(parts.map(|part| Pile { part, variant: *variant, facts: facts.clone() }));
        }
        let taken = self.survey(bucket, signature, free.iter())?.matched;
        self.strays.0.extend(taken.iter().map(|portion| (portion.pile.part.cohort, bucket)));
        self.put(&taken, bucket)
    }

    fn survey<'p>(
        &mut self,
        bucket: BucketId,
        signature: &Signature,
        piles: impl Iterator<Item = &'p Pile>,
    ) -> Result<Survey<'p>> {
        let survey = Survey::of(self.app, self.db, &[signature], piles, &mut self.budget)?;
        if !survey.complete {
            SCAN.request(self.app, self.db, &bucket.to_string(), 0)?;
        }
        Ok(survey)
    }
}

#[derive(Default)]
pub(super) struct Moves {
    /// By destination.
    parts: BTreeMap<Option<BucketId>, Vec<PartId>>,
    /// By cohort and destination.
    crashes: BTreeMap<(CohortId, Option<BucketId>), Vec<CrashId>>,
    departures: Vec<(BugId, Departure)>,
}

impl Moves {
    fn add(&mut self, portion: &Portion, to: Option<BucketId>) {
        let (part, count) = (portion.pile.part, portion.count());
        match &portion.crashes {
            None => self.parts.entry(to).or_default().push(part.id),
            Some(crashes) => self.crashes.entry((part.cohort, to)).or_default().extend(crashes),
        }
        let departure = Departure { count, cohort: part.cohort, left_bucket: part.bucket.is_some(), to };
        self.departures.extend(part.bug.filter(|_| count > 0).map(|bug| (bug, departure)));
    }
}
