//! What becomes of a crash that has been sent before: by its key, or as a fuzzer's finding with the same input.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::crashes::CrashRow;
use crashyard_shared::api::submit::Receipt;

use super::Submission;
use super::prepare::Prepared;
use crate::error::{Error, Result};
use crate::ids::{BugId, CrashId};
use crate::store::Db;
use crate::store::bugs::variants;
use crate::store::crashes::{self, rates};
use crate::store::ingest::submission_keys::Keys;

pub(super) struct Repeat {
    pub keys: Vec<String>,
    /// The earlier crash, if the new one adds nothing to it.
    pub duplicate_of: Option<Receipt>,
    /// Earlier ones that did not reproduce, where the new one shows more.
    outdone: Vec<CrashRow>,
}

impl Repeat {
    pub fn find(db: &Db, known: &Keys, crash: &Prepared) -> Result<Self> {
        let (submission, path) = (&crash.submission, crash.sorting.path.as_ref().map(|(key, _)| key));
        let Submission { source, replays, .. } = submission;
        let reproduces = replays.map_or(submission.body.annex.reproduced == Some(true), |rate| rate.hits > 0);
        // It may be an old file, sent again by a machine that has forgotten it and cannot say what ran.
        let ran_nothing =
            source.binary.as_ref().is_none_or(|it| it.modified.is_none()) && source.version.is_empty();
        let may_be_old = !reproduces && (ran_nothing || path.is_none());
        let is_old_news = |earlier: Option<&CrashRow>| match path.filter(|_| may_be_old) {
            Some(path) => Ok(variants::statements(db, path)?
                .iter()
                .any(|it| earlier.is_some_and(|row| row.bug == Some(it.bug)))),
            None => Ok::<_, Error>(may_be_old),
        };
        let mut repeat = Self { keys: Vec::new(), duplicate_of: None, outdone: Vec::new() };
        for (key, is_own_key) in keys(crash) {
            let earlier = known.crash(&key);
            repeat.keys.push(key);
            let Some(id) = earlier else { continue };
            // The crash may have been deleted since.
            let row = crashes::rows(db, Scope::EVERYTHING, &[id])?.pop();
            let shows_more = |row: &CrashRow| {
                row.product == source.product && (reproduces || path.is_some() && row.bug.is_none())
            };
            if row.as_ref().is_some_and(shows_more) && rates::is_unreproduced(db, id)? {
                repeat.outdone.extend(row);
            } else if repeat.duplicate_of.is_none() && (is_own_key || is_old_news(row.as_ref())?) {
                let (bug, bucket, group) =
                    row.map(|row| (row.bug, row.bucket, row.group)).unwrap_or_default();
                repeat.duplicate_of = Some(Receipt { id, bug, bucket, group, duplicate: true });
            }
        }
        Ok(repeat)
    }

    /// The crashes that the new one, which is of `bug`, replaces. A report of another bug stays.
    pub fn replaced(&self, bug: Option<BugId>) -> impl Iterator<Item = CrashId> {
        self.outdone.iter().filter(move |row| row.bug.is_none() || row.bug == bug).map(|row| row.id)
    }
}

/// Each with whether the client sent it. The other is of the input, and only for what a collector has replayed; its
/// line break keeps it apart.
pub(super) fn keys(Prepared { submission, testcase, .. }: &Prepared) -> impl Iterator<Item = (String, bool)> {
    let replayed = testcase.as_ref().filter(|_| submission.body.annex.reproduced.is_some());
    let of_input = replayed.map(|input| (format!("{}\n{}", submission.source.product, input.name()), false));
    submission.key.clone().map(|key| (key, true)).into_iter().chain(of_input)
}
