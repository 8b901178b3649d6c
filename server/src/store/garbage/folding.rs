//! With retention, old counts lose their hour and their version. Every total stays.

use super::sweep::Rule;
use crate::clock::{DAY, HOUR};
use crate::error::Result;
use crate::ids::{BinaryId, BuildId, PartId, ProductId, SourceId};
use crate::store::Db;
use crate::store::builds::products;
use crate::store::crashes::counts;
use crate::store::db::sql::Params;
use crate::store::fixes::effort::FOLDED_UNTIL;

/// Hits and effort before this are no longer compared, since only the hits would be whole.
pub fn set_horizon(db: &Db, horizon: i64) -> Result {
    let sql = "INSERT INTO stamps (name, value) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = greatest(stamps.value, ?2)";
    db.run(sql, &[&FOLDED_UNTIL, &(horizon / HOUR)])
}

/// Old hours and days are summed as number 0. Those with a stored crash stay, since it may yet be deleted or move.
pub fn rules(horizon: i64) -> Vec<Rule> {
    let (hour, day) = (horizon / HOUR, horizon / DAY);
    let old_hours = format!(
        "hour > 0 AND hour < {hour} AND NOT EXISTS (SELECT 1 FROM crashes c WHERE c.part_id = hour_counts.part_id
            AND c.source_id = hour_counts.source_id AND c.created >= hour * {HOUR} AND c.created < (hour + 1) * {HOUR})"
    );
    let old_days = format!(
        "day > 0 AND day < {day} AND NOT EXISTS (SELECT 1 FROM crashes c
            WHERE c.created >= day * {DAY} AND c.created < (day + 1) * {DAY} AND c.part_id + 0 = day_counts.part_id)"
    );
    vec![
        Rule::delete("hour_counts", "part_id, hour, source_id", old_hours).after(
            "INSERT INTO hour_counts (part_id, hour, source_id, count)
             SELECT part_id, 0, source_id, SUM(count) FROM ROWS GROUP BY part_id, source_id
             ON CONFLICT (part_id, hour, source_id) DO UPDATE SET count = hour_counts.count + excluded.count",
        ),
        Rule::delete("day_counts", "part_id, day", old_days).after(
            "INSERT INTO day_counts (part_id, day, count) SELECT part_id, 0, SUM(count) FROM ROWS GROUP BY part_id
             ON CONFLICT (part_id, day) DO UPDATE SET count = day_counts.count + excluded.count",
        ),
        Rule::delete("fuzzing_hours", "binary_id, tool, target, hour", format!("hour < {hour}")),
        Rule::delete(
            "sources",
            "id",
            format!("first_seen < {horizon} AND NOT EXISTS (SELECT 1 FROM tallies t WHERE t.source_id = sources.id)"),
        ),
    ]
}

/// Tallies `t` from before `?1` that have no stored crash. What came since a fix that holds is still evidence.
const SPENT: &str = "t.stored = 0 AND t.last_seen < ?1 AND NOT EXISTS (
    SELECT 1 FROM parts p JOIN fixes f ON f.bug_id = p.bug_id
    WHERE p.id = t.part_id AND f.regressed_on IS NULL AND f.at <= t.last_seen)";

pub fn parts_with_spent_tallies(db: &Db, horizon: i64) -> Result<Vec<PartId>> {
    db.all(
        &format!("SELECT t.part_id FROM tallies t WHERE {SPENT} GROUP BY 1 HAVING COUNT(*) > 1"),
        &[&horizon],
    )
}

/// The sources of the part's tallies that can be folded, and the binary of its first crash. Its first and its
/// last tally stay, so the versions between which it crashed are still known.
pub fn spent_tallies(db: &Db, part: PartId, horizon: i64) -> Result<Vec<(SourceId, BinaryId)>> {
    let end = |order| format!("(SELECT source_id FROM tallies WHERE part_id = ?2 ORDER BY {order} LIMIT 1)");
    let (first, last) = (end("first_seen, source_id"), end("last_seen DESC, source_id DESC"));
    let sql = format!(
        "SELECT s.id, f.binary_id FROM sources f CROSS JOIN tallies t CROSS JOIN sources s CROSS JOIN builds b
         WHERE f.id = {first} AND t.part_id = ?2 AND {SPENT} AND s.id = t.source_id AND b.id = s.build_id
             AND s.id <> f.id AND s.id <> {last} AND (b.version <> '' OR s.binary_id <> f.binary_id)"
    );
    db.all(&sql, &[&horizon, &part])
}

/// Adds a tally to that of the same source without a version. Verdicts take that for `binary`.
pub fn fold_tally(db: &Db, part: PartId, (from, binary): (SourceId, BinaryId), horizon: i64) -> Result {
    let spent = format!(
        "SELECT t.count, t.first_seen, t.last_seen FROM tallies t WHERE t.part_id = ?2 AND t.source_id = ?3 AND {SPENT}"
    );
    let Some((count, first_seen, last_seen)) =
        db.optional::<(i64, i64, i64)>(&spent, &[&horizon, &part, &from])?
    else {
        return Ok(());
    };
    let product: ProductId = db.one("SELECT product_id FROM sources WHERE id = ?1", &[&from])?;
    let build: BuildId = products::build(db, &products::name(db, product)?, "", first_seen)?.1;
    let find = "SELECT s.id FROM sources f CROSS JOIN sources s WHERE f.id = ?1 AND s.build_id = ?2 AND s.binary_id = ?3
        AND s.platform = f.platform AND s.os = f.os AND s.tool = f.tool AND s.target = f.target";
    let add = "INSERT INTO sources (product_id, build_id, binary_id, platform, os, tool, target, first_seen)
        SELECT product_id, ?2, ?3, platform, os, tool, target, first_seen FROM sources WHERE id = ?1 RETURNING id";
    let key: Params = &[&from, &build, &binary];
    let into: SourceId = db.optional(find, key)?.map_or_else(|| db.one(add, key), Ok)?;
    db.run("UPDATE sources SET count = count + ?2 WHERE id = ?1", &[&into, &count])?;
    db.run("UPDATE sources SET count = count - ?2 WHERE id = ?1", &[&from, &count])?;
    counts::note_corrections(db, [part])?;
    db.run("DELETE FROM tallies WHERE part_id = ?1 AND source_id = ?2", &[&part, &from])?;
    db.run(
        "INSERT INTO tallies (part_id, source_id, count, stored, first_seen, last_seen) VALUES (?1, ?2, ?3, 0, ?4, ?5)
         ON CONFLICT (part_id, source_id) DO UPDATE SET count = tallies.count + ?3,
             first_seen = least(tallies.first_seen, ?4), last_seen = greatest(tallies.last_seen, ?5)",
        &[&part, &into, &count, &first_seen, &last_seen],
    )?;
    let hours = "DELETE FROM hour_counts WHERE part_id = ?1 AND hour BETWEEN ?3 AND ?4 AND source_id = ?2";
    db.run(hours, &[&part, &from, &0, &0])?;
    db.run(hours, &[&part, &from, &first_seen.div_euclid(HOUR), &last_seen.div_euclid(HOUR)])?;
    db.run(
        "INSERT INTO hour_counts (part_id, hour, source_id, count) VALUES (?1, 0, ?2, ?3)
         ON CONFLICT (part_id, hour, source_id) DO UPDATE SET count = hour_counts.count + ?3",
        &[&part, &into, &count],
    )
}
