//! The rows of a batch. Crashes of known kinds cost a fixed number of statements, however many they are.

use std::collections::HashSet;

use crashyard_shared::api::submit::{Rate, Receipt};

use super::hooks;
use super::placing::{Claim, Crash, Placer};
use super::prepare::Prepared;
use super::repeats::{self, Repeat};
use crate::error::Result;
use crate::ids::{CrashId, TestcaseId};
use crate::services::App;
use crate::services::bugs::rules::Rules;
use crate::services::fixes::regression::Arrival;
use crate::store::builds::batch_sources::{BatchSources, RecentSources};
use crate::store::builds::sources::SourceRow;
use crate::store::crashes::counts::Counts;
use crate::store::crashes::parts::Part;
use crate::store::crashes::{self, NewRow, bodies, copies, rates, retention, testcases};
use crate::store::events::{self, What};
use crate::store::ingest::submission_keys::Keys;
use crate::store::{Db, bugs};

pub(super) struct Batch<'a> {
    app: &'a App,
    db: &'a Db,
    rules: &'a Rules,
    keys: Keys,
    sources: BatchSources<'a>,
    placer: Placer<'a>,
    placed: Vec<Placed<'a>>,
    keys_of_placed: HashSet<String>,
    counts: Counts,
    arrivals: Vec<Arrival<'a>>,
    replaced: Vec<CrashId>,
    receipts: Vec<Receipt>,
}

/// A crash that has its part, and no row yet.
struct Placed<'a> {
    crash: &'a Prepared,
    source: SourceRow,
    part: Part,
    repeat: Repeat,
    /// The place of its receipt, which lacks the id.
    receipt: usize,
}

