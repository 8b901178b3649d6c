//! The job that reads single crashes for a bucket, where there are too many for a request.

use crashyard_shared::signature::{Signature, Verdict};

use super::reassign::{Mover, Moves};
use super::{Budget, Pile, Portion, Study, piles};
use crate::error::{Error, Result};
use crate::ids::{BucketId, CrashId, EventId};
use crate::services::App;
use crate::services::bugs::journal::{self, Journal, Step};
use crate::services::jobs::Run;
use crate::services::priority::{Priority, give_way};
use crate::store::bugs::buckets;
use crate::store::crashes::parts;
use crate::store::events::{self, What};
use crate::store::{self, Db};

const MOVES_PER_TRANSACTION: usize = 500;

struct Scan<'a> {
    app: &'a App,
    run: &'a Run,
    bucket: BucketId,
    signature: Signature,
    done: usize,
    total: usize,
}

pub fn run(app: &App, run: &Run) -> Result {
    give_way(Priority::Bulk);
    let bucket = run.subject.parse().map_err(Error::internal)?;
    let (row, piles) = app.store.read(|db| Ok((buckets::find(db, bucket)?, piles(app, db)?)))?;
    let Some(signature) = row.and_then(|row| Signature::parse(&row.settings.signature).ok()) else {
        return Ok(());
    };
    let is_open = |pile: &&Pile| {
        pile.part.bucket.is_none_or(|holder| holder == bucket)
            && signature.judge(&pile.facts) == Verdict::Maybe
    };
    let mut open: Vec<&Pile> = piles.iter().filter(is_open).collect();
    // Members first: their parts are about to receive crashes that need no second reading.
    open.sort_by_key(|pile| pile.part.bucket.is_none());
    let total = open.iter().map(|pile| pile.part.count as usize).sum();
    let mut scan = Scan { app, run, bucket, signature, done: 0, total };
    open.into_iter().try_for_each(|pile| scan.settle(pile))
}

impl Scan<'_> {
    fn settle(&mut self, pile: &Pile) -> Result {
        let (store, part) = (&self.app.store, pile.part.id);
        let stored = store.read(|db| match self.applies(db, pile)? {
            true => store::crashes::piles::crashes(db, part, usize::MAX),
            false => Ok(Vec::new()),
        })?;
        let misplaced = self.misplaced(pile, &stored)?;
        let study = &mut Study::default();
        if !misplaced.is_empty() && pile.part.bucket.is_some() {
            store.read(|db| study.departure(self.app, db, [pile].into_iter()))?;
        }
        if !stored.is_empty() && misplaced.len() == stored.len() {
            let moved = store.write(|db| {
                let unchanged = store::crashes::piles::crashes(db, part, usize::MAX)? == stored;
                unchanged.then(|| self.transfer(db, study, Portion::whole(pile))).transpose()
            })?;
            if moved.is_some() {
                return Ok(());
            }
        }
        misplaced.chunks(MOVES_PER_TRANSACTION).try_for_each(|crashes| {
            self.run.progress(self.done, self.total)?;
            store.write(|db| {
                let crashes = Some(store::crashes::piles::still_in(db, part, crashes)?);
                self.transfer(db, study, Portion { pile, crashes })
            })
        })
    }

    /// Reads in short transactions, since a long one keeps the database's log from being reused.
    fn misplaced(&mut self, pile: &Pile, crashes: &[CrashId]) -> Result<Vec<CrashId>> {
        let (app, mut unread, mut misplaced) = (self.app, crashes.iter(), Vec::new());
        while unread.len() > 0 {
            app.store.read(|db| {
                let mut budget = Budget::default();
                while budget.may_read()
                    && let Some(&crash) = unread.next()
                {
                    match budget.test(app, db, &[&self.signature], crash) {
                        Ok(Some(matches)) if matches != pile.part.bucket.is_some() => misplaced.push(crash),
                        Ok(_) | Err(Error::NotFound(_)) => {}
                        Err(error) => return Err(error),
                    }
                    self.done += 1;
                    self.run.progress(self.done.min(self.total), self.total)?;
                }
                Ok(())
            })?;
        }
        Ok(misplaced)
    }

    /// Whoever has since changed the signature or moved the part has also seen to its crashes.
    fn applies(&self, db: &Db, pile: &Pile) -> Result<bool> {
        let saved = buckets::find(db, self.bucket)?;
        let parts = parts::of_cohort(db, pile.part.cohort)?;
        Ok(saved.is_some_and(|row| row.settings.signature == self.signature.text())
            && parts.iter().any(|part| (part.id, part.bucket) == (pile.part.id, pile.part.bucket)))
    }

    fn transfer(&self, db: &Db, study: &Study, portion: Portion) -> Result {
        let mut mover = Mover::new(self.app, db, study);
        match (self.applies(db, portion.pile)?, portion.pile.part.bucket) {
            (false, _) => return Ok(()),
            (true, Some(_)) => mover.release(self.bucket, &[portion], Moves::default())?,
            (true, None) => mover.put(&[portion], self.bucket)?,
        }
        self.record(db, mover.merge_emptied()?)
    }

    /// Merges are part of the change that set the signature, and are undone with it.
    fn record(&self, db: &Db, merges: Journal) -> Result {
        let Some(words) = journal::merges_in_words(&merges) else { return Ok(()) };
        let (bug, merged) = (buckets::get(db, self.bucket)?.bug, journal::merged_bugs(&merges));
        let set_signature = |step: &Step| match step {
            Step::BucketEdited { id, before, after, .. } => {
                *id == self.bucket && before.signature != after.signature
            }
            _ => step.bucket() == Some(self.bucket),
        };
        match events::journals::<Journal>(db, &[bug], EventId::default())?
            .into_iter()
            .rfind(|it| it.1.iter().any(set_signature))
        {
            Some((event, steps)) => {
                events::extend(db, event, &steps.into_iter().chain(merges).collect::<Journal>(), &merged)
            }
            None => {
                let event = self.app.event(What::Merged, words).bugs(merged);
                event.telling(journal::audiences(db, &merges)?).record(db).map(drop)
            }
        }
    }
}
