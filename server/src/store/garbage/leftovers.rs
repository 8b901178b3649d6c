//! The rows that were derived from deleted crashes, and the list of those that are still to be looked at.

use super::expiry;
use super::sweep::Rule;
use crate::error::Result;
use crate::ids::{BugId, CohortId, CrashId, VariantId};
use crate::store::Db;
use crate::store::crashes::cohorts::Cohort;
use crate::store::db::sql::id_list;

pub(super) const ADD: &str = "INSERT INTO leftovers (kind, id)";
/// Bugs that have lost crashes.
const BUGS: &str = "(SELECT id FROM leftovers WHERE kind = 'bug')";
/// Bugs whose titles may have come from those.
const TITLES: &str = "(SELECT id FROM leftovers WHERE kind = 'title')";
const HAS_NO_CRASH: &str = "NOT EXISTS (SELECT 1 FROM parts p WHERE p.cohort_id = h.id AND p.count > 0)";

/// To call before the crashes are deleted.
pub fn note_deleted(db: &Db, crashes: &[CrashId]) -> Result {
    [("cohort", "p.cohort_id"), ("bug", "p.bug_id"), ("source", "c.source_id")].into_iter().try_for_each(
        |(kind, id)| {
            let sql = format!(
                "{ADD} SELECT DISTINCT '{kind}', {id} FROM crashes c JOIN parts p ON p.id = c.part_id
             WHERE c.id IN (SELECT value FROM json_each(?1)) AND {id} IS NOT NULL ON CONFLICT DO NOTHING"
            );
            db.run(&sql, &[&id_list(crashes)])
        },
    )
}

/// Lists the cohorts that a newer parser, or a deletion in an earlier format, has left without crashes.
pub fn emptied_cohorts() -> Rule {
    let test = HAS_NO_CRASH.replace("h.id", "cohorts.id");
    let list = format!("{ADD} SELECT 'cohort', id FROM ROWS ON CONFLICT DO NOTHING");
    Rule { actions: vec![list], ..Rule::delete("cohorts", "id", test) }
}

pub fn any(db: &Db) -> Result<bool> {
    db.exists("SELECT 1 FROM leftovers", &[])
}

pub fn cohorts(db: &Db, after: CohortId, limit: usize) -> Result<Vec<CohortId>> {
    db.all(
        "SELECT id FROM leftovers WHERE kind = 'cohort' AND id > ?1 ORDER BY id LIMIT ?2",
        &[&after, &limit],
    )
}

/// Takes it off the list. `None` if it is gone.
pub fn take_cohort(db: &Db, id: CohortId) -> Result<Option<Cohort>> {
    db.run("DELETE FROM leftovers WHERE kind = 'cohort' AND id = ?1", &[&id])?;
    db.optional("SELECT id, variant_id, product_id FROM cohorts WHERE id = ?1", &[&id])
}

pub fn oldest_crash(db: &Db, cohort: CohortId) -> Result<Option<CrashId>> {
    let sql =
        "SELECT MIN(c.id) FROM parts p CROSS JOIN crashes c WHERE p.cohort_id = ?1 AND c.part_id = p.id";
    db.one(sql, &[&cohort])
}

pub fn short_signature(db: &Db, cohort: CohortId) -> Result<String> {
    db.one("SELECT short_signature FROM cohorts WHERE id = ?1", &[&cohort])
}

pub fn set_short_signature(db: &Db, cohort: CohortId, text: &str) -> Result {
    db.run("UPDATE cohorts SET short_signature = ?2 WHERE id = ?1", &[&cohort, &text])
}

/// Removes the cohort unless it counts a crash, and says whether it did.
pub fn remove_if_empty(db: &Db, cohort: CohortId) -> Result<bool> {
    if !db.exists(&format!("SELECT 1 FROM cohorts h WHERE h.id = ?1 AND {HAS_NO_CRASH}"), &[&cohort])? {
        return Ok(false);
    }
    const OF_PARTS: &str = "part_id IN (SELECT id FROM parts WHERE cohort_id = ?1)";
    let follow_crashes = format!(
        "UPDATE replays SET part_id = COALESCE((SELECT c.part_id FROM crashes c WHERE c.id = replays.crash_id), part_id)
         WHERE {OF_PARTS}"
    );
    db.run(&follow_crashes, &[&cohort])?;
    let stay_with_bugs = format!(
        "UPDATE checks SET part_id = NULL, bug_id = COALESCE((SELECT p.bug_id FROM parts p WHERE p.id = checks.part_id), bug_id)
         WHERE {OF_PARTS}"
    );
    db.run(&stay_with_bugs, &[&cohort])?;
    for rows in [
        &format!("replays WHERE {OF_PARTS}"),
        "path_facts WHERE path = 0 - ?1",
        "parts WHERE cohort_id = ?1",
        "cohort_readings WHERE cohort_id = ?1",
        "cohorts WHERE id = ?1",
    ] {
        db.run(&format!("DELETE FROM {rows}"), &[&cohort])?;
    }
    Ok(true)
}

pub fn remove_variant(db: &Db, variant: VariantId) -> Result {
    let all = [
        "path_facts WHERE path = ?1",
        "symptoms WHERE path = ?1 OR other_path = ?1",
        "dismissals WHERE variant_id = ?1",
        "variant_evidence WHERE variant_id = ?1",
        "variants WHERE id = ?1",
    ];
    all.into_iter().try_for_each(|rows| db.run(&format!("DELETE FROM {rows}"), &[&variant]))
}

pub fn note_title(db: &Db, bug: BugId) -> Result {
    db.run(&format!("{ADD} VALUES ('title', ?1) ON CONFLICT DO NOTHING"), &[&bug])
}

pub fn titles(db: &Db) -> Result<Vec<BugId>> {
    db.all(&format!("SELECT x.id FROM {TITLES} x ORDER BY 1"), &[])
}

/// Of a bug that has nothing left, or was merged.
pub fn forget_notes(db: &Db, bug: BugId) -> Result {
    ["bug_notes", "checks"]
        .into_iter()
        .try_for_each(|table| db.run(&format!("DELETE FROM {table} WHERE bug_id = ?1"), &[&bug]))
}

/// Ends the copies of the listed bugs' titles and logs. `blank` is the title of a bug that has nothing left.
pub fn copies(blank: &str) -> Vec<Rule> {
    let is_blank = |table| {
        format!(
            "bug_id IN {TITLES} AND EXISTS (SELECT 1 FROM bugs b WHERE b.id = {table}.bug_id AND b.title = '{blank}')"
        )
    };
    let title = "(SELECT b.title FROM bugs b WHERE b.id = notices.bug_id)";
    vec![
        Rule::delete("notices", "id", is_blank("notices")),
        Rule::update(
            "notices",
            "id",
            &format!("title = {title}"),
            format!("bug_id IN {TITLES} AND title <> {title}"),
        ),
        Rule::delete("tasks", "id", is_blank("tasks")),
        expiry::events(format!("author IS NULL AND undoable = 0 AND {}", is_blank("events"))),
        expiry::inbox_without_notices(),
        Rule::delete("leftovers", "kind, id", "kind = 'title'"),
    ]
}

/// A task's log may quote what a testcase printed.
pub fn task_logs() -> Vec<Rule> {
    let has_log = "EXISTS (SELECT 1 FROM tasks t WHERE t.bug_id = leftovers.id AND t.log <> '')";
    vec![
        Rule::update("tasks", "id", "log = ''", format!("log <> '' AND bug_id IN {BUGS}")),
        Rule::delete("leftovers", "kind, id", format!("kind = 'bug' AND NOT {has_log}")),
    ]
}