impl<'a> Batch<'a> {
    pub fn load(app: &'a App, db: &'a Db, rules: &'a Rules, crashes: &[&'a Prepared]) -> Result<Self> {
        let mut placer = Placer::new(app, db);
        placer.load(
            crashes.iter().map(|crash| crash.fingerprint).collect(),
            crashes.iter().filter_map(|crash| Some(crash.sorting.path.as_ref()?.0)).collect(),
        )?;
        let (placed, keys_of_placed, counts, arrivals, replaced, receipts) = Default::default();
        Ok(Self {
            app,
            db,
            rules,
            keys: Keys::load(db, crashes.iter().flat_map(|crash| repeats::keys(crash)).map(|(key, _)| key))?,
            sources: BatchSources::load(
                db,
                &app.own::<RecentSources>(),
                crashes.iter().map(|crash| &crash.submission.source),
            )?,
            placer,
            placed,
            keys_of_placed,
            counts,
            arrivals,
            replaced,
            receipts,
        })
    }

    pub fn add(&mut self, crash: &'a Prepared) -> Result {
        let (submission, sorting, rules) = (&crash.submission, &crash.sorting, self.rules);
        // A repeat is judged by the rows of what it repeats.
        if repeats::keys(crash).any(|(key, _)| self.keys_of_placed.contains(&key)) {
            self.insert_placed()?;
        }
        let repeat = Repeat::find(self.db, &self.keys, crash)?;
        if let Some(receipt) = repeat.duplicate_of {
            self.receipts.push(receipt);
            return Ok(());
        }
        let source = self.sources.find_or_add(self.db, &submission.source, crash.created)?;
        let (part, group) = self.placer.place(&Crash {
            source: (&submission.source, source),
            created: crash.created,
            fingerprint: crash.fingerprint,
            path: sorting.path.as_ref(),
            claim: submission
                .imported
                .map_or_else(|| Claim::Of(sorting.matching.clone()), |it| Claim::Given(it.bucket)),
            home: None,
            read: &|| crash.read(rules),
        })?;
        self.keys_of_placed.extend(repeat.keys.iter().cloned());
        self.placed.push(Placed { crash, source, part, repeat, receipt: self.receipts.len() });
        let (id, group) = (CrashId::default(), group.filter(|_| part.bucket.is_none()));
        self.receipts.push(Receipt { id, bug: part.bug, bucket: part.bucket, group, duplicate: false });
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Receipt>> {
        self.insert_placed()?;
        self.counts.save(self.db)?;
        if !self.replaced.is_empty() {
            let replaced = retention::unnamed(self.db, &self.replaced)?;
            crashes::delete(self.db, &replaced, Counts::remove)?;
        }
        hooks::crashes_arrived(self.app, self.db, &self.arrivals)?;
        self.placer.finish()?;
        Ok(self.receipts)
    }

    fn insert_placed(&mut self) -> Result {
        let (db, placed) = (self.db, std::mem::take(&mut self.placed));
        self.keys_of_placed.clear();
        let testcases = self.insert_testcases(&placed)?;
        let rows: Vec<NewRow> = placed.iter().zip(testcases).map(|(it, testcase)| it.row(testcase)).collect();
        let (ids, hits): (Vec<_>, Vec<_>) = crashes::add(db, &rows)?.into_iter().unzip();
        for (hit, Placed { crash, source, part, .. }) in hits.iter().zip(&placed) {
            self.counts.add(hit);
            self.counts.know_source(source.id, source.product, &crash.submission.source.tool);
            if part.count > 0 {
                self.counts.know_counted_part(part.id, part.bug);
            }
        }

        let stored = || ids.iter().copied().zip(&placed);
        bodies::add(db, stored().map(|(id, it)| (id, &it.crash.packed)))?;
        let repeating = placed.iter().filter(|it| it.part.count > 0);
        bodies::offer_as_bases(db, repeating.map(|it| (it.part.cohort, &it.crash.packed)))?;
        rates::add(db, stored().filter_map(|(id, it)| Some((id, it.unsure_rate()?))))?;
        copies::add(db, stored().filter_map(|(id, it)| Some((id, it.crash.submission.copy_of?))))?;
        self.keys.add(db, stored().flat_map(|(id, it)| it.repeat.keys.iter().map(move |key| (key, id))))?;
        for (id, it) in stored() {
            self.receipts[it.receipt].id = id;
            self.replaced.extend(it.repeat.replaced(it.part.bug));
        }
        // What is imported is no news.
        self.announce(stored().filter(|(_, it)| it.crash.submission.imported.is_none()))
    }

    /// Returns each crash's.
    fn insert_testcases(&self, placed: &[Placed]) -> Result<Vec<Option<TestcaseId>>> {
        let sent = placed.iter().filter_map(|Placed { crash, .. }| {
            Some((crash.testcase.as_ref()?, crash.submission.testcase.as_ref()?.content.as_slice()))
        });
        let mut ids = testcases::add(self.db, &self.app.store.blobs, &Vec::from_iter(sent))?.into_iter();
        Ok(placed.iter().map(|it| it.crash.testcase.as_ref().and_then(|_| ids.next())).collect())
    }

    fn announce<'p>(&mut self, stored: impl Iterator<Item = (CrashId, &'p Placed<'a>)>) -> Result
    where
        'a: 'p,
    {
        let mut asked = HashSet::new();
        for (id, &Placed { crash, source: row, part, .. }) in stored {
            let (source, is_new_kind) = (&crash.submission.source, part.count == 0);
            if let Some(bug) = part.bug.filter(|bug| is_new_kind && asked.insert(*bug))
                && bugs::mark_appeared(self.db, bug, id)?
            {
                let summary = format!("saw the first crash, in {}", source.product);
                let of = events::Source::of_tool(&source.product, &source.tool);
                self.app.event(What::Appeared(id), summary).bug(bug).only_of([of]).record(self.db)?;
            }
            self.arrivals.push(Arrival { at: crash.created, source, row, bug: part.bug, is_new_kind });
        }
        Ok(())
    }
}

impl Placed<'_> {
    fn row(&self, testcase: Option<TestcaseId>) -> NewRow<'_> {
        let Prepared { submission, created, address, .. } = self.crash;
        NewRow {
            id: submission.imported.and_then(|imported| imported.id),
            created: *created,
            part: self.part.id,
            source: self.source.id,
            client: &submission.client,
            address,
            testcase: testcase.zip(submission.testcase.as_ref().map(|sent| &sent.info)),
        }
    }

    /// A sequence of inputs has a rate, and is not reproduced by its last input alone.
    fn unsure_rate(&self) -> Option<Rate> {
        let submission = &self.crash.submission;
        submission
            .replays
            .filter(|rate| rate.hits != rate.runs || submission.body.annex.reproduced != Some(true))
    }
}
