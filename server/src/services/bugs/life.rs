//! A bug's life, summed up from what workers have shown of its paths.

use std::collections::{BTreeMap, BTreeSet};

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::lifecycle::{CheckResult, Life, VersionRange};
use crashyard_shared::api::tasks::Bisection;

use crate::error::Result;
use crate::ids::{BinaryId, BugId, ProductId};
use crate::store::bugs::notes;
use crate::store::builds::stored;
use crate::store::tasks::checks::CheckRecord;
use crate::store::tasks::facts::{self, PathFacts};
use crate::store::tasks::leases::PathKey;
use crate::store::{Db, crashes, fixes};

/// What workers have shown of a bug in one product.
pub struct Shown<'a> {
    db: &'a Db,
    bug: BugId,
    product: ProductId,
    pub paths: BTreeMap<PathKey, PathFacts>,
}

impl<'a> Shown<'a> {
    pub fn read(db: &'a Db, bug: BugId, product: ProductId) -> Result<Self> {
        Ok(Self { db, bug, product, paths: facts::of_bug(db, bug, product)? })
    }

    /// Oldest first.
    fn ranges(&self, pick: fn(&PathFacts) -> Option<&Bisection>) -> Result<Vec<VersionRange>> {
        let mut all = Vec::new();
        for found in self.paths.values().filter_map(pick) {
            let order = (stored::position(self.db, found.upper)?, -i64::from(found.distance.unwrap_or(0)));
            all.push((order, &found.range));
        }
        all.sort_by_key(|(order, range)| (*order, range.exact));
        Ok(all.into_iter().map(|(_, range)| range.clone()).collect())
    }

    /// That of its first path.
    pub fn introduced(&self) -> Result<Option<VersionRange>> {
        Ok(self.ranges(|facts| facts.introduced.as_ref())?.into_iter().next())
    }

    /// That of its last path, once the fix is proven.
    pub fn fixed(&self, check: Option<&CheckRecord>) -> Result<Option<VersionRange>> {
        let is_proven = check.is_some_and(|it| it.check.result == CheckResult::Proven);
        Ok(self.ranges(|facts| facts.fixed.as_ref())?.pop().filter(|_| is_proven))
    }

    /// That of the last fix that was proven, whether or not it holds, with the binary of the proof.
    pub fn last_proven(&self, check: Option<&CheckRecord>) -> Result<Option<(BinaryId, VersionRange)>> {
        let Some(record) = check else { return Ok(None) };
        Ok(self.fixed(check)?.map(|range| (record.binary, range)).or_else(|| record.former_fix.clone()))
    }

    /// That of the first path to come back, while the bug is regressed.
    pub fn returned(&self) -> Result<Option<VersionRange>> {
        let fixes = fixes::of_bug(self.db, self.bug)?;
        if !fixes.iter().any(|fix| fix.is_of(self.product) && fix.regressed_on.is_some()) {
            return Ok(None);
        }
        // Without a build that is clean of them, its testcases had never gone.
        Ok(self.ranges(|facts| facts.returned.as_ref().filter(|it| it.lower.is_some()))?.into_iter().next())
    }

    /// Whether the check is still of the bug as it is now, which may have gained or lost paths since.
    pub fn is_about_it(&self, record: &CheckRecord) -> Result<bool> {
        match record.check.result {
            CheckResult::Proven => {
                let clean = BTreeSet::from_iter(
                    self.paths.iter().filter_map(|(key, it)| it.clean_on.and(Some(key.0))),
                );
                Ok(facts::paths(self.db, self.bug, self.product)?.iter().all(|path| clean.contains(path)))
            }
            CheckResult::Bypassed => {
                let crash = crashes::rows(self.db, Scope::EVERYTHING, record.check.crash.as_slice())?.pop();
                let Some(other) = crash.and_then(|it| it.bug).filter(|it| *it != self.bug) else {
                    return Ok(true);
                };
                Ok(!notes::dismissed(self.db, self.bug)?.contains(&other))
            }
            _ => Ok(true),
        }
    }

    pub fn life(&self, check: Option<&CheckRecord>) -> Result<Option<Life>> {
        let reproductions = self.paths.values().filter_map(|facts| facts.reproduction.as_ref());
        let smallest =
            reproductions.min_by_key(|it| (it.left_as_found, it.minimized_bytes.unwrap_or(it.bytes)));
        let mut check = check.map(|it| it.check.clone());
        if let Some(check) = &mut check {
            // It may have been deleted.
            check.crash =
                crashes::rows(self.db, Scope::EVERYTHING, check.crash.as_slice())?.pop().map(|it| it.id);
        }
        let life = Life {
            rate: smallest.map(|it| it.rate),
            minimized: smallest.map(|it| (it.bytes, it.minimized_bytes.unwrap_or(it.bytes))),
            bisected: self.paths.values().any(|facts| facts.introduced.is_some()),
            returned: self.returned()?,
            check,
        };
        Ok((!self.paths.is_empty()).then_some(life))
    }
}
