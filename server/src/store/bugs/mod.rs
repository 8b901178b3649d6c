//! A bug's own row.

pub mod bucket_list;
pub mod buckets;
pub mod bug_list;
pub mod bug_rows;
pub mod ignored_frames;
pub mod notes;
pub mod overview;
mod ranking;
pub mod spread;
pub mod triage;
pub mod variants;

use std::collections::{BTreeSet, HashMap};

use crashyard_shared::api::bugs::BugState;

use super::Db;
use super::db::sql::{Rows, from_row, stored_by_name};
use crate::error::{Error, Result};
use crate::ids::{BugId, CrashId, GroupId, ProductId};

stored_by_name!(BugState);

/// A person has decided something about the bug `b`, so grouping leaves it as it is.
const TOUCHED: &str = "(b.state <> 'new'
    OR EXISTS (SELECT 1 FROM event_bugs x WHERE x.bug_id = b.id AND x.decides = 1)
    OR EXISTS (SELECT 1 FROM buckets x WHERE x.bug_id = b.id)
    OR EXISTS (SELECT 1 FROM tickets x WHERE x.bug_id = b.id))";

#[derive(Clone)]
pub struct Bug {
    pub id: BugId,
    pub group: GroupId,
    /// That of its first variant; 0 until it has one.
    pub product: ProductId,
    pub title: String,
    pub state: BugState,
    pub assignee: Option<String>,
    pub count: i64,
    pub merged_into: Option<BugId>,
    pub touched: bool,
}
from_row!(Bug { id, group, product, title, state, assignee, count, merged_into, touched });

fn select(test: &str) -> String {
    format!(
        "SELECT b.id, COALESCE(b.group_id, b.id), b.product_id, b.title, b.state, b.assignee, b.count, b.merged_into,
             {TOUCHED} FROM bugs b WHERE {test}"
    )
}

pub fn add(db: &Db, product: ProductId, title: &str, now: i64) -> Result<BugId> {
    let sql = "INSERT INTO bugs (product_id, title, state, created) VALUES (?1, ?2, ?3, ?4) RETURNING id";
    db.one(sql, &[&product, &title, &BugState::New, &now])
}

/// A bug that was merged answers as the one it went into.
pub fn get(db: &Db, mut id: BugId) -> Result<Bug> {
    loop {
        let bug = itself(db, id)?;
        match bug.merged_into {
            Some(into) => id = into,
            None => return Ok(bug),
        }
    }
}

/// Also if it was merged.
pub fn itself(db: &Db, id: BugId) -> Result<Bug> {
    db.optional(&select("b.id = ?1"), &[&id])?.ok_or_else(|| Error::missing("bug", id))
}

/// As [`itself`] for each.
pub fn themselves(db: &Db, ids: &[BugId]) -> Result<Vec<Bug>> {
    let found = db.optional_for(&select("b.id = ?1"), Rows::of(ids))?;
    found.into_iter().zip(ids).map(|(bug, id)| bug.ok_or_else(|| Error::missing("bug", id))).collect()
}

/// As [`get`] for each.
pub fn get_each(db: &Db, ids: &[BugId]) -> Result<Vec<Bug>> {
    let mut all = themselves(db, ids)?;
    loop {
        let heirs = Vec::from_iter(BTreeSet::from_iter(all.iter().filter_map(|bug| bug.merged_into)));
        if heirs.is_empty() {
            return Ok(all);
        }
        let heirs: HashMap<BugId, Bug> = themselves(db, &heirs)?.into_iter().map(|it| (it.id, it)).collect();
        for bug in &mut all {
            if let Some(into) = bug.merged_into {
                *bug = heirs[&into].clone();
            }
        }
    }
}

/// Follows merges.
pub fn of_group(db: &Db, group: GroupId) -> Result<Bug> {
    get(db, ids_of_groups(db, &[group])?[0])
}

/// Does not follow merges.
pub fn ids_of_groups(db: &Db, groups: &[GroupId]) -> Result<Vec<BugId>> {
    let sql = "SELECT id FROM bugs WHERE group_id = ?1 OR id = ?1 AND group_id IS NULL";
    let found = db.optional_for(sql, Rows::of(groups))?.into_iter().zip(groups);
    found.map(|(id, group)| id.ok_or_else(|| Error::missing("group", group))).collect()
}

