//! What signatures say of cohorts and of crashes. One signature can take seconds, so a change is studied on a
//! snapshot first, and its write only looks the verdicts up.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::{Duration, Instant};

use crashyard_shared::api::account::Scope;
use crashyard_shared::signature::{Signature, Verdict};

use super::Pile;
use crate::error::Result;
use crate::ids::{CohortId, CrashId};
use crate::services::App;
use crate::services::crashes::loaded::Loaded;
use crate::store::Db;

/// After so much matching, a request leaves the other crashes to a job.
const MAX_MATCHING_TIME: Duration = Duration::from_secs(5);

/// Neither a cohort's facts nor a crash's logs ever change, so no entry goes stale.
#[derive(Default)]
pub struct Verdicts {
    by_signature: RefCell<HashMap<String, Known>>,
    matching_time: Cell<Duration>,
    is_closed: Cell<bool>,
}

#[derive(Default)]
struct Known {
    cohorts: HashMap<CohortId, Verdict>,
    crashes: HashMap<CrashId, bool>,
}

impl Verdicts {
    /// From now on no crash is read.
    pub(super) fn close(&self) {
        self.is_closed.set(true);
    }

    pub(super) fn may_read(&self) -> bool {
        !self.is_closed.get() && self.matching_time.get() < MAX_MATCHING_TIME
    }

    /// Also judges once closed, for a cohort that is newer than the study: that takes only its few key lines.
    pub(super) fn of_pile(&self, signature: &Signature, pile: &Pile) -> Verdict {
        self.with(signature, |known| {
            *known.cohorts.entry(pile.part.cohort).or_insert_with(|| signature.judge(&pile.facts))
        })
    }

    /// Whether any of the signatures matches, if that is known.
    pub(super) fn of_crash(&self, signatures: &[&Signature], crash: CrashId) -> Option<bool> {
        let each = signatures.iter().map(|it| self.with(it, |known| known.crashes.get(&crash).copied()));
        each.reduce(|one, other| if one == Some(false) { other } else { one }).unwrap_or(Some(false))
    }

    /// Says whether any of the signatures matches, and how many bytes were read.
    pub(super) fn read(
        &self,
        app: &App,
        db: &Db,
        signatures: &[&Signature],
        id: CrashId,
    ) -> Result<(bool, usize)> {
        let crash = Loaded::read(app, db, Scope::EVERYTHING, id)?;
        let (body, testcase) = (&crash.body, crash.testcase.as_ref().map_or(0, Vec::len));
        let (subject, start) = (crash.subject(), Instant::now());
        let matches = signatures.iter().any(|signature| {
            self.with(signature, |known| {
                *known.crashes.entry(id).or_insert_with(|| signature.matches(&subject))
            })
        });
        self.matching_time.update(|spent| spent + start.elapsed());
        Ok((matches, body.stdout.len() + body.stderr.len() + body.crashdata.len() + testcase))
    }

    fn with<T>(&self, signature: &Signature, work: impl FnOnce(&mut Known) -> T) -> T {
        let mut all = self.by_signature.borrow_mut();
        match all.get_mut(signature.text()) {
            Some(known) => work(known),
            None => work(all.entry(signature.text().into()).or_default()),
        }
    }
}
