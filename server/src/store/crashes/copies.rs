//! Crashes that workers have made of another's testcase, and that must not outlast its deletion.

use crate::error::Result;
use crate::ids::CrashId;
use crate::store::Db;
use crate::store::db::sql::Rows;

/// Each is a copy and its original, which counts only if it is of the same product. The copy is also tied to that one's
/// originals, in case retention removes the one between.
pub fn add(db: &Db, pairs: impl Iterator<Item = (CrashId, CrashId)>) -> Result {
    let sql = "INSERT INTO crash_copies (crash_id, original_id)
        SELECT ?1, o.id FROM (SELECT id FROM crashes WHERE id = ?2 UNION SELECT original_id FROM crash_copies WHERE crash_id = ?2) x
        JOIN crashes o ON o.id = x.id JOIN sources s ON s.id = o.source_id
        WHERE o.id < ?1 AND s.product_id = (SELECT t.product_id FROM crashes c JOIN sources t ON t.id = c.source_id WHERE c.id = ?1)";
    pairs.into_iter().try_for_each(|(copy, original)| db.run(sql, &[&copy, &original]))
}

pub fn of(db: &Db, originals: &[CrashId]) -> Result<Vec<CrashId>> {
    Ok(db.all_for("SELECT crash_id FROM crash_copies WHERE original_id = ?1", Rows::of(originals))?.concat())
}
