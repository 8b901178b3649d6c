//! Durable jobs, claimed with a lease.

use super::Db;
use super::db::sql::from_row;
use crate::error::Result;
use crate::ids::JobId;

#[derive(Clone)]
pub struct JobRow {
    pub id: JobId,
    pub kind: String,
    pub subject: String,
    pub due: i64,
    pub lease_until: Option<i64>,
    pub done: i64,
    pub total: i64,
    pub failures: i64,
    pub error: Option<String>,
}
from_row!(JobRow { id, kind, subject, due, lease_until, done, total, failures, error });

const COLUMNS: &str = "id, kind, subject, due, lease_until, done, total, failures, error";
const CLAIMABLE: &str = "due <= ?1 AND COALESCE(lease_until, 0) < ?2";

/// Requests for one kind and subject are one job, due at the earliest of their times.
pub fn request(db: &Db, kind: &str, subject: &str, due: i64) -> Result {
    db.run(
        "INSERT INTO jobs (kind, subject, due) VALUES (?1, ?2, ?3)
         ON CONFLICT (kind, subject) DO UPDATE SET due = least(jobs.due, ?3), again = least(jobs.again, ?3)",
        &[&kind, &subject, &due],
    )
}

pub fn all(db: &Db) -> Result<Vec<JobRow>> {
    db.all(&format!("SELECT {COLUMNS} FROM jobs ORDER BY id"), &[])
}

pub fn find(db: &Db, kind: &str, subject: &str) -> Result<Option<JobRow>> {
    db.optional(&format!("SELECT {COLUMNS} FROM jobs WHERE kind = ?1 AND subject = ?2"), &[&kind, &subject])
}

/// Leases are in the system's time, `real_now`, so that moving the app's clock breaks none.
pub fn any_claimable(db: &Db, now: i64, real_now: i64) -> Result<bool> {
    db.exists(&format!("SELECT 1 FROM jobs WHERE {CLAIMABLE}"), &[&now, &real_now])
}

pub fn claim(db: &Db, holder: &str, now: i64, real_now: i64, lease_until: i64) -> Result<Option<JobRow>> {
    let sql = format!(
        "UPDATE jobs SET holder = ?3, lease_until = ?4, again = NULL
         WHERE id = (SELECT id FROM jobs WHERE {CLAIMABLE} ORDER BY due, id LIMIT 1) RETURNING {COLUMNS}"
    );
    db.optional(&sql, &[&now, &real_now, &holder, &lease_until])
}

/// Says whether the lease was still held.
pub fn renew(db: &Db, holder: &str, lease_until: i64, done: i64, total: i64) -> Result<bool> {
    let sql = "UPDATE jobs SET lease_until = ?2, done = ?3, total = ?4 WHERE holder = ?1";
    Ok(db.execute(sql, &[&holder, &lease_until, &done, &total])? > 0)
}

/// For the run of a job without a subject. Says whether it was requested since its claim, and takes that on.
pub fn take_request(db: &Db, kind: &str) -> Result<bool> {
    let sql = "UPDATE jobs SET again = NULL WHERE kind = ?1 AND subject = '' AND again IS NOT NULL";
    Ok(db.execute(sql, &[&kind])? > 0)
}

/// Ends a run that worked. The job stays if it repeats, or was requested again meanwhile; it then
/// rests until `rest_until` at least.
pub fn finish(db: &Db, holder: &str, rest_until: i64, repeat_at: Option<i64>) -> Result {
    if repeat_at.is_none() {
        db.run("DELETE FROM jobs WHERE holder = ?1 AND again IS NULL", &[&holder])?;
    }
    db.run(
        "UPDATE jobs SET holder = NULL, lease_until = NULL, done = 0, total = 0, failures = 0, error = NULL,
            due = greatest(least(again, ?3), ?2)
        WHERE holder = ?1",
        &[&holder, &rest_until, &repeat_at],
    )
}

/// Ends a run that failed, or without `error` one that was interrupted.
pub fn postpone(db: &Db, holder: &str, due: i64, error: Option<&str>) -> Result {
    db.run(
        "UPDATE jobs SET holder = NULL, lease_until = NULL, due = ?2, error = ?3, failures = failures + ?4
         WHERE holder = ?1",
        &[&holder, &due, &error, &error.is_some()],
    )
}

/// For a server that knows that it is the only one.
pub fn release_all(db: &Db) -> Result {
    db.run("UPDATE jobs SET holder = NULL, lease_until = NULL WHERE holder IS NOT NULL", &[])
}

pub fn set_follows_log(db: &Db, kind: &str, follows: bool) -> Result {
    db.run("UPDATE jobs SET follows_log = ?2 WHERE kind = ?1 AND subject = ''", &[&kind, &follows])
}

pub(super) fn wake_followers(db: &Db, now: i64) -> Result {
    db.run("UPDATE jobs SET due = least(due, ?1), again = least(again, ?1) WHERE follows_log = 1", &[&now])
}
