//! The sources that deletions have left without a crash, and the binaries and versions that only those named.

use super::leftovers::ADD;
use super::sweep::Rule;
use crate::error::Result;
use crate::ids::{BinaryId, BuildId, SourceId};
use crate::store::Db;
use crate::store::db::sql::id_list;

const CHOSEN: &str = "id IN (SELECT value FROM json_each(?1))";
const HAS_NO_CRASH: &str = "NOT EXISTS (SELECT 1 FROM tallies t WHERE t.source_id = sources.id)";

/// Lists those that a deletion in an earlier format has left, or a crash that a better one replaced.
pub fn emptied() -> Rule {
    let list = format!("{ADD} SELECT 'source', id FROM ROWS ON CONFLICT DO NOTHING");
    Rule { actions: vec![list], ..Rule::delete("sources", "id", HAS_NO_CRASH) }
}

pub fn listed(db: &Db) -> Result<Vec<SourceId>> {
    db.all("SELECT id FROM leftovers WHERE kind = 'source' ORDER BY id", &[])
}

/// Takes them off the list, and removes those that count no crash.
pub fn remove_empty(db: &Db, ids: &[SourceId]) -> Result {
    let ids = id_list(ids);
    db.run(&format!("DELETE FROM leftovers WHERE kind = 'source' AND {CHOSEN}"), &[&ids])?;
    let sql = format!("DELETE FROM sources WHERE {CHOSEN} AND {HAS_NO_CRASH} RETURNING binary_id, build_id");
    let (binaries, builds): (Vec<_>, Vec<_>) =
        db.all::<(BinaryId, BuildId)>(&sql, &[&ids])?.into_iter().unzip();
    if binaries.is_empty() {
        return Ok(());
    }
    let binaries = id_list(&binaries);
    db.run(HOURS_OF_CRASHES_ALONE, &[&binaries])?;
    db.run(&format!("DELETE FROM binaries WHERE {CHOSEN} AND {UNNAMED_BINARY}"), &[&binaries])?;
    db.run(&format!("DELETE FROM builds WHERE {CHOSEN} AND {UNNAMED_BUILD}"), &[&id_list(&builds)])
}

/// A crash counts as an hour of fuzzing, with its tool and its target.
const HOURS_OF_CRASHES_ALONE: &str = "DELETE FROM fuzzing_hours
    WHERE binary_id IN (SELECT value FROM json_each(?1)) AND executions = 0
    AND (binary_id, tool, target) NOT IN (
        SELECT s.binary_id, s.tool, s.target FROM sources s WHERE s.binary_id IN (SELECT value FROM json_each(?1))
        UNION SELECT f.binary_id, f.tool, f.target FROM fuzzers f WHERE f.binary_id IN (SELECT value FROM json_each(?1)))";

/// One that was seen before a fix stays: if it were forgotten, its next crash would regress that bug.
const UNNAMED_BINARY: &str = "NOT EXISTS (SELECT 1 FROM sources s WHERE s.binary_id = binaries.id)
    AND NOT EXISTS (SELECT 1 FROM fuzzing_hours h WHERE h.binary_id = binaries.id)
    AND NOT EXISTS (SELECT 1 FROM stored_builds s WHERE s.build_id = binaries.build_id)
    AND NOT EXISTS (SELECT 1 FROM fixes f WHERE f.product_id IN (0, binaries.product_id) AND f.last_binary >= binaries.id)
    AND id NOT IN (
        SELECT binary_id FROM replays WHERE binary_id IN (SELECT value FROM json_each(?1))
        UNION SELECT binary_id FROM fuzzers WHERE binary_id IN (SELECT value FROM json_each(?1))
        UNION SELECT binary_id FROM suspects UNION SELECT binary_id FROM proofs)";

const UNNAMED_BUILD: &str = "NOT EXISTS (SELECT 1 FROM binaries x WHERE x.build_id = builds.id)
    AND NOT EXISTS (SELECT 1 FROM sources s WHERE s.build_id = builds.id)
    AND NOT EXISTS (SELECT 1 FROM stored_builds s WHERE s.build_id = builds.id)
    AND id NOT IN (SELECT build_id FROM fuzzers WHERE build_id IN (SELECT value FROM json_each(?1)))";
