//! A bug's life, summed up from what workers have shown of its paths.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::lifecycle::{CheckResult, Life, VersionRange};
use crashyard_shared::api::tasks::Bisection;

use crate::error::Result;
use crate::ids::{BinaryId, BugId, ProductId};
use crate::store::builds::stored;
use crate::store::tasks::facts::{self, CheckRecord, PathFacts};
use crate::store::{Db, crashes, fixes};

/// What workers have shown of a bug in one product.
pub struct Shown<'a> {
    db: &'a Db,
    bug: BugId,
    product: ProductId,
    paths: Vec<PathFacts>,
    pub check: Option<CheckRecord>,
}

impl<'a> Shown<'a> {
    pub fn read(db: &'a Db, bug: BugId, product: ProductId) -> Result<Self> {
        let paths = facts::of_bug(db, bug, product)?.into_values().collect();
        Ok(Self { db, bug, product, paths, check: facts::check(db, bug, product)? })
    }

    /// Oldest first.
    fn ranges(&self, pick: fn(&PathFacts) -> Option<&Bisection>) -> Result<Vec<VersionRange>> {
        let mut all = Vec::new();
        for found in self.paths.iter().filter_map(pick) {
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
    pub fn fixed(&self) -> Result<Option<VersionRange>> {
        let is_proven = self.check.as_ref().is_some_and(|it| it.check.result == CheckResult::Proven);
        Ok(self.ranges(|facts| facts.fixed.as_ref())?.pop().filter(|_| is_proven))
    }

    /// That of the last fix that was proven, whether or not it holds, with the binary of the proof.
    pub fn last_proven(&self) -> Result<Option<(BinaryId, VersionRange)>> {
        let Some(record) = &self.check else { return Ok(None) };
        Ok(self.fixed()?.map(|range| (record.binary, range)).or_else(|| record.former_fix.clone()))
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

    pub fn life(&self) -> Result<Option<Life>> {
        let reproductions = self.paths.iter().filter_map(|facts| facts.reproduction.as_ref());
        let smallest =
            reproductions.min_by_key(|it| (it.left_as_found, it.minimized_bytes.unwrap_or(it.bytes)));
        let mut check = self.check.as_ref().map(|it| it.check.clone());
        if let Some(check) = &mut check {
            // It may have been deleted.
            check.crash =
                crashes::rows(self.db, Scope::EVERYTHING, check.crash.as_slice())?.pop().map(|it| it.id);
        }
        let life = Life {
            rate: smallest.map(|it| it.rate),
            minimized: smallest.map(|it| (it.bytes, it.minimized_bytes.unwrap_or(it.bytes))),
            bisected: self.paths.iter().any(|facts| facts.introduced.is_some()),
            returned: self.returned()?,
            check,
        };
        Ok((!self.paths.is_empty()).then_some(life))
    }
}

/// A check that failed on a testcase goes with that testcase, if that has just left for one of `parts`.
pub fn follow_parting(db: &Db, product: ProductId, from: BugId, parts: &[BugId]) -> Result {
    let Some(mut record) = facts::own_check(db, from, product)? else { return Ok(()) };
    let Some(crash) = crashes::rows(db, Scope::EVERYTHING, record.check.crash.as_slice())?.pop() else {
        return Ok(());
    };
    let Some(part) = crash.bug.filter(|bug| parts.contains(bug)) else { return Ok(()) };
    // The testcases that ran clean may all have stayed behind.
    if record.check.result == CheckResult::Bypassed {
        record.check.result = CheckResult::Crashes;
        record.check.text = format!("The testcase of crash {} shows the bug.", crash.id);
    }
    facts::remove_check(db, from, product)?;
    facts::set_check(db, part, product, &record)
}
