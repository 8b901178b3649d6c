//! The end of a compression base. It is a copy of one crash's body, so it must go when that crash is deleted.
//!
//! It is retired first. That renews a stamp, by which the writer knows the bodies that it must not store as they
//! are. Then the bodies that depend on it are packed again, and then it is dropped.

use std::collections::HashSet;

use super::bodies::{self, BASES_STAMP, Base, Body, Packed};
use crate::error::Result;
use crate::ids::{CohortId, CrashId};
use crate::store::db::sql::id_list;
use crate::store::{Db, settings};

/// So many bodies are looked at in one snapshot.
const SCANNED_BODIES: usize = 20_000;

/// A base, and which of its retirements this is: a cohort's next base has the same id.
pub type Retired = (CohortId, i64);

/// Retires the bases that are copies of these crashes' bodies.
pub fn retire_copies(db: &Db, crashes: &[CrashId]) -> Result {
    let sql = "SELECT b.cohort_id FROM crash_bodies c CROSS JOIN body_bases b
        WHERE c.crash_id IN (SELECT value FROM json_each(?1)) AND c.base_id IS NULL
            AND length(b.packed) = length(c.packed) AND b.packed = c.packed";
    retire(db, &db.all(sql, &[&id_list(crashes)])?)
}

pub fn retire(db: &Db, bases: &[CohortId]) -> Result {
    let sql = "UPDATE body_bases SET retired = ?2 WHERE cohort_id IN (SELECT value FROM json_each(?1)) AND retired IS NULL";
    if !bases.is_empty() && db.execute(sql, &[&id_list(bases), &fastrand::i64(1..)])? > 0 {
        settings::renew_stamp(db, BASES_STAMP)?;
    }
    Ok(())
}

pub fn retired(db: &Db) -> Result<Vec<Retired>> {
    db.all("SELECT cohort_id, retired FROM body_bases WHERE retired IS NOT NULL", &[])
}

/// Those that no stored crash of their own cohort can need. Crashes that have moved still may.
pub fn without_crashes(db: &Db) -> Result<HashSet<CohortId>> {
    let sql = "SELECT b.cohort_id FROM body_bases b
        WHERE NOT EXISTS (SELECT 1 FROM parts p WHERE p.cohort_id = b.cohort_id AND p.stored > 0)";
    Ok(db.all(sql, &[])?.into_iter().collect())
}

/// The next crashes below `before`, newest first, with their bases. An index would cost every submission.
pub fn scan(db: &Db, before: CrashId) -> Result<Vec<(CrashId, Option<CohortId>)>> {
    let sql =
        "SELECT crash_id, base_id FROM crash_bodies WHERE crash_id < ?1 ORDER BY crash_id DESC LIMIT ?2";
    db.all(sql, &[&before, &SCANNED_BODIES])
}

/// Makes the crash's body the base of others, if it is fit for that and still stored.
pub fn make_heir(db: &Db, crash: CrashId, alone: &Packed) -> Result<Option<Base>> {
    // No cohort has this id, so no new crash is packed against it.
    let id = CohortId(-crash.0);
    if replace(db, crash, alone)? {
        bodies::offer_as_bases(db, [(id, alone)].into_iter())?;
    }
    bodies::base_by_id(db, id)
}

pub fn is_serving(db: &Db, base: &Base) -> Result<bool> {
    db.exists("SELECT 1 FROM body_bases WHERE cohort_id = ?1 AND retired IS NULL", &[&base.id])
}

/// `None` if the crash is gone.
pub fn body(db: &Db, crash: CrashId) -> Result<Option<Body>> {
    let is_stored = db.exists("SELECT 1 FROM crash_bodies WHERE crash_id = ?1", &[&crash])?;
    is_stored.then(|| bodies::get(db, crash)).transpose()
}

/// Says whether the crash is still stored.
pub fn replace(db: &Db, crash: CrashId, packed: &Packed) -> Result<bool> {
    let sql = "UPDATE crash_bodies SET base_id = ?2, packed = ?3 WHERE crash_id = ?1";
    Ok(db.execute(sql, &[&crash, &packed.base, &packed.bytes])? > 0)
}

/// Once a scan that began after its retirement has left it no dependant.
pub fn remove(db: &Db, (id, retirement): &Retired) -> Result {
    db.run("DELETE FROM body_bases WHERE cohort_id = ?1 AND retired = ?2", &[id, retirement])
}
