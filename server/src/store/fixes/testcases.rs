//! The stored testcases of a bug's paths.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::bugs::BugState;

use crate::error::Result;
use crate::ids::{BinaryId, BucketId, BugId, CohortId, CrashId, PartId, SourceId, TestcaseId};
use crate::store::bugs::bug_list;
use crate::store::builds::sources::{self, PRODUCT};
use crate::store::crashes::counts::QUALITY_STEP;
use crate::store::db::sql::from_row;
use crate::store::{Conditions, Db};

/// The path of the cohort `h`. An unread crash in a bucket has no variant, and is a path of its own.
pub(in crate::store) const PATH: &str = "COALESCE(h.variant_id, -h.id)";

/// The crashes of one part from one source.
pub struct Tally {
    pub path: i64,
    pub product: String,
    pub target: String,
    pub cohort: CohortId,
    pub part: PartId,
    pub source: SourceId,
    pub best_rank: Option<i64>,
    pub best_crash: Option<CrashId>,
}
from_row!(Tally { path, product, target, cohort, part, source, best_rank, best_crash });

#[derive(Clone)]
pub struct Stored {
    pub crash: CrashId,
    pub testcase: TestcaseId,
    pub rank: i64,
    pub part: PartId,
    pub source: SourceId,
    pub bucket: Option<BucketId>,
    /// Of the collector's replays, unless all crashed; as is `hits`.
    pub runs: Option<u32>,
    pub hits: Option<u32>,
}
from_row!(Stored { crash, testcase, rank, part, source, bucket, runs, hits });

/// Those of the latest sources first.
pub fn tallies(db: &Db, scope: &Scope, bug: BugId) -> Result<Vec<Tally>> {
    let mut conditions = Conditions::default();
    conditions.compare("p.bug_id =", Some(bug));
    sources::restrict(&mut conditions, scope);
    let sql = format!(
        "SELECT {PATH}, {PRODUCT}, s.target, h.id, p.id, s.id, t.best_rank, t.best_crash
         FROM parts p CROSS JOIN cohorts h CROSS JOIN tallies t CROSS JOIN sources s
         WHERE {conditions} AND h.id = p.cohort_id AND t.part_id = p.id AND s.id = t.source_id ORDER BY s.id DESC, p.id DESC"
    );
    db.all(&sql, &conditions.params())
}

fn select(from: &str, rest: &str) -> String {
    format!(
        "SELECT c.id, c.testcase_id, c.testcase_quality * {QUALITY_STEP} + c.testcase_size, c.part_id, c.source_id,
             p.bucket_id, r.runs, r.hits
         FROM {from} JOIN parts p ON p.id = c.part_id LEFT JOIN crash_rates r ON r.crash_id = c.id
         WHERE c.testcase_id IS NOT NULL AND {rest}"
    )
}

pub fn newest(db: &Db, tally: &Tally, until: CrashId, limit: usize) -> Result<Vec<Stored>> {
    let rest =
        "c.part_id = ?1 AND c.source_id = ?2 AND c.id + 0 <= ?3 ORDER BY c.created DESC, c.id DESC LIMIT ?4";
    db.all(&select("crashes c", rest), &[&tally.part, &tally.source, &until, &limit])
}

pub fn of_crash(db: &Db, crash: CrashId) -> Result<Option<Stored>> {
    db.optional(&select("crashes c", "c.id = ?1"), &[&crash])
}

/// Those that made the bug regress.
pub fn regressing(db: &Db, bug: BugId) -> Result<Vec<Stored>> {
    db.all(
        &select("regressing_crashes g CROSS JOIN crashes c", "c.id = g.crash_id AND p.bug_id = ?1"),
        &[&bug],
    )
}

/// If `best` ran clean in its last replay: the best that crashed on that build or made the bug regress, and has not run clean since.
pub fn still_crashing(db: &Db, scope: &Scope, bug: BugId, best: CrashId) -> Result<Option<Stored>> {
    let last = "SELECT binary_id, hits FROM replays WHERE crash_id = ?1 ORDER BY id DESC LIMIT 1";
    let Some((binary, 0)) = db.optional::<(BinaryId, i64)>(last, &[&best])? else { return Ok(None) };
    let mut conditions = Conditions::default();
    let binary = conditions.bind(binary);
    conditions.compare("p.bug_id =", Some(bug));
    sources::restrict(&mut conditions, scope);
    let from = format!(
        "(SELECT crash_id FROM replays WHERE binary_id = {binary} AND hits > 0 UNION SELECT crash_id FROM regressing_crashes) x
         JOIN crashes c ON c.id = x.crash_id JOIN sources s ON s.id = c.source_id"
    );
    let rest = format!(
        "{conditions} AND COALESCE((SELECT y.hits FROM replays y WHERE y.crash_id = c.id ORDER BY y.id DESC LIMIT 1), 1) > 0
         ORDER BY 3, 1 DESC LIMIT 1"
    );
    db.optional(&select(&from, &rest), &conditions.params())
}

/// The bugs that are in one of the states as far as the scope's products go, with each target that has hit them.
pub fn bugs_and_targets(db: &Db, scope: &Scope, states: &[BugState]) -> Result<Vec<(BugId, String)>> {
    let mut conditions = Conditions::default();
    sources::restrict(&mut conditions, scope);
    let state = bug_list::state_in(&mut conditions, scope.products.as_deref());
    let in_state = conditions.among(&state, states);
    let sql = format!(
        "SELECT DISTINCT b.id, s.target FROM bugs b CROSS JOIN parts p CROSS JOIN tallies t CROSS JOIN sources s
         WHERE {conditions} AND {in_state} AND p.bug_id = b.id AND t.part_id = p.id AND s.id = t.source_id ORDER BY 1, 2"
    );
    db.all(&sql, &conditions.params())
}
