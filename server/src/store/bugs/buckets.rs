//! Buckets.

use crashyard_shared::api::account::Scope;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::ids::{BucketId, BugId, VariantId};
use crate::store::builds::sources;
use crate::store::crashes::parts::{self, Part};
use crate::store::db::sql::{FromRow, Params, Row, Rows, id_list};
use crate::store::{Conditions, Db};

pub(super) const COLUMNS: &str =
    "k.id, k.bug_id, k.created, k.signature, k.description, k.frequent, k.permanent, k.do_not_reduce";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct BucketRow {
    pub id: BucketId,
    pub bug: BugId,
    pub created: i64,
    pub settings: Settings,
}

/// What people can change of a bucket.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub signature: String,
    pub description: String,
    pub frequent: bool,
    pub permanent: bool,
    pub do_not_reduce: bool,
}

impl FromRow for BucketRow {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, bug, created, signature, description, frequent, permanent, do_not_reduce) =
            FromRow::from_row(row)?;
        let settings = Settings { signature, description, frequent, permanent, do_not_reduce };
        Ok(Self { id, bug, created, settings })
    }
}

/// Every bucket's id and signature.
pub fn signatures(db: &Db) -> Result<Vec<(BucketId, String)>> {
    db.all("SELECT id, signature FROM buckets ORDER BY id", &[])
}

pub fn find(db: &Db, id: BucketId) -> Result<Option<BucketRow>> {
    db.optional(&format!("SELECT {COLUMNS} FROM buckets k WHERE k.id = ?1"), &[&id])
}

pub fn get(db: &Db, id: BucketId) -> Result<BucketRow> {
    find(db, id)?.ok_or_else(|| Error::missing("bucket", id))
}

pub fn ids_of_bug(db: &Db, bug: BugId) -> Result<Vec<BucketId>> {
    db.all("SELECT id FROM buckets WHERE bug_id = ?1 ORDER BY id", &[&bug])
}

pub fn ids_of_bugs(db: &Db, bugs: &[BugId]) -> Result<Vec<Vec<BucketId>>> {
    db.all_for("SELECT id FROM buckets WHERE bug_id = ?1 ORDER BY id", Rows::of(bugs))
}

/// `id` is given by an import and by an undo.
pub fn add(
    db: &Db,
    id: Option<BucketId>,
    bug: BugId,
    settings: &Settings,
    created: i64,
) -> Result<BucketRow> {
    const NAMES: &str = "bug_id, created, signature, description, frequent, permanent, do_not_reduce";
    const VALUES: &str = "?1, ?2, ?3, ?4, ?5, ?6, ?7";
    let sql = match id {
        None => format!("INSERT INTO buckets ({NAMES}) VALUES ({VALUES}) RETURNING id"),
        Some(_) => format!("INSERT INTO buckets ({NAMES}, id) VALUES ({VALUES}, ?8) RETURNING id"),
    };
    let Settings { signature, description, frequent, permanent, do_not_reduce } = settings;
    let params: Params = &[&bug, &created, signature, description, frequent, permanent, do_not_reduce, &id];
    Ok(BucketRow { id: db.one(&sql, params)?, bug, created, settings: settings.clone() })
}

pub fn update(db: &Db, id: BucketId, settings: &Settings) -> Result {
    let Settings { signature, description, frequent, permanent, do_not_reduce } = settings;
    db.run(
        "UPDATE buckets SET signature = ?2, description = ?3, frequent = ?4, permanent = ?5, do_not_reduce = ?6
         WHERE id = ?1",
        &[&id, signature, description, frequent, permanent, do_not_reduce],
    )
}

/// Of the largest cohort in the bucket.
pub fn crash_title(db: &Db, id: BucketId) -> Result<Option<String>> {
    db.optional(
        "SELECT h.title FROM parts p JOIN cohorts h ON h.id = p.cohort_id
         WHERE p.bucket_id = ?1 AND p.count > 0 ORDER BY p.count DESC, p.id LIMIT 1",
        &[&id],
    )
}

/// For a bucket that has no parts left.
pub fn delete(db: &Db, id: BucketId) -> Result {
    db.run(
        "INSERT INTO former_buckets (bucket_id, bug_id) SELECT id, bug_id FROM buckets WHERE id = ?1
         ON CONFLICT (bucket_id) DO UPDATE SET bug_id = excluded.bug_id",
        &[&id],
    )?;
    db.run("DELETE FROM buckets WHERE id = ?1", &[&id])
}

/// Also of a bucket that was deleted: trackers have links to its page.
pub fn bug_of(db: &Db, id: BucketId) -> Result<BugId> {
    let sql = "SELECT COALESCE((SELECT bug_id FROM buckets WHERE id = ?1), (SELECT bug_id FROM former_buckets WHERE bucket_id = ?1))";
    db.one::<Option<BugId>>(sql, &[&id])?.ok_or_else(|| Error::missing("bucket", id))
}

/// Their crashes go with them.
pub fn give(db: &Db, ids: &[BucketId], bug: BugId) -> Result {
    db.run(
        "UPDATE buckets SET bug_id = ?2 WHERE id IN (SELECT value FROM json_each(?1))",
        &[&id_list(ids), &bug],
    )?;
    parts::relink(db, &parts::of_buckets(db, ids)?)
}

/// Where signatures overlap: the bucket that holds the cohort already, else one of its variant's bug, else the newest.
/// `parts` gives the cohort's, and `variant` is needed only if it has none.
pub fn choose(
    db: &Db,
    matching: &[BucketId],
    parts: impl FnOnce() -> Result<Vec<Part>>,
    variant: Option<VariantId>,
) -> Result<Option<BucketId>> {
    if matching.len() < 2 {
        return Ok(matching.first().copied());
    }
    let parts = parts()?;
    let holders =
        Vec::from_iter(parts.iter().filter_map(|part| part.bucket).filter(|it| matching.contains(it)));
    let tied = match holders[..] {
        [only] => return Ok(Some(only)),
        [] => matching,
        _ => &holders,
    };
    let sql = "SELECT k.id FROM buckets k WHERE k.id IN (SELECT value FROM json_each(?1))
        ORDER BY EXISTS (SELECT 1 FROM variants v WHERE v.bug_id = k.bug_id
                    AND v.id = COALESCE(?3, (SELECT variant_id FROM cohorts WHERE id = ?2))) DESC,
            k.id DESC LIMIT 1";
    db.optional(sql, &[&id_list(tied), &parts.first().map(|part| part.cohort), &variant])
}

/// The bug's bucket with the most crashes that `scope` allows.
pub fn largest(db: &Db, scope: &Scope, bug: BugId) -> Result<Option<BucketId>> {
    let mut conditions = Conditions::default();
    conditions.compare("p.bug_id =", Some(bug));
    sources::restrict(&mut conditions, scope);
    let sql = format!(
        "SELECT p.bucket_id FROM parts p CROSS JOIN tool_tallies s WHERE {conditions} AND p.bucket_id IS NOT NULL
         AND s.part_id = p.id GROUP BY 1 ORDER BY SUM(s.count) DESC, 1 LIMIT 1"
    );
    db.optional(&sql, &conditions.params())
}
