//! Crashes whose testcase did not crash in every one of the collector's replays.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::bugs::BugState;
use crashyard_shared::api::crashes::CountFindings;
use crashyard_shared::api::submit::Rate;

use crate::error::Result;
use crate::ids::CrashId;
use crate::store::builds::sources;
use crate::store::db::sql::Rows;
use crate::store::{Conditions, Db};

const NEVER_REPRODUCED: &str =
    "r.hits = 0 AND NOT EXISTS (SELECT 1 FROM replays y WHERE y.crash_id = r.crash_id AND y.hits > 0)";

pub fn add(db: &Db, rates: impl Iterator<Item = (CrashId, Rate)>) -> Result {
    let mut rows = Rows::default();
    rates.for_each(|(crash, Rate { runs, hits })| rows.push(&[&crash, &runs, &hits]));
    db.run_for("INSERT INTO crash_rates (crash_id, runs, hits) VALUES (?1, ?2, ?3)", rows)
}

pub fn is_unreproduced(db: &Db, crash: CrashId) -> Result<bool> {
    db.exists(&format!("SELECT 1 FROM crash_rates r WHERE r.crash_id = ?1 AND {NEVER_REPRODUCED}"), &[&crash])
}

/// Those that are unread, or of open bugs.
pub fn unreproduced(db: &Db, scope: &Scope, of: &CountFindings) -> Result<i64> {
    let mut conditions = Conditions::default();
    sources::restrict(&mut conditions, scope);
    sources::of_build(&mut conditions, Some(&of.product), of.version.as_deref());
    conditions.compare("s.target =", of.target.as_ref());
    let open = conditions.among("b.state", &BugState::OPEN);
    let sql = format!(
        "SELECT COUNT(*) FROM crash_rates r CROSS JOIN crashes c CROSS JOIN sources s CROSS JOIN parts p
         WHERE {NEVER_REPRODUCED} AND c.id = r.crash_id AND s.id = c.source_id AND p.id = c.part_id AND {conditions}
             AND (p.bug_id IS NULL OR EXISTS (SELECT 1 FROM bugs b WHERE b.id = p.bug_id AND {open}))"
    );
    db.one(&sql, &conditions.params())
}
