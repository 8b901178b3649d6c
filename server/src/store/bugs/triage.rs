//! Assignees and labels.

use crashyard_shared::api::account::Scope;

use super::bug_list;
use crate::error::Result;
use crate::ids::BugId;
use crate::store::db::sql::Rows;
use crate::store::{Conditions, Db};

pub fn set_assignee(db: &Db, bug: BugId, assignee: Option<&str>) -> Result {
    set_assignees(db, [(bug, assignee)])
}

/// Each bug at most once.
pub fn set_assignees<'a>(db: &Db, all: impl IntoIterator<Item = (BugId, Option<&'a str>)>) -> Result {
    let mut rows = Rows::default();
    all.into_iter().for_each(|(bug, assignee)| rows.push(&[&bug, &assignee]));
    db.run_for("UPDATE bugs SET assignee = ?2 WHERE id = ?1", rows)
}

const LABELS: &str = "SELECT label FROM bug_labels WHERE bug_id = ?1 ORDER BY label";

pub fn labels(db: &Db, bug: BugId) -> Result<Vec<String>> {
    db.all(LABELS, &[&bug])
}

pub fn labels_of_each(db: &Db, bugs: &[BugId]) -> Result<Vec<Vec<String>>> {
    db.all_for(LABELS, Rows::of(bugs))
}

pub fn change_labels(db: &Db, bug: BugId, add: &[String], remove: &[String]) -> Result {
    change_labels_of_each(db, [(bug, add, remove)])
}

/// Each bug comes with the labels to add, and those to remove.
pub fn change_labels_of_each<'a>(
    db: &Db,
    all: impl IntoIterator<Item = (BugId, &'a [String], &'a [String])>,
) -> Result {
    let (mut added, mut removed) = (Rows::default(), Rows::default());
    for (bug, add, remove) in all {
        add.iter().for_each(|label| added.push(&[&bug, label]));
        remove.iter().for_each(|label| removed.push(&[&bug, label]));
    }
    db.run_for("DELETE FROM bug_labels WHERE bug_id = ?1 AND label = ?2", removed)?;
    db.run_for("INSERT INTO bug_labels (bug_id, label) VALUES (?1, ?2) ON CONFLICT DO NOTHING", added)
}

pub fn labels_in_use(db: &Db, scope: &Scope) -> Result<Vec<String>> {
    let mut conditions = Conditions::default();
    let bugs = bug_list::visible_bugs(&mut conditions, scope, None);
    let sql = format!(
        "SELECT DISTINCT l.label FROM bug_labels l JOIN {bugs} ON b.id = l.bug_id
         WHERE b.merged_into IS NULL ORDER BY 1 LIMIT 500"
    );
    db.all(&sql, &conditions.params())
}

/// Those of `ids` that exist and that `scope` allows.
pub fn visible(db: &Db, scope: &Scope, ids: &[BugId]) -> Result<Vec<BugId>> {
    let mut conditions = Conditions::default();
    let bugs = bug_list::visible_bugs(&mut conditions, scope, Some(ids));
    conditions.among_ids("b.id", ids);
    db.all(&format!("SELECT b.id FROM {bugs} WHERE {conditions}"), &conditions.params())
}

/// How many of the bug's crashes `scope` allows. `None` if it does not allow the bug.
pub fn visible_count(db: &Db, scope: &Scope, bug: BugId) -> Result<Option<i64>> {
    let mut conditions = Conditions::default();
    let bugs = bug_list::visible_bugs(&mut conditions, scope, Some(&[bug]));
    conditions.compare("b.id =", Some(bug));
    db.optional(&format!("SELECT b.count FROM {bugs} WHERE {conditions}"), &conditions.params())
}
