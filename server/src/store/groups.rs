//! Groups, and the frames that grouping ignores.

use crashyard_shared::api::bugs::BugState;

use super::{Db, Json, bugs};
use crate::error::Result;

/// Adds a group with a bug of its own.
pub fn add(db: &Db, product: &str, title: &str, now: i64) -> Result<i64> {
    let bug = bugs::add(db, title, BugState::New, now)?;
    db.one(
        "INSERT INTO crash_groups (bug_id, product, title) VALUES (?1, ?2, ?3) RETURNING id",
        &[&bug, &product, &title],
    )
}

/// The group of a cohort whose evidence has this key.
pub fn by_key(db: &Db, product: &str, key: &str) -> Result<Option<i64>> {
    let sql = "SELECT group_id FROM cohorts WHERE product = ?1 AND group_key = ?2 ORDER BY id LIMIT 1";
    Ok(db.optional(sql, &[&product, &key])?.flatten())
}

/// The patterns of each product that has some.
pub fn ignored_frames(db: &Db) -> Result<Vec<(String, Vec<String>)>> {
    let lists = db.all("SELECT product, patterns FROM ignored_frames", &[])?;
    Ok(lists.into_iter().map(|(product, Json(patterns))| (product, patterns)).collect())
}
