//! What workers have shown of paths. Facts are of variants, so they follow a merge or a split.

use std::collections::BTreeMap;

use crashyard_shared::api::lifecycle::VersionRange;
use crashyard_shared::api::tasks::{Bisection, Reproduction};
use serde::{Deserialize, Serialize};

use super::leases::PathKey;
use crate::error::Result;
use crate::ids::{BugId, CrashId, ProductId, StoredBuildId};
use crate::store::db::sql::id_list;
use crate::store::fixes::testcases::PATH;
use crate::store::{Db, Json};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PathFacts {
    /// `None` if no testcase crashed on any stored build.
    pub reproduction: Option<Reproduction>,
    /// The last crash that had given it, and was deleted.
    #[serde(default)]
    pub deleted: Option<CrashId>,
    /// The sanitizer and the engine of that build.
    pub lane: (String, String),
    /// The newest build that it has crashed on.
    pub crashed_on: StoredBuildId,
    pub introduced: Option<Bisection>,
    pub fixed: Option<Bisection>,
    /// The newest build on which the whole bug has run clean.
    pub clean_on: Option<StoredBuildId>,
    /// Where it came back after that.
    pub returned: Option<Bisection>,
}

impl PathFacts {
    /// The builds that retention must leave.
    pub fn bounds(&self) -> impl Iterator<Item = StoredBuildId> {
        let ranges = [&self.introduced, &self.fixed, &self.returned].into_iter().flatten();
        ranges
            .flat_map(|it| it.lower.into_iter().chain([it.upper]))
            .chain([self.crashed_on])
            .chain(self.clean_on)
    }

    pub fn ranges(&self) -> [Option<&VersionRange>; 2] {
        [&self.introduced, &self.fixed].map(|it| it.as_ref().map(|it| &it.range))
    }
}

fn paths_of_bug() -> String {
    format!("SELECT {PATH} FROM parts p JOIN cohorts h ON h.id = p.cohort_id WHERE p.bug_id = ?1")
}

/// Also those of which nothing has been shown.
pub fn paths(db: &Db, bug: BugId, product: ProductId) -> Result<Vec<i64>> {
    db.all(&format!("{} AND h.product_id = ?2 AND p.count > 0", paths_of_bug()), &[&bug, &product])
}

pub fn of_bug(db: &Db, bug: BugId, product: ProductId) -> Result<BTreeMap<PathKey, PathFacts>> {
    let paths = paths_of_bug();
    let sql =
        format!("SELECT path, target, facts FROM path_facts WHERE path IN ({paths}) AND product_id + 0 = ?2");
    Ok(db
        .all(&sql, &[&bug, &product])?
        .into_iter()
        .map(|(path, target, Json(facts))| ((path, target), facts))
        .collect())
}

pub fn of_product(db: &Db, product: ProductId) -> Result<Vec<PathFacts>> {
    let all = db.all("SELECT facts FROM path_facts WHERE product_id = ?1", &[&product])?;
    Ok(all.into_iter().map(|Json(facts)| facts).collect())
}

pub fn change(
    db: &Db,
    product: ProductId,
    (path, target): &PathKey,
    edit: impl FnOnce(&mut PathFacts),
) -> Result {
    let known =
        db.optional("SELECT facts FROM path_facts WHERE path = ?1 AND target = ?2", &[path, target])?;
    let mut facts: PathFacts = known.map(|Json(facts)| facts).unwrap_or_default();
    edit(&mut facts);
    let [introduced, fixed] = facts.ranges().map(|range| range.filter(|it| it.exact || it.after.is_some()));
    let ends = |range: &VersionRange| match range.commit() {
        Some(commit) => commit.id.clone(),
        None => format!("{}..{}", range.after.as_deref().unwrap_or_default(), range.until),
    };
    let commits = introduced.zip(fixed).map(|(one, other)| format!("{} {}", ends(one), ends(other)));
    db.run(
        "INSERT INTO path_facts (path, target, product_id, facts, commits) VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT (path, target) DO UPDATE SET facts = ?4, commits = ?5",
        &[path, target, &product, &Json(&facts), &commits],
    )
}

/// To call before the crashes are deleted: a path that one of them reproduced is tried again with the others.
pub fn forget_reproductions(db: &Db, crashes: &[CrashId]) -> Result {
    let sql = format!(
        "SELECT f.product_id, f.path, f.target, f.facts FROM path_facts f WHERE f.path IN (
        SELECT {PATH} FROM crashes c JOIN parts p ON p.id = c.part_id JOIN cohorts h ON h.id = p.cohort_id
        WHERE c.id IN (SELECT value FROM json_each(?1)))"
    );
    for (product, path, target, Json(known)) in
        db.all::<(_, _, _, Json<PathFacts>)>(&sql, &[&id_list(crashes)])?
    {
        if let Some(crash) = known.reproduction.map(|it| it.crash).filter(|it| crashes.contains(it)) {
            change(db, product, &(path, target), |facts| {
                (facts.reproduction, facts.deleted) = (None, Some(crash))
            })?;
        }
    }
    Ok(())
}

/// The other bugs with a path that came and went with the same commits as one of this bug's, and that path's facts.
pub fn alike_in_commits(db: &Db, bug: BugId) -> Result<Vec<(BugId, Json<PathFacts>)>> {
    let paths = paths_of_bug();
    let sql = format!(
        "SELECT v.bug_id, o.facts FROM path_facts f JOIN path_facts o ON o.product_id = f.product_id AND o.commits = f.commits
         JOIN variants v ON v.id = o.path WHERE f.path IN ({paths}) AND v.bug_id <> ?1 ORDER BY 1 LIMIT 100"
    );
    db.all(&sql, &[&bug])
}

pub fn add_symptom(db: &Db, path: i64, crash: CrashId) -> Result {
    db.run(
        "INSERT INTO symptoms (path, other_path, crash_id)
         SELECT ?1, h.variant_id, c.id FROM crashes c JOIN parts p ON p.id = c.part_id JOIN cohorts h ON h.id = p.cohort_id
         WHERE c.id = ?2 AND h.variant_id <> ?1 ON CONFLICT DO NOTHING",
        &[&path, &crash],
    )
}

/// The other bugs that an input of this one shows under another sanitizer, each with a crash that has the input.
pub fn alike_in_input(db: &Db, bug: BugId) -> Result<Vec<(BugId, CrashId)>> {
    let paths = paths_of_bug();
    let of = |own: &str, other: &str| {
        format!(
            "SELECT v.bug_id, s.crash_id FROM symptoms s JOIN variants v ON v.id = s.{other}
             WHERE s.{own} IN ({paths}) AND v.bug_id <> ?1"
        )
    };
    db.all(&format!("{} UNION {} ORDER BY 1, 2", of("path", "other_path"), of("other_path", "path")), &[&bug])
}

/// Those of the product that are not muted, the open ones first and of those the newest.
pub fn bugs(db: &Db, product: ProductId) -> Result<Vec<BugId>> {
    db.all(
        "SELECT b.id FROM bugs b WHERE b.state <> 'ignored' AND b.id IN (
            SELECT p.bug_id FROM parts p JOIN cohorts h ON h.id = p.cohort_id WHERE h.product_id = ?1)
         ORDER BY b.state = 'verified', b.id DESC",
        &[&product],
    )
}
