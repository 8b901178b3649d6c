//! Format 6: a bug owns variants and buckets. Before, it was made of groups of cohorts, or of buckets.
//!
//! This knows both formats, and so uses none of the store's queries, which will move on.

pub mod comments;
mod fixes;
pub mod fuzzers;
mod history;
mod old;
mod orphans;
mod variants;

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::error::Result;
use crate::store::db::driver::Driver;
use crate::store::db::sql::Db;
use old::Old;

pub fn convert(driver: &dyn Driver, db: &Db) -> Result {
    let mut old = Old::read(db)?;
    // The logs of stored crashes name the cohorts that they were compressed against.
    driver.skip_ids(db, "cohorts", db.one("SELECT COALESCE(MAX(id), 0) FROM old_cohorts", &[])?)?;
    driver.skip_ids(db, "binaries", db.one("SELECT COALESCE(MAX(id), 0) FROM binaries", &[])?)?;
    let made = variants::make(db, &old)?;
    fixes::convert(db)?;
    history::convert(db, &old, &made)?;
    orphans::bring_back(db, &mut old)?;
    let groups = number_groups(driver, db, &old)?;
    history::say_bugs(db, &groups)?;
    history::keep_filed_testcases(db, &old)
}

/// Links in trackers name groups, so each keeps its number. Returns the bug that has it.
fn number_groups(driver: &dyn Driver, db: &Db, old: &Old) -> Result<HashMap<i64, i64>> {
    let (mut numbers, mut groups) = (BTreeMap::new(), Vec::from_iter(old.groups.values()));
    groups.sort_by_key(|group| (group.merged_into.is_some(), old.survivor(group.bug) != group.bug, group.id));
    for group in groups {
        let survivor = old.survivor(group.bug);
        let bug = match [survivor, group.bug].into_iter().find(|bug| !numbers.contains_key(bug)) {
            Some(bug) => bug,
            None => db.one(
                "INSERT INTO bugs (title, state, created, merged_into) SELECT title, 'new', created, id FROM bugs WHERE id = ?1 RETURNING id",
                &[&survivor],
            )?,
        };
        numbers.insert(bug, group.id);
    }
    let bugs = numbers.iter().map(|(bug, group)| (*group, *bug)).collect();
    let lacking = db
        .all::<i64>("SELECT id FROM bugs ORDER BY id", &[])?
        .into_iter()
        .filter(|bug| !numbers.contains_key(bug));
    let (spare, free): (Vec<i64>, Vec<i64>) = lacking.partition(|bug| old.groups.contains_key(bug));
    numbers.extend(free.into_iter().map(|bug| (bug, bug)));
    let taken: HashSet<i64> = numbers.values().copied().collect();
    numbers.extend(spare.into_iter().zip((1..).filter(|number| !taken.contains(number))));
    for (bug, group) in numbers.iter().filter(|(bug, group)| bug != group) {
        db.run("UPDATE bugs SET group_id = ?2 WHERE id = ?1", &[bug, group])?;
    }
    driver.skip_ids(db, "bugs", numbers.into_values().max().unwrap_or(0)).map(|()| bugs)
}
