//! A bug's life, summed up from what workers have shown of its paths.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::lifecycle::{CheckResult, Life, VersionRange};
use crashyard_shared::api::tasks::Bisection;

use crate::error::Result;
use crate::ids::{BinaryId, BugId, ProductId};
use crate::store::builds::stored;
use crate::store::tasks::facts::{self, PathFacts};
use crate::store::{Db, crashes, fixes};

/// Oldest first.
fn ranges(
    db: &Db,
    bug: BugId,
    product: ProductId,
    pick: fn(PathFacts) -> Option<Bisection>,
) -> Result<Vec<VersionRange>> {
    let mut all = Vec::new();
    for found in facts::of_bug(db, bug, product)?.into_values().filter_map(pick) {
        all.push((
            (stored::position(db, found.upper)?, -i64::from(found.distance.unwrap_or(0))),
            found.range,
        ));
    }
    all.sort_by_key(|(order, range)| (*order, range.exact));
    Ok(all.into_iter().map(|(_, range)| range).collect())
}

/// That of its first path.
pub fn introduced(db: &Db, bug: BugId, product: ProductId) -> Result<Option<VersionRange>> {
    Ok(ranges(db, bug, product, |facts| facts.introduced)?.into_iter().next())
}

/// That of its last path, once the fix is proven.
pub fn fixed(db: &Db, bug: BugId, product: ProductId) -> Result<Option<VersionRange>> {
    let is_proven = facts::check(db, bug, product)?.is_some_and(|it| it.check.result == CheckResult::Proven);
    Ok(ranges(db, bug, product, |facts| facts.fixed)?.pop().filter(|_| is_proven))
}

/// That of the last fix that was proven, whether or not it holds, with the binary of the proof.
pub fn last_proven(db: &Db, bug: BugId, product: ProductId) -> Result<Option<(BinaryId, VersionRange)>> {
    let Some(record) = facts::check(db, bug, product)? else { return Ok(None) };
    Ok(fixed(db, bug, product)?.map(|range| (record.binary, range)).or(record.former_fix))
}

/// That of the first path to come back, while the bug is regressed.
pub fn returned(db: &Db, bug: BugId, product: ProductId) -> Result<Option<VersionRange>> {
    if !fixes::of_bug(db, bug)?.iter().any(|fix| fix.is_of(product) && fix.regressed_on.is_some()) {
        return Ok(None);
    }
    // Without a build that is clean of them, its testcases had never gone.
    Ok(ranges(db, bug, product, |facts| facts.returned.filter(|it| it.lower.is_some()))?.into_iter().next())
}

/// A check that failed on a testcase goes with that testcase.
pub fn follow_split(db: &Db, product: ProductId, from: BugId, bug: BugId) -> Result {
    let failed_on = facts::check(db, from, product)?.and_then(|it| it.check.crash);
    match crashes::rows(db, Scope::EVERYTHING, failed_on.as_slice())?.pop() {
        Some(crash) if crash.bug == Some(bug) => facts::give_check(db, product, from, bug),
        _ => Ok(()),
    }
}

pub fn of_bug(db: &Db, bug: BugId, product: ProductId) -> Result<Option<Life>> {
    let all = facts::of_bug(db, bug, product)?;
    let reproductions = || all.values().filter_map(|facts| facts.reproduction.as_ref());
    let smallest =
        reproductions().min_by_key(|it| (it.left_as_found, it.minimized_bytes.unwrap_or(it.bytes)));
    let mut check = facts::check(db, bug, product)?.map(|it| it.check);
    if let Some(check) = &mut check {
        // It may have been deleted.
        check.crash = crashes::rows(db, Scope::EVERYTHING, check.crash.as_slice())?.pop().map(|it| it.id);
    }
    let life = Life {
        rate: smallest.map(|it| it.rate),
        minimized: smallest.map(|it| (it.bytes, it.minimized_bytes.unwrap_or(it.bytes))),
        bisected: all.values().any(|facts| facts.introduced.is_some()),
        returned: returned(db, bug, product)?,
        check,
    };
    Ok((!all.is_empty()).then_some(life))
}
