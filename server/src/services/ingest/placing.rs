//! Finds a crash's variant, cohort and part, and adds those that are missing.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use crashyard_shared::cohort::Fingerprint;
use crashyard_shared::grouping::carry::{self, Known, Recognised, Sighting};
use crashyard_shared::grouping::{Evidence, PathKey};
use crashyard_shared::report::Report;

use super::prepare::Reading;
use crate::error::Result;
use crate::ids::{BucketId, BugId, CohortId, GroupId, VariantId};
use crate::services::App;
use crate::services::bugs::groups::REGROUP;
use crate::services::bugs::rules::READER_VERSION;
use crate::services::jobs::Kind;
use crate::store::bugs::variants::{self, Path, Statement};
use crate::store::bugs::{self, buckets};
use crate::store::builds::sources::{Source, SourceRow};
use crate::store::crashes::cohorts::{self, Cohort, NewCohort};
use crate::store::crashes::parts::{self, Part};
use crate::store::{Compact, Db};

/// Its subject is a variant, and the first and last build in which other crashes were taken for it.
pub const SORT_OUT: Kind = Kind { name: "sort-out", label: "Telling statements apart in path" };
/// A new build moves the lines of many variants, and one regrouping serves them all.
const AFTER_MOVE_SECONDS: i64 = 1;

pub(super) struct Crash<'a> {
    pub source: (&'a Source, SourceRow),
    pub created: i64,
    pub fingerprint: Fingerprint,
    /// `None` if it is unread.
    pub path: Option<&'a (PathKey, Evidence)>,
    pub claim: Claim,
    /// The bug that it is in already, and that it must not be taken from.
    pub home: Option<BugId>,
    /// Dear, and needed only for what is new.
    pub read: &'a dyn Fn() -> Cow<'a, (Report, Reading)>,
}

pub(super) enum Claim {
    /// The buckets whose signatures match.
    Of(Vec<BucketId>),
    Given(Option<BucketId>),
}

/// Remembers what it has read, so it must not outlive a write.
pub(super) struct Placer<'a> {
    app: &'a App,
    db: &'a Db,
    paths: HashMap<PathKey, Vec<Statement>>,
    cohorts: HashMap<Fingerprint, Vec<Cohort>>,
    parts: HashMap<CohortId, Vec<Part>>,
    /// Products, each with the seconds that its regrouping can wait.
    changed: BTreeMap<String, i64>,
}

impl Crash<'_> {
    fn build(&self) -> i64 {
        if self.source.1.has_version { self.source.1.build.0 } else { carry::UNNAMED_BUILD }
    }

    /// `parts` are those of its cohort.
    fn bucket(&self, db: &Db, parts: &[Part], variant: Option<VariantId>) -> Result<Option<BucketId>> {
        match &self.claim {
            Claim::Of(matching) => buckets::choose(db, matching, || Ok(parts.to_vec()), variant),
            Claim::Given(bucket) => Ok(*bucket),
        }
    }
}

fn distinct<T: Ord>(mut all: Vec<T>) -> Vec<T> {
    all.sort_unstable();
    all.dedup();
    all
}

impl<'a> Placer<'a> {
    pub fn new(app: &'a App, db: &'a Db) -> Self {
        let (paths, cohorts, parts, changed) = Default::default();
        Self { app, db, paths, cohorts, parts, changed }
    }

    /// Reads at once what placing these would read one by one.
    pub fn load(&mut self, fingerprints: Vec<Fingerprint>, paths: Vec<PathKey>) -> Result {
        let (fingerprints, paths) = (distinct(fingerprints), distinct(paths));
        for (fingerprint, found) in fingerprints.iter().zip(cohorts::with_parts(self.db, &fingerprints)?) {
            let cohorts = self.cohorts.entry(*fingerprint).or_default();
            for (cohort, part) in found {
                self.parts.entry(cohort.id).or_default().extend(part);
                cohorts.push(cohort);
            }
            cohorts.dedup_by_key(|cohort| cohort.id);
        }
        self.paths.extend(paths.iter().copied().zip(variants::statements_of_each(self.db, &paths)?));
        Ok(())
    }

    /// Also returns the group of the crash's variant.
    pub fn place(&mut self, crash: &Crash) -> Result<(Part, Option<GroupId>)> {
        if !self.cohorts.contains_key(&crash.fingerprint) {
            self.load(vec![crash.fingerprint], Vec::new())?;
        }
        let (variant, group) =
            crash.path.map(|(key, evidence)| self.variant(crash, key, evidence)).transpose()?.unzip();
        let known = self.cohorts[&crash.fingerprint]
            .iter()
            .find(|cohort| cohort.variant == variant)
            .map(|cohort| cohort.id);
        let cohort = known.map_or_else(|| self.add_cohort(crash, variant), Ok)?;
        let parts = self.parts.entry(cohort).or_default();
        let bucket = crash.bucket(self.db, parts, variant)?;
        let part = match parts.iter().find(|part| part.bucket == bucket) {
            Some(part) => *part,
            None => parts::add(self.db, cohort, bucket).inspect(|part| parts.push(*part))?,
        };
        Ok((part, group))
    }

