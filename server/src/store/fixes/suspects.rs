//! The binaries on which fixed bugs have crashed again.

use super::HOLDS;
use crate::error::Result;
use crate::ids::{BinaryId, BugId, ProductId, ReplayId};
use crate::store::Db;
use crate::store::db::sql::{from_row, id_list};

const LAST_REPLAY: &str = "(SELECT COALESCE(MAX(id), 0) FROM replays)";

#[derive(Clone)]
pub struct Suspect {
    pub bug: BugId,
    pub binary: BinaryId,
    pub product: ProductId,
    pub tool: String,
}
from_row!(Suspect { bug, binary, product, tool });

pub struct Judged {
    pub binary: BinaryId,
    /// Nothing tells whether it has the fix.
    pub unplaced: bool,
    /// Replays up to this one came before its last crash.
    pub last_replay: ReplayId,
}
from_row!(Judged { binary, unplaced, last_replay });

/// Says whether it is to be judged: it is new, or a replay or a person may have changed what its crash means.
pub fn add(db: &Db, bug: BugId, binary: BinaryId, tool: &str) -> Result<bool> {
    let sql = format!(
        "INSERT INTO suspects (bug_id, binary_id, tool, last_replay) VALUES (?1, ?2, ?3, {LAST_REPLAY})
         ON CONFLICT (bug_id, binary_id) DO UPDATE SET judged = 0, tool = ?3, last_replay = excluded.last_replay
         WHERE suspects.last_replay <> excluded.last_replay
             OR suspects.judged = 1 AND suspects.unplaced = 1 AND (SELECT state FROM bugs WHERE id = ?1) = 'verified'"
    );
    Ok(db.execute(&sql, &[&bug, &binary, &tool])? > 0)
}

/// For bugs that have gained old crashes, or a fix. Whoever named that knew of none on a binary after `last_broken`, and
/// may have overlooked those on `pushed`.
pub fn add_earlier(db: &Db, bugs: &[BugId], pushed: &[BinaryId]) -> Result {
    const CHOSEN: &str = "p.bug_id IN (SELECT value FROM json_each(?1))";
    let sql = format!(
        "INSERT INTO suspects (bug_id, binary_id, tool, last_replay)
         SELECT x.bug_id, x.binary_id, MIN(x.tool), {LAST_REPLAY} FROM (
             SELECT p.bug_id, s.binary_id, s.tool FROM parts p CROSS JOIN tallies t CROSS JOIN sources s
             WHERE {CHOSEN} AND t.part_id = p.id AND s.id = t.source_id
             UNION SELECT p.bug_id, r.binary_id, s.tool FROM parts p CROSS JOIN replays r CROSS JOIN crashes c CROSS JOIN sources s
             WHERE {CHOSEN} AND r.part_id = p.id AND r.hits > 0 AND c.id = r.crash_id AND s.id = c.source_id) x
         CROSS JOIN fixes f CROSS JOIN binaries d CROSS JOIN builds v
         WHERE f.bug_id = x.bug_id AND f.version IS NOT NULL AND f.regressed_on IS NULL AND f.last_broken > 0
           AND (x.binary_id > f.last_broken OR x.binary_id IN (SELECT value FROM json_each(?2)))
           AND d.id = x.binary_id AND d.product_id = f.product_id AND v.id = d.build_id AND v.version <> ''
         GROUP BY 1, 2 ON CONFLICT DO NOTHING"
    );
    if bugs.is_empty() { Ok(()) } else { db.run(&sql, &[&id_list(bugs), &id_list(pushed)]) }
}

/// Removes it if its crashes have gone to another bug since it was noted, and says whether they have.
pub fn drop_if_unfounded(db: &Db, Suspect { bug, binary, .. }: &Suspect) -> Result<bool> {
    let sql = "SELECT 1 FROM parts p CROSS JOIN tallies t CROSS JOIN sources s
        WHERE p.bug_id = ?1 AND t.part_id = p.id AND s.id = t.source_id AND s.binary_id = ?2
        UNION ALL SELECT 1 FROM parts p CROSS JOIN replays r
        WHERE p.bug_id = ?1 AND r.part_id = p.id AND r.binary_id = ?2 AND r.hits > 0";
    if db.exists(sql, &[bug, binary])? {
        return Ok(false);
    }
    db.run("DELETE FROM suspects WHERE bug_id = ?1 AND binary_id = ?2", &[bug, binary]).map(|()| true)
}

