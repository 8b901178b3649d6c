//! Tasks that have been begun.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::tasks::{Change, LEASE_SECONDS, LeaseTask, ListTasks, Task, TaskState};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::ids::{BugId, CorpusId, CrashId, ProductId, TaskId};
use crate::store::builds::stored;
use crate::store::db::sql::{from_row, stored_by_name};
use crate::store::{Db, Json};

const KEPT_PER_SUBJECT: usize = 5;

stored_by_name!(TaskState);
from_row!(Task { id, product, bug, title, state, attempts, machine, started, ended, summary });

/// A variant's id, or a cohort's below zero, and a target without the words for its build.
pub type PathKey = (i64, String);

/// What a task's outcome is applied to.
#[derive(Clone, Serialize, Deserialize)]
pub enum Purpose {
    Reproduce(PathKey),
    Compare(PathKey),
    Bisect(PathKey, Change),
    Check { last_crash: CrashId },
    Prune(CorpusId),
    Measure,
}

pub struct NewTask {
    /// What is done, and to what.
    pub subject: String,
    /// When this changes, it is done again.
    pub occasion: String,
    pub bug: Option<BugId>,
    pub title: String,
    pub purpose: Purpose,
}

pub struct TaskRow {
    pub id: TaskId,
    pub product: ProductId,
    pub bug: Option<BugId>,
    pub purpose: Json<Purpose>,
    pub state: TaskState,
    pub attempt: i64,
    pub failures: i64,
    pub machine: String,
    pub lease_until: i64,
}
from_row!(TaskRow { id, product, bug, purpose, state, attempt, failures, machine, lease_until });

const ROW: &str =
    "SELECT id, product_id, bug_id, purpose, state, attempt, failures, machine, lease_until FROM tasks";

pub fn get(db: &Db, id: TaskId) -> Result<Option<TaskRow>> {
    db.optional(&format!("{ROW} WHERE id = ?1"), &[&id])
}

pub fn find(db: &Db, product: ProductId, task: &NewTask) -> Result<Option<TaskRow>> {
    let sql = format!("{ROW} WHERE product_id = ?1 AND subject = ?2 AND occasion = ?3");
    db.optional(&sql, &[&product, &task.subject, &task.occasion])
}

/// On any occasion.
pub fn is_running(db: &Db, product: ProductId, subject: &str, now: i64) -> Result<bool> {
    let sql = "SELECT 1 FROM tasks WHERE product_id = ?1 AND subject = ?2 AND state = 'running' AND lease_until >= ?3";
    db.exists(sql, &[&product, &subject, &now])
}

pub fn any_running(db: &Db, product: ProductId, now: i64) -> Result<bool> {
    db.exists(
        "SELECT 1 FROM tasks WHERE product_id = ?1 AND state = 'running' AND lease_until >= ?2",
        &[&product, &now],
    )
}

pub fn held_by(db: &Db, product: ProductId, worker: &str) -> Result<Vec<TaskId>> {
    db.all(
        "SELECT id FROM tasks WHERE product_id = ?1 AND worker = ?2 AND state = 'running'",
        &[&product, &worker],
    )
}

/// Returns its id and the attempt's number.
pub fn begin(db: &Db, product: ProductId, task: &NewTask, by: &LeaseTask, now: i64) -> Result<(TaskId, i64)> {
    db.run(
        "DELETE FROM tasks WHERE product_id = ?1 AND subject = ?2 AND occasion <> ?3 AND id NOT IN (
            SELECT id FROM tasks WHERE product_id = ?1 AND subject = ?2 ORDER BY id DESC LIMIT ?4)",
        &[&product, &task.subject, &task.occasion, &KEPT_PER_SUBJECT],
    )?;
    // Only a bug's last check is on record, so an earlier occasion that comes back, as after an undo, is a new one.
    if matches!(task.purpose, Purpose::Check { .. }) {
        db.run(
            "UPDATE tasks SET occasion = CAST(id AS TEXT) WHERE product_id = ?1 AND subject = ?2 AND occasion <> ?3",
            &[&product, &task.subject, &task.occasion],
        )?;
    }
    db.one(
        "INSERT INTO tasks (product_id, subject, occasion, bug_id, title, purpose, state, attempt, failures, worker, machine, started, lease_until)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, 'running', 1, 1, ?7, ?8, ?9, ?10)
         ON CONFLICT (product_id, subject, occasion) DO UPDATE SET bug_id = ?4, title = ?5, purpose = ?6, state = 'running',
            attempt = tasks.attempt + 1, failures = tasks.failures + 1, worker = ?7, machine = ?8, started = ?9,
            lease_until = ?10, ended = NULL, summary = '', log = ''
         RETURNING id, attempt",
        &[
            &product,
            &task.subject,
            &task.occasion,
            &task.bug,
            &task.title,
            &Json(&task.purpose),
            &by.worker,
            &by.machine,
            &now,
            &(now + LEASE_SECONDS),
        ],
    )
}

pub fn renew(db: &Db, id: TaskId, log: &str, until: i64) -> Result {
    db.run("UPDATE tasks SET log = ?2, lease_until = ?3 WHERE id = ?1", &[&id, &log, &until])
}

pub fn end(db: &Db, id: TaskId, state: TaskState, summary: &str, now: i64) -> Result {
    db.run(
        "UPDATE tasks SET state = ?2, summary = ?3, ended = ?4, lease_until = ?4 WHERE id = ?1",
        &[&id, &state, &summary, &now],
    )
}

pub fn forgive(db: &Db, id: TaskId) -> Result {
    db.run("UPDATE tasks SET failures = failures - 1 WHERE id = ?1", &[&id])
}

/// Changes with whatever may call for a task at once.
pub fn stamp(db: &Db) -> Result<(i64, i64, i64)> {
    db.one(
        "SELECT (SELECT COALESCE(MAX(id), 0) FROM events), (SELECT COALESCE(MAX(id), 0) FROM variants),
            (SELECT COALESCE(MAX(id), 0) FROM stored_builds)",
        &[],
    )
}

/// One whose lease is over has failed, though nobody has said so.
fn shown(now: i64) -> String {
    let is_lost = format!("s.state = 'running' AND s.lease_until < {now}");
    format!(
        "SELECT s.id, p.name, s.bug_id, s.title, CASE WHEN {is_lost} THEN 'failed' ELSE s.state END, s.attempt, s.machine,
            s.started, s.ended, CASE WHEN {is_lost} THEN 'Its worker fell silent' ELSE s.summary END
         FROM tasks s JOIN products p ON p.id = s.product_id"
    )
}

pub fn list(db: &Db, scope: &Scope, request: &ListTasks, now: i64, limit: usize) -> Result<Vec<Task>> {
    let mut conditions = stored::within(scope, request.product.as_deref());
    conditions.compare("s.bug_id =", request.bug);
    let order = format!("s.state = 'running' AND s.lease_until >= {now} DESC, s.started DESC, s.id DESC");
    db.all(&format!("{} WHERE {conditions} ORDER BY {order} LIMIT {limit}", shown(now)), &conditions.params())
}

/// With its log.
pub fn detail(db: &Db, scope: &Scope, id: TaskId, now: i64) -> Result<Option<(Task, String)>> {
    let mut conditions = stored::within(scope, None);
    conditions.compare("s.id =", Some(id));
    let task = db.optional(&format!("{} WHERE {conditions}", shown(now)), &conditions.params())?;
    task.map(|task| Ok((task, db.one("SELECT log FROM tasks WHERE id = ?1", &[&id])?))).transpose()
}