    pub fn finish(self) -> Result {
        self.changed
            .iter()
            .try_for_each(|(product, delay)| REGROUP.request(self.app, self.db, product, *delay))
    }

    fn variant(&mut self, crash: &Crash, key: &PathKey, evidence: &Evidence) -> Result<(VariantId, GroupId)> {
        let mut statements = self.paths.remove(key).map_or_else(|| variants::statements(self.db, key), Ok)?;
        let at = match self.recognise(crash, evidence, &statements)? {
            Some((at, found)) => self.note(crash, evidence, &mut statements[at], &found).map(|()| at)?,
            None => {
                statements.push(self.add_variant(crash, key, evidence)?);
                statements.len() - 1
            }
        };
        let found = (statements[at].id, statements[at].group);
        self.paths.insert(*key, statements);
        Ok(found)
    }

    fn recognise(
        &self,
        crash: &Crash,
        evidence: &Evidence,
        statements: &[Statement],
    ) -> Result<Option<(usize, Recognised)>> {
        let allowed: Vec<usize> = (0..statements.len())
            .filter(|&at| crash.home.is_none_or(|bug| bug == statements[at].bug))
            .collect();
        let unheeded = |chosen: &[usize]| -> Vec<Known> {
            chosen
                .iter()
                .map(|&at| Known { sightings: &statements[at].sightings.0, decided: false })
                .collect()
        };
        // Ignored frames can give two variants one path and the same lines. Their fingerprints still differ.
        let (had, build) = (&self.cohorts[&crash.fingerprint], crash.build());
        let alike: Vec<usize> = allowed
            .iter()
            .copied()
            .filter(|&at| had.iter().any(|it| it.variant == Some(statements[at].id)))
            .collect();
        if alike.len() < allowed.len()
            && let Some(found) =
                carry::recognise(evidence, build, &unheeded(&alike)).filter(Recognised::is_sure)
        {
            return Ok(Some((alike[found.index], found)));
        }
        let mut known = unheeded(&allowed);
        let mut found = carry::recognise(evidence, build, &known);
        if found.is_none() {
            for (known, &at) in known.iter_mut().zip(&allowed) {
                known.decided = bugs::itself(self.db, statements[at].bug)?.touched;
            }
            found = carry::recognise(evidence, build, &known);
        }
        Ok(found.map(|found| (allowed[found.index], found)))
    }

    fn note(
        &mut self,
        crash: &Crash,
        evidence: &Evidence,
        statement: &mut Statement,
        found: &Recognised,
    ) -> Result {
        let (db, id, product, sightings) =
            (self.db, statement.id, crash.source.1.product, &mut statement.sightings.0);
        let builds: Vec<(i64, i64)> = sightings.iter().map(|sighting| sighting.builds).collect();
        let has_moved = found.note(sightings, evidence, crash.build());
        if !has_moved && sightings.iter().map(|sighting| sighting.builds).eq(builds) {
            return Ok(());
        }
        if carry::are_too_many(sightings) {
            carry::fold(sightings, &variants::births_beside(db, id, product, evidence)?);
        }
        variants::set_sightings(db, id, sightings, has_moved.then_some(evidence))?;
        for Sighting { builds: (first, last), .. } in &found.mistaken {
            SORT_OUT.request(self.app, db, &format!("{id} {first} {last}"), 0)?;
        }
        if has_moved {
            self.regroup(crash, AFTER_MOVE_SECONDS);
        }
        Ok(())
    }

    /// Its bug is that of a variant in the same place, else its bucket's, else one of its own until the next regrouping.
    fn add_variant(&mut self, crash: &Crash, key: &PathKey, evidence: &Evidence) -> Result<Statement> {
        let (db, product) = (self.db, crash.source.1.product);
        let claiming = crash.bucket(db, &[], None)?.map(|bucket| buckets::get(db, bucket)).transpose()?;
        let known = crash.home.or(variants::bug_at_place(db, product, evidence)?);
        let (bug, group) = match known.or(claiming.map(|bucket| bucket.bug)) {
            Some(bug) => (bug, bugs::group(db, bug)?),
            None => bugs::add(db, product, &(crash.read)().0.title, crash.created)
                .map(|bug| (bug, GroupId(bug.0)))?,
        };
        let sightings = vec![Sighting::first(evidence, crash.build())];
        let id = variants::add(db, product, bug, Path { key, evidence, sightings: &sightings })?;
        self.regroup(crash, 0);
        Ok(Statement { id, bug, group, sightings: Compact(sightings) })
    }

    fn add_cohort(&mut self, crash: &Crash, variant: Option<VariantId>) -> Result<CohortId> {
        let ((report, Reading { facts, short_signature, .. }), product) =
            (&*(crash.read)(), crash.source.1.product);
        let (fingerprint, reader_version) = (&crash.fingerprint, READER_VERSION);
        let id = cohorts::add(
            self.db,
            &NewCohort { fingerprint, product, variant, reader_version, short_signature, facts, report },
        )?;
        self.cohorts.entry(*fingerprint).or_default().push(Cohort { id, variant, product });
        Ok(id)
    }

    fn regroup(&mut self, crash: &Crash, within: i64) {
        let delay = self.changed.entry(crash.source.0.product.clone()).or_insert(within);
        *delay = within.min(*delay);
    }
}