pub fn group(db: &Db, id: BugId) -> Result<GroupId> {
    db.one("SELECT COALESCE(group_id, id) FROM bugs WHERE id = ?1", &[&id])
}

/// Those that own a variant of the product.
pub fn of_product(db: &Db, product: ProductId) -> Result<Vec<Bug>> {
    db.all(&select("b.id IN (SELECT bug_id FROM variants WHERE product_id = ?1)"), &[&product])
}

pub fn set_title(db: &Db, id: BugId, title: &str) -> Result {
    db.run("UPDATE bugs SET title = ?2 WHERE id = ?1", &[&id, &title])
}

/// A state, and the open state that a closed bug last had.
pub type State = (BugState, Option<BugState>);

pub fn set_state(db: &Db, id: BugId, state: BugState, reopens_as: Option<BugState>) -> Result {
    set_states(db, [(id, (state, reopens_as))])
}

/// Each bug at most once.
pub fn set_states(db: &Db, all: impl IntoIterator<Item = (BugId, State)>) -> Result {
    let mut rows = Rows::default();
    all.into_iter().for_each(|(id, (state, reopens_as))| rows.push(&[&id, &state, &reopens_as]));
    db.run_for("UPDATE bugs SET state = ?2, reopens_as = ?3 WHERE id = ?1", rows)
}

const STATE: &str = "SELECT state, reopens_as FROM bugs WHERE id = ?1";

pub fn created(db: &Db, id: BugId) -> Result<i64> {
    db.one("SELECT created FROM bugs WHERE id = ?1", &[&id])
}

pub fn state(db: &Db, id: BugId) -> Result<State> {
    db.one(STATE, &[&id])
}

pub fn states(db: &Db, ids: &[BugId]) -> Result<Vec<State>> {
    let found = db.optional_for(STATE, Rows::of(ids))?;
    found.into_iter().zip(ids).map(|(state, id)| state.ok_or_else(|| Error::missing("bug", id))).collect()
}

/// `None` takes a merge back.
pub fn set_merged_into(db: &Db, ids: &[BugId], into: Option<BugId>) -> Result {
    let mut rows = Rows::default();
    ids.iter().for_each(|id| rows.push(&[id, &into]));
    db.run_for("UPDATE bugs SET merged_into = ?2 WHERE id = ?1", rows)
}

/// The bug and all that were merged into it.
pub fn with_merged(db: &Db, id: BugId) -> Result<Vec<BugId>> {
    db.all(
        "WITH RECURSIVE family (id) AS (
             SELECT id FROM bugs WHERE id = ?1 UNION SELECT b.id FROM bugs b JOIN family f ON b.merged_into = f.id)
         SELECT id FROM family",
        &[&id],
    )
}

/// Says whether `crash` is the first that the bug ever had. To call before the crash is counted.
pub fn mark_appeared(db: &Db, id: BugId, crash: CrashId) -> Result<bool> {
    let sql = "UPDATE bugs SET appeared_with = ?2 WHERE id = ?1 AND appeared_with IS NULL AND count = 0";
    Ok(db.execute(sql, &[&id, &crash])? > 0)
}

pub fn set_appeared(db: &Db, id: BugId, crash: CrashId) -> Result {
    db.run("UPDATE bugs SET appeared_with = ?2 WHERE id = ?1", &[&id, &crash])
}

/// Of the bug's best testcase.
pub fn best_rank(db: &Db, id: BugId) -> Result<Option<i64>> {
    db.one(
        "SELECT MIN(t.best_rank) FROM parts p JOIN tallies t ON t.part_id = p.id WHERE p.bug_id = ?1",
        &[&id],
    )
}

/// It is nothing but its buckets: it has had no crash, and nothing else was decided about it.
pub fn is_blank(db: &Db, id: BugId) -> Result<bool> {
    db.exists(
        "SELECT 1 FROM bugs b WHERE b.id = ?1 AND b.count = 0 AND b.product_id = 0 AND b.state = 'confirmed'
         AND NOT EXISTS (SELECT 1 FROM tickets t WHERE t.bug_id = b.id)
         AND NOT EXISTS (SELECT 1 FROM event_bugs x JOIN events e ON e.id = x.event_id
                         WHERE x.bug_id = b.id AND x.decides = 1 AND e.kind NOT LIKE 'bucket.%')",
        &[&id],
    )
}
