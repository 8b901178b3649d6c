//! Parts: the crashes of a cohort that share a bucket. All membership is a matter of these rows.

use super::counts::{Counts, refresh_bugs};
use crate::error::Result;
use crate::ids::{BucketId, BugId, CohortId, CrashId, PartId, VariantId};
use crate::store::db::sql::{Rows, from_row, id_list};
use crate::store::{Db, crashes};

#[derive(Clone, Copy)]
pub struct Part {
    pub id: PartId,
    pub cohort: CohortId,
    pub bucket: Option<BucketId>,
    pub bug: Option<BugId>,
    pub count: i64,
}
from_row!(Part { id, cohort, bucket, bug, count });

const COLUMNS: &str = "id, cohort_id, bucket_id, bug_id, count";
const BUG_OF_PART: &str = "COALESCE(
    (SELECT k.bug_id FROM buckets k WHERE k.id = parts.bucket_id),
    (SELECT v.bug_id FROM cohorts h JOIN variants v ON v.id = h.variant_id WHERE h.id = parts.cohort_id))";

pub fn get(db: &Db, id: PartId) -> Result<Part> {
    db.one(&format!("SELECT {COLUMNS} FROM parts WHERE id = ?1"), &[&id])
}

pub fn of_cohort(db: &Db, cohort: CohortId) -> Result<Vec<Part>> {
    db.all(&format!("SELECT {COLUMNS} FROM parts WHERE cohort_id = ?1 ORDER BY id"), &[&cohort])
}

pub fn of_cohorts(db: &Db, cohorts: impl IntoIterator<Item = CohortId>) -> Result<Vec<Vec<Part>>> {
    db.all_for(&format!("SELECT {COLUMNS} FROM parts WHERE cohort_id = ?1 ORDER BY id"), Rows::of(cohorts))
}

pub fn find_or_add(db: &Db, cohort: CohortId, bucket: Option<BucketId>) -> Result<Part> {
    let known = of_cohort(db, cohort)?.into_iter().find(|part| part.bucket == bucket);
    known.map_or_else(|| add(db, cohort, bucket), Ok)
}

pub fn add(db: &Db, cohort: CohortId, bucket: Option<BucketId>) -> Result<Part> {
    let bug = BUG_OF_PART.replace("parts.cohort_id", "?1").replace("parts.bucket_id", "?2");
    let sql = format!(
        "INSERT INTO parts (cohort_id, bucket_id, bug_id) VALUES (?1, ?2, {bug}) RETURNING {COLUMNS}"
    );
    db.one(&sql, &[&cohort, &bucket])
}

/// Puts whole parts into a bucket, or into none.
pub fn set_bucket(db: &Db, parts: &[PartId], bucket: Option<BucketId>) -> Result {
    let sql = "UPDATE parts SET bucket_id = ?2 WHERE id IN (SELECT value FROM json_each(?1))";
    db.run(sql, &[&id_list(parts), &bucket])?;
    relink(db, parts)
}

/// To call after the bucket, the variant, or the bug of either has changed for these parts: gives
/// them their bug, and brings the totals of the bugs on both sides up to date.
pub fn relink(db: &Db, parts: &[PartId]) -> Result {
    const CHOSEN: &str = "id IN (SELECT value FROM json_each(?1))";
    let list = id_list(parts);
    let linked = format!("SELECT DISTINCT bug_id FROM parts WHERE {CHOSEN} AND bug_id IS NOT NULL");
    let mut touched: Vec<BugId> = db.all(&linked, &[&list])?;
    db.run(&format!("UPDATE parts SET bug_id = {BUG_OF_PART} WHERE {CHOSEN}"), &[&list])?;
    touched.extend(db.all::<BugId>(&linked, &[&list])?);
    refresh_bugs(db, &touched)
}

/// Moves single crashes, as `(crash, part)`, with their counts. Crashes that are gone are passed over.
pub fn move_crashes(db: &Db, moves: &[(CrashId, PartId)]) -> Result {
    let mut counts = Counts::default();
    for &(crash, part) in moves {
        let Some(mut hit) = crashes::hit(db, crash)?.filter(|hit| hit.part != part) else { continue };
        counts.remove(&hit);
        hit.part = part;
        counts.add(&hit);
        db.run("UPDATE crashes SET part_id = ?2 WHERE id = ?1", &[&crash, &part])?;
    }
    counts.save(db)
}

pub fn of_variants(db: &Db, variants: &[VariantId]) -> Result<Vec<PartId>> {
    let sql = "SELECT p.id FROM cohorts h CROSS JOIN parts p
        WHERE h.variant_id IN (SELECT value FROM json_each(?1)) AND p.cohort_id = h.id";
    db.all(sql, &[&id_list(variants)])
}

pub fn of_buckets(db: &Db, buckets: &[BucketId]) -> Result<Vec<PartId>> {
    db.all("SELECT id FROM parts WHERE bucket_id IN (SELECT value FROM json_each(?1))", &[&id_list(buckets)])
}
