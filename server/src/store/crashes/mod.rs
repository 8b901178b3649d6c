//! Single crashes: adding, reading and deleting their rows.

pub mod bases;
pub mod bodies;
pub mod cohorts;
pub mod copies;
pub mod counts;
pub mod crash_list;
pub mod crash_search;
pub mod parts;
pub mod periods;
pub mod piles;
pub mod rates;
pub mod retention;
pub mod testcases;

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::crashes::{CrashRow, TestcaseInfo};

use super::builds::sources::{self, PRODUCT, VERSION};
use super::db::sql::{FromRow, Row, Rows, from_row, id_list};
use super::{Conditions, Db};
use crate::error::{Error, Result};
use crate::ids::{CrashId, PartId, SourceId, TestcaseId};
use counts::{Counts, Hit, QUALITY_STEP};

/// Crashes `c` with their parts `p`, sources `s` and cohorts `h`.
const JOINED: &str = "crashes c JOIN parts p ON p.id = c.part_id JOIN sources s ON s.id = c.source_id
                          JOIN cohorts h ON h.id = p.cohort_id";

pub struct NewRow<'a> {
    /// Given only by an import, which keeps the ids of its source.
    pub id: Option<CrashId>,
    pub created: i64,
    pub part: PartId,
    pub source: SourceId,
    pub client: &'a str,
    pub address: &'a str,
    pub testcase: Option<(TestcaseId, &'a TestcaseInfo)>,
}

/// The caller adds the returned hits to its [`Counts`].
pub fn add(db: &Db, crashes: &[NewRow]) -> Result<Vec<(CrashId, Hit)>> {
    let mut rows = Rows::default();
    for NewRow { id, created, part, source, client, address, testcase } in crashes {
        let (testcase, info) = testcase.unzip();
        let (size, quality) = info.map(|info| (info.size, info.quality)).unzip();
        let (binary, extension) = info.map(|info| (info.binary, &info.extension)).unzip();
        rows.push(&[
            id, created, part, source, client, address, &testcase, &size, &quality, &binary, &extension,
        ]);
    }
    let ids = db.insert_for(
        "INSERT INTO crashes (id, created, part_id, source_id, client, address,
             testcase_id, testcase_size, testcase_quality, testcase_binary, testcase_extension)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)",
        rows,
    )?;
    let hit = |(id, &NewRow { part, source, created, testcase, .. }): (CrashId, &NewRow)| {
        let testcase_rank = testcase.map(|(_, info)| counts::rank(info.quality, info.size));
        (id, Hit { part, source, at: created, crash: Some(id), testcase_rank })
    };
    Ok(ids.into_iter().map(CrashId).zip(crashes).map(hit).collect())
}

from_row!(Hit { part, source, at, crash, testcase_rank });

pub fn hit(db: &Db, id: CrashId) -> Result<Option<Hit>> {
    let sql = format!(
        "SELECT part_id, source_id, created, id, testcase_quality * {QUALITY_STEP} + testcase_size
         FROM crashes WHERE id = ?1"
    );
    db.optional(&sql, &[&id])
}

impl FromRow for CrashRow {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: row.get()?,
            created: row.get()?,
            title: row.get()?,
            severity: row.get()?,
            product: row.get()?,
            version: row.get()?,
            platform: row.get()?,
            os: row.get()?,
            tool: row.get()?,
            target: row.get()?,
            client: row.get()?,
            bug: row.get()?,
            bucket: row.get()?,
            group: row.get()?,
            testcase: match row.get()? {
                None => None,
                Some(size) => Some(TestcaseInfo {
                    size,
                    quality: row.get()?,
                    binary: row.get()?,
                    extension: row.get()?,
                }),
            },
        })
    }
}

/// In the order of `ids`. Crashes that do not exist, or that `scope` does not allow, are left out.
pub fn rows(db: &Db, scope: &Scope, ids: &[CrashId]) -> Result<Vec<CrashRow>> {
    let mut conditions = Conditions::default();
    conditions.among_ids("c.id", ids);
    sources::restrict(&mut conditions, scope);
    let sql = format!(
        "SELECT c.id, c.created, h.title, h.severity, {PRODUCT}, {VERSION}, s.platform, s.os, s.tool, s.target,
                c.client, p.bug_id, p.bucket_id, 
                (SELECT COALESCE(b.group_id, b.id) FROM bugs b WHERE b.id = p.bug_id AND p.bucket_id IS NULL),
                c.testcase_size, c.testcase_quality, c.testcase_binary, c.testcase_extension
         FROM {JOINED} WHERE {conditions}"
    );
    let mut rows: Vec<CrashRow> = db.all(&sql, &conditions.params())?;
    rows.sort_by_cached_key(|row| ids.iter().position(|&id| id == row.id));
    Ok(rows)
}

pub fn row(db: &Db, scope: &Scope, id: CrashId) -> Result<CrashRow> {
    rows(db, scope, &[id])?.pop().ok_or_else(|| Error::missing("crash", id))
}

pub fn set_testcase_quality(db: &Db, id: CrashId, quality: i32) -> Result {
    db.run("UPDATE crashes SET testcase_quality = ?2 WHERE id = ?1", &[&id, &quality])?;
    let mut counts = Counts::default();
    hit(db, id)?.iter().for_each(|hit| counts.rerank(hit));
    counts.save(db)
}

/// `uncount` is [`Counts::remove`] or [`Counts::prune`]. Returns how many of them there were.
pub fn delete(db: &Db, ids: &[CrashId], uncount: fn(&mut Counts, &Hit)) -> Result<usize> {
    let (mut counts, mut deleted) = (Counts::default(), 0);
    for &id in ids {
        let Some(hit) = hit(db, id)? else { continue };
        uncount(&mut counts, &hit);
        deleted += 1;
        if let Some(testcase) = db.one("DELETE FROM crashes WHERE id = ?1 RETURNING testcase_id", &[&id])? {
            testcases::release(db, testcase)?;
        }
    }
    for table in ["crash_bodies", "crash_copies", "crash_rates", "regressing_crashes"]
        .into_iter()
        .filter(|_| !ids.is_empty())
    {
        db.run(
            &format!("DELETE FROM {table} WHERE crash_id IN (SELECT value FROM json_each(?1))"),
            &[&id_list(ids)],
        )?;
    }
    counts.save(db)?;
    Ok(deleted)
}

/// As FuzzManager spells it.
pub fn address(db: &Db, id: CrashId) -> Result<String> {
    db.one("SELECT address FROM crashes WHERE id = ?1", &[&id])
}

pub fn last_id(db: &Db) -> Result<CrashId> {
    db.one("SELECT COALESCE(MAX(id), 0) FROM crashes", &[])
}
