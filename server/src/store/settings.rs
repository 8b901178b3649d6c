//! Named settings, and the stamps that caches are checked against.

use super::Db;
use crate::error::Result;
use crate::store::db::sql::Rows;

pub fn get(db: &Db, name: &str) -> Result<Option<String>> {
    db.optional("SELECT value FROM settings WHERE name = ?1", &[&name])
}

pub fn set(db: &Db, name: &str, value: &str) -> Result {
    db.run(
        "INSERT INTO settings (name, value) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2",
        &[&name, &value],
    )
}

pub fn remove(db: &Db, name: &str) -> Result {
    db.run("DELETE FROM settings WHERE name = ?1", &[&name])
}

pub fn stamp(db: &Db, name: &str) -> Result<i64> {
    Ok(db.optional("SELECT value FROM stamps WHERE name = ?1", &[&name])?.unwrap_or(0))
}

pub fn stamps<const N: usize>(db: &Db, names: [&str; N]) -> Result<[i64; N]> {
    let found = db.optional_for("SELECT value FROM stamps WHERE name = ?1", Rows::of(names))?;
    Ok(std::array::from_fn(|at| found[at].unwrap_or(0)))
}

/// A stamp is random, not counted: one that was cached in a transaction that rolled back never returns.
pub fn renew_stamp(db: &Db, name: &str) -> Result {
    db.run(
        "INSERT INTO stamps (name, value) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2",
        &[&name, &fastrand::i64(1..)],
    )
}
