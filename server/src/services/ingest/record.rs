//! Writes a batch of crashes in one transaction.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::submit::Receipt;
use crashyard_shared::grouping::Evidence;

use super::prepare::{Prepared, READER_VERSION};
use crate::error::Result;
use crate::services::App;
use crate::services::hooks::{self, Arrival};
use crate::services::rules::Rules;
use crate::store::cohorts::{self, Cohort, NewCohort};
use crate::store::counts::Counts;
use crate::store::parts::{self, Part};
use crate::store::sources::{self, Source};
use crate::store::testcases::Staged;
use crate::store::{Db, bodies, bugs, crashes, groups};

/// Returns receipts in the order of `crashes`.
pub(super) fn record(app: &App, crashes: &[&Prepared]) -> Result<Vec<Receipt>> {
    let (receipts, unused) = app.store.write(|db| {
        let rules = app.rules.current(db)?;
        let mut batch = Batch::new(app, db, &rules);
        let receipts = crashes.iter().map(|crash| batch.add(crash)).collect::<Result<_>>()?;
        batch.counts.save(db)?;
        hooks::crashes_arrived(app, db, &batch.arrivals)?;
        Ok((receipts, batch.unused_testcases))
    })?;
    unused.iter().for_each(|staged| staged.discard(&app.store.blobs));
    Ok(receipts)
}

struct Batch<'a, 'c> {
    app: &'a App,
    db: &'a Db,
    rules: &'a Rules,
    sources: HashMap<&'c Source, i64>,
    cohorts: HashMap<&'c [u8], (Cohort, Vec<Part>)>,
    counts: Counts,
    arrivals: Vec<Arrival<'c>>,
    unused_testcases: Vec<&'c Staged>,
}

impl<'a, 'c> Batch<'a, 'c> {
    fn new(app: &'a App, db: &'a Db, rules: &'a Rules) -> Self {
        let (sources, cohorts, counts, arrivals, unused_testcases) = Default::default();
        Self { app, db, rules, sources, cohorts, counts, arrivals, unused_testcases }
    }

    fn add(&mut self, crash: &'c Prepared) -> Result<Receipt> {
        let (db, submission) = (self.db, &crash.submission);
        if let Some(receipt) = self.earlier_receipt(crash)? {
            self.unused_testcases.extend(&crash.testcase);
            return Ok(receipt);
        }
        let (part, group, new_cohort) = self.place(crash)?;
        let source = match self.sources.entry(&submission.source) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(sources::find_or_add(db, &submission.source, crash.created)?),
        };
        let mut testcase = None;
        if let Some((staged, sent)) = crash.testcase.as_ref().zip(submission.testcase.as_ref()) {
            let (id, used) = staged.add(db, &self.app.store.blobs, &sent.content)?;
            self.unused_testcases.extend((!used).then_some(staged));
            testcase = Some((id, &sent.info));
        }
        let row = crashes::NewRow {
            id: submission.imported.map(|imported| imported.id),
            created: crash.created,
            part: part.id,
            source,
            client: &submission.client,
            address: &crash.reading.address,
            testcase,
        };
        let (id, hit) = crashes::add(db, &row)?;
        bodies::add(db, id, &crash.packed)?;
        submission.key.iter().try_for_each(|key| crashes::add_submission_key(db, key, id))?;
        self.counts.add(&hit);
        // What is imported is no news.
        if submission.imported.is_none() {
            if let Some(bug) = part.bug.filter(|_| part.count == 0)
                && bugs::mark_appeared(db, bug, id)?
            {
                let summary = format!("saw the first crash, in {}", submission.source.product);
                self.app.event("bug.appeared", summary).bug(bug).data(&id).record(db)?;
            }
            let source = &submission.source;
            self.arrivals.push(Arrival {
                crash: Some(id),
                at: crash.created,
                source,
                bug: part.bug,
                new_cohort,
            });
        }
        let group = group.filter(|_| part.bucket.is_none());
        Ok(Receipt { id, bug: part.bug, bucket: part.bucket, group, duplicate: false })
    }

    fn earlier_receipt(&self, crash: &Prepared) -> Result<Option<Receipt>> {
        let Some(key) = &crash.submission.key else { return Ok(None) };
        let Some(id) = crashes::by_submission_key(self.db, key)? else { return Ok(None) };
        // The crash may have been deleted since.
        let row = crashes::rows(self.db, Scope::EVERYTHING, &[id])?.pop();
        let (bug, bucket, group) = row.map(|row| (row.bug, row.bucket, row.group)).unwrap_or_default();
        Ok(Some(Receipt { id, bug, bucket, group, duplicate: true }))
    }

    /// Returns the crash's part, its cohort's group, and whether the cohort is new.
    fn place(&mut self, crash: &'c Prepared) -> Result<(Part, Option<i64>, bool)> {
        let (db, mut new_cohort) = (self.db, false);
        let (cohort, parts) = match self.cohorts.entry(&crash.reading.cohort_key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let found = cohorts::by_key(db, unknown.key())?;
                new_cohort = found.is_none();
                let cohort = found.map_or_else(|| add_cohort(db, self.rules, crash), Ok)?;
                let parts = parts::of_cohort(db, cohort.id)?;
                unknown.insert((cohort, parts))
            }
        };
        let bucket = match crash.submission.imported {
            Some(imported) => imported.bucket,
            None => {
                // Where signatures overlap, a crash goes where those like it are.
                let matching = crash.matching_buckets(self.rules);
                let held = |bucket: &&i64| parts.iter().any(|part| part.bucket == Some(**bucket));
                matching.iter().find(held).or(matching.first()).copied()
            }
        };
        if let Some(part) = parts.iter().find(|part| part.bucket == bucket) {
            return Ok((*part, cohort.group, new_cohort));
        }
        let part = parts::find_or_add(db, cohort.id, bucket)?;
        parts.push(part);
        Ok((part, cohort.group, new_cohort))
    }
}

/// It joins the group of a cohort with the same key, else one of its own until the next regrouping.
fn add_cohort(db: &Db, rules: &Rules, crash: &Prepared) -> Result<Cohort> {
    let Prepared { report, reading, .. } = crash;
    let product = &crash.submission.source.product;
    let evidence = Evidence::of(report, rules.ignored_frames(product));
    let group = evidence.as_ref().map(|evidence| {
        let known = groups::by_key(db, product, &evidence.key())?;
        known.map_or_else(|| groups::add(db, product, &report.title, crash.created), Ok)
    });
    let cohort = NewCohort {
        key: &reading.cohort_key,
        product,
        group: group.transpose()?,
        evidence: evidence.as_ref(),
        reader_version: READER_VERSION,
        short_signature: &reading.short_signature,
        facts: &reading.facts,
        report,
    };
    Ok(Cohort { id: cohorts::add(db, &cohort)?, group: cohort.group })
}
