//! The workers that have asked for tasks.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::tasks::{LeaseTask, Worker};

use crate::error::Result;
use crate::ids::{ProductId, TaskId};
use crate::store::Db;
use crate::store::builds::stored;
use crate::store::db::sql::from_row;

from_row!(Worker { machine, product, builds_source, last_seen, task });

pub fn last_seen(db: &Db, product: ProductId, name: &str) -> Result<Option<i64>> {
    db.optional("SELECT last_seen FROM workers WHERE product_id = ?1 AND name = ?2", &[&product, &name])
}

pub fn note(db: &Db, product: ProductId, worker: &LeaseTask, now: i64) -> Result {
    db.run(
        "INSERT INTO workers (product_id, name, machine, builds_source, last_seen) VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT (product_id, name) DO UPDATE SET machine = ?3, builds_source = ?4, last_seen = ?5",
        &[&product, &worker.worker, &worker.machine, &!worker.recipe.is_empty(), &now],
    )
}

pub fn note_end(db: &Db, task: TaskId, now: i64) -> Result {
    db.run(
        "UPDATE workers SET last_seen = ?2 WHERE (product_id, name) IN (SELECT product_id, worker FROM tasks WHERE id = ?1)",
        &[&task, &now],
    )
}

pub fn forget(db: &Db, before: i64) -> Result {
    db.run("DELETE FROM workers WHERE last_seen < ?1", &[&before])
}

/// How many there are, and the first of them: those at work, then by when they were heard.
pub fn list(
    db: &Db,
    scope: &Scope,
    product: Option<&str>,
    now: i64,
    limit: usize,
) -> Result<(i64, Vec<Worker>)> {
    let conditions = stored::within(scope, product);
    let sql = format!(
        "SELECT s.machine, p.name, s.builds_source, CASE WHEN t.id IS NULL THEN s.last_seen ELSE {now} END, t.id
         FROM workers s JOIN products p ON p.id = s.product_id
         LEFT JOIN tasks t ON t.product_id = s.product_id AND t.worker = s.name AND t.state = 'running' AND t.lease_until >= {now}
         WHERE {conditions} ORDER BY 4 DESC, 1 LIMIT {limit}"
    );
    let count =
        db.one(&format!("SELECT COUNT(*) FROM workers s WHERE {conditions}"), &conditions.params())?;
    Ok((count, db.all(&sql, &conditions.params())?))
}