/// Says whether it was still to be judged.
pub fn close(db: &Db, Suspect { bug, binary, tool, .. }: &Suspect, unplaced: bool) -> Result<bool> {
    let sql = format!(
        "INSERT INTO suspects (bug_id, binary_id, tool, judged, unplaced, last_replay) VALUES (?1, ?2, ?3, 1, ?4, {LAST_REPLAY})
         ON CONFLICT (bug_id, binary_id) DO UPDATE SET judged = 1, unplaced = ?4 WHERE suspects.judged = 0"
    );
    Ok(db.execute(&sql, &[bug, binary, tool, &unplaced])? > 0)
}

pub fn of_bug(db: &Db, bug: BugId) -> Result<Vec<Judged>> {
    db.all("SELECT binary_id, unplaced, last_replay FROM suspects WHERE bug_id = ?1 ORDER BY 1 DESC", &[&bug])
}

/// Includes crashes and replays that came before the server knew of the fix, or that joined the bug later.
pub fn unjudged(db: &Db, only: Option<BugId>) -> Result<Vec<Suspect>> {
    let chosen = format!("b.id BETWEEN ?1 AND ?2 AND {HOLDS}");
    let sql = format!(
        "SELECT x.bug_id, d.id, d.product_id, MIN(x.tool) FROM (
             SELECT v.bug_id, v.binary_id, v.tool FROM suspects v JOIN bugs b ON b.id = v.bug_id
             WHERE v.judged = 0 AND {chosen}
             UNION ALL
             SELECT b.id, s.binary_id, s.tool
             FROM fixes f CROSS JOIN bugs b CROSS JOIN parts p CROSS JOIN tallies t CROSS JOIN sources s
             WHERE b.id = f.bug_id AND {chosen} AND f.regressed_on IS NULL AND b.last_seen >= f.at AND p.bug_id = b.id
               AND t.part_id = p.id AND s.id = t.source_id AND f.product_id IN (0, s.product_id)
               AND (t.last_seen > f.at OR t.last_seen = f.at AND s.binary_id > f.last_binary)
               AND NOT EXISTS (SELECT 1 FROM suspects v WHERE v.bug_id = b.id AND v.binary_id = s.binary_id)
             UNION ALL
             SELECT b.id, r.binary_id, s.tool
             FROM fixes f CROSS JOIN bugs b CROSS JOIN parts p CROSS JOIN replays r CROSS JOIN crashes c CROSS JOIN sources s
             WHERE b.id = f.bug_id AND {chosen} AND f.regressed_on IS NULL AND p.bug_id = b.id AND r.part_id = p.id
               AND r.hits > 0 AND (r.created > f.at OR r.created = f.at AND r.binary_id > f.last_binary)
               AND c.id = r.crash_id AND s.id = c.source_id AND f.product_id IN (0, s.product_id)
               AND NOT EXISTS (SELECT 1 FROM suspects v WHERE v.bug_id = b.id AND v.binary_id = r.binary_id)) x
         JOIN binaries d ON d.id = x.binary_id GROUP BY 1, 2, 3 ORDER BY 1, 2"
    );
    db.all(&sql, &[&only.unwrap_or_default(), &only.unwrap_or(BugId(i64::MAX))])
}

/// Marks the bug's crashes on the binary as those that made it regress: the best of each kind, and those replayed.
pub fn keep_testcases(db: &Db, Suspect { bug, binary, .. }: &Suspect) -> Result {
    db.run(
        "INSERT INTO regressing_crashes (crash_id) SELECT x.id FROM (
             SELECT t.best_crash AS id FROM parts p CROSS JOIN tallies t CROSS JOIN sources s
             WHERE p.bug_id = ?1 AND t.part_id = p.id AND s.id = t.source_id AND s.binary_id = ?2
             UNION SELECT r.crash_id FROM parts p CROSS JOIN replays r
             WHERE p.bug_id = ?1 AND r.part_id = p.id AND r.binary_id = ?2 AND r.hits > 0) x
         WHERE x.id IS NOT NULL ON CONFLICT DO NOTHING",
        &[bug, binary],
    )
}
