//! Which crashes a bug can do without.

use std::collections::{HashMap, HashSet};

use crate::error::Result;
use crate::ids::{BugId, CrashId, PartId, ProductId, SourceId, VariantId};
use crate::store::db::sql::{FromRow, id_list};
use crate::store::{Db, settings};

const SETTING: &str = "keep_newest";

/// How many of each bug's newest crashes are kept; `None` while retention is off.
pub fn rule(db: &Db) -> Result<Option<u32>> {
    Ok(settings::get(db, SETTING)?.and_then(|text| text.parse().ok()))
}

pub fn set_rule(db: &Db, keep_newest: Option<u32>) -> Result {
    keep_newest
        .map_or_else(|| settings::remove(db, SETTING), |kept| settings::set(db, SETTING, &kept.to_string()))
}

pub fn bugs_with_more_than(db: &Db, stored: u32) -> Result<Vec<BugId>> {
    db.all("SELECT bug_id FROM parts WHERE bug_id IS NOT NULL GROUP BY bug_id HAVING SUM(stored) > ?1 ORDER BY 1", &[&stored])
}

/// By ascending id: all but the bug's first and newest crashes, those that are named, and one of each variant
/// for each product and target. That one has the best testcase, or without any is the newest.
pub fn surplus(db: &Db, bug: BugId, keep_newest: u32) -> Result<Vec<CrashId>> {
    let (mut kinds, mut kind_of) = (HashMap::new(), HashMap::new());
    let tallies = "SELECT t.part_id, t.source_id, h.variant_id, s.product_id, s.target
        FROM parts p JOIN cohorts h ON h.id = p.cohort_id JOIN tallies t ON t.part_id = p.id
        JOIN sources s ON s.id = t.source_id WHERE p.bug_id = ?1";
    db.each(tallies, &[&bug], &mut |row| {
        let (tally, next) = (<(PartId, SourceId)>::from_row(row)?, kinds.len());
        kind_of.insert(
            tally,
            *kinds.entry(<(Option<VariantId>, ProductId, String)>::from_row(row)?).or_insert(next),
        );
        Ok(())
    })?;
    let (mut crashes, mut best) = (Vec::new(), HashMap::new());
    let oldest_first = "SELECT c.id, c.part_id, c.source_id, c.testcase_quality, c.testcase_size
        FROM parts p JOIN crashes c ON c.part_id = p.id WHERE p.bug_id = ?1 ORDER BY c.created, c.id";
    db.each(oldest_first, &[&bug], &mut |row| {
        let (crash, part, source, quality, size): (CrashId, _, _, Option<i64>, Option<i64>) =
            FromRow::from_row(row)?;
        let rank = ((size.is_none(), quality, size), std::cmp::Reverse(crash));
        let known = best.entry(kind_of.get(&(part, source))).or_insert(rank);
        *known = rank.min(*known);
        crashes.push(crash);
        Ok(())
    })?;
    let kept: HashSet<CrashId> =
        best.into_values().map(|(_, crash)| crash.0).chain(crashes.first().copied()).collect();
    crashes.truncate(crashes.len().saturating_sub(keep_newest as usize));
    crashes.retain(|crash| !kept.contains(crash));
    crashes.sort_unstable();
    unnamed(db, &crashes)
}

/// Those of the crashes that no issue, replay or regression names.
pub fn unnamed(db: &Db, crashes: &[CrashId]) -> Result<Vec<CrashId>> {
    let sql = "SELECT x.value FROM json_each(?1) x
        WHERE NOT EXISTS (SELECT 1 FROM ticket_crashes t WHERE t.crash_id = x.value)
            AND NOT EXISTS (SELECT 1 FROM regressing_crashes g WHERE g.crash_id = x.value)
            AND NOT EXISTS (SELECT 1 FROM replays r WHERE r.crash_id = x.value) ORDER BY 1";
    db.all(sql, &[&id_list(crashes)])
}
