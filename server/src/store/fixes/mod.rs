//! Fixes, and the binaries on which they were proven.

pub mod effort;
pub mod replays;
pub mod suspects;
pub mod testcases;

use serde::{Deserialize, Serialize};

use super::Db;
use super::db::sql::{Rows, from_row};
use crate::error::Result;
use crate::ids::{BinaryId, BugId, ProductId};

/// The bug `b` has a fix that holds, though that of another product may not.
const HOLDS: &str = "b.merged_into IS NULL AND (b.state IN ('fixed', 'verified') OR b.state = 'regressed'
    AND (SELECT COUNT(o.regressed_on) BETWEEN 1 AND COUNT(*) - 1 FROM fixes o WHERE o.bug_id = b.id))";
const COLUMNS: &str = "product_id, version, at, noted, last_binary, last_broken, regressed_on";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    /// 0, which stands for any, if the bug had no crash.
    pub product: ProductId,
    pub version: Option<String>,
    pub at: i64,
    pub noted: i64,
    pub last_binary: BinaryId,
    #[serde(default)]
    pub last_broken: BinaryId,
    pub regressed_on: Option<String>,
}
from_row!(Fix { product, version, at, noted, last_binary, last_broken, regressed_on });

impl Fix {
    /// That of [`of_bug`].
    pub fn order(&self) -> (bool, ProductId) {
        (self.regressed_on.is_none(), self.product)
    }

    pub fn is_of(&self, product: ProductId) -> bool {
        self.product == product || self.product == ProductId::default()
    }

    /// Whatever has crashed before or since.
    fn is_same_claim(&self, other: &Self) -> bool {
        Self { last_broken: other.last_broken, ..self.unbroken() } == other.unbroken()
    }

    pub fn unbroken(&self) -> Self {
        Self { regressed_on: None, ..self.clone() }
    }
}

fn select_of_bug() -> String {
    format!("SELECT {COLUMNS} FROM fixes WHERE bug_id = ?1 ORDER BY regressed_on IS NULL, product_id")
}

/// One on which the bug came back comes first.
pub fn of_bug(db: &Db, bug: BugId) -> Result<Vec<Fix>> {
    db.all(&select_of_bug(), &[&bug])
}

pub fn of_bugs(db: &Db, bugs: &[BugId]) -> Result<Vec<Vec<Fix>>> {
    db.all_for(&select_of_bug(), Rows::of(bugs))
}

/// Each bug at most once. What was judged or proven of a fix goes with it.
pub fn set(db: &Db, all: &[(BugId, &[Fix])]) -> Result {
    let [mut changed, mut gone, mut added]: [Rows; 3] = Default::default();
    let before = of_bugs(db, &Vec::from_iter(all.iter().map(|it| it.0)))?;
    for ((bug, fixes), before) in all.iter().zip(before).filter(|((_, fixes), before)| before != fixes) {
        changed.push(&[bug]);
        for old in before.iter().filter(|old| fixes.iter().all(|new| !new.is_same_claim(old))) {
            gone.push(&[bug, &old.product]);
        }
        for Fix { product, version, at, noted, last_binary, last_broken, regressed_on } in *fixes {
            added.push(&[bug, product, version, at, noted, last_binary, last_broken, regressed_on]);
        }
    }
    let proofs = "DELETE FROM proofs WHERE bug_id = ?1
        AND (SELECT x.product_id FROM binaries x WHERE x.id = proofs.binary_id) = ?2";
    db.run_for(proofs, gone)?;
    db.run_for("DELETE FROM suspects WHERE bug_id = ?1", Rows(changed.0.clone()))?;
    db.run_for("DELETE FROM fixes WHERE bug_id = ?1", changed)?;
    db.run_for(
        &format!("INSERT INTO fixes (bug_id, {COLUMNS}) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"),
        added,
    )
}

/// Those of the bugs with a fix that holds.
pub fn holding(db: &Db, bugs: &[BugId]) -> Result<Vec<BugId>> {
    let sql = format!("SELECT b.id FROM bugs b WHERE b.id = ?1 AND {HOLDS}");
    Ok(db.all_for(&sql, Rows::of(bugs))?.concat())
}

/// The product's binaries on which the bug, or a replay of it, had crashed by then, by id.
pub fn crashed_on(db: &Db, bug: BugId, product: ProductId, until: i64) -> Result<Vec<BinaryId>> {
    db.all(
        "SELECT s.binary_id FROM parts p CROSS JOIN tallies t CROSS JOIN sources s
         WHERE p.bug_id = ?1 AND t.part_id = p.id AND t.first_seen <= ?3 AND s.id = t.source_id AND s.product_id = ?2
         UNION SELECT r.binary_id FROM parts p CROSS JOIN replays r CROSS JOIN binaries x
         WHERE p.bug_id = ?1 AND r.part_id = p.id AND r.hits > 0 AND r.created <= ?3 AND x.id = r.binary_id AND x.product_id = ?2
         ORDER BY 1",
        &[&bug, &product, &until],
    )
}

/// For each bug, the last of [`crashed_on`] in each product.
pub fn last_crashed_on(db: &Db, bugs: &[BugId], until: i64) -> Result<Vec<Vec<(ProductId, BinaryId)>>> {
    let mut rows = Rows::default();
    bugs.iter().for_each(|bug| rows.push(&[bug, &until]));
    db.all_for(
        "SELECT y.product_id, MAX(y.binary_id) FROM (
             SELECT s.product_id, s.binary_id FROM parts p CROSS JOIN tallies t CROSS JOIN sources s
             WHERE p.bug_id = ?1 AND t.part_id = p.id AND t.first_seen <= ?2 AND s.id = t.source_id
             UNION ALL SELECT x.product_id, r.binary_id FROM parts p CROSS JOIN replays r CROSS JOIN binaries x
             WHERE p.bug_id = ?1 AND r.part_id = p.id AND r.hits > 0 AND r.created <= ?2 AND x.id = r.binary_id) y
         GROUP BY 1",
        rows,
    )
}

pub fn proofs(db: &Db, bug: BugId) -> Result<Vec<BinaryId>> {
    db.all("SELECT binary_id FROM proofs WHERE bug_id = ?1", &[&bug])
}

pub fn add_proof(db: &Db, bug: BugId, binary: BinaryId) -> Result {
    db.run("INSERT INTO proofs (bug_id, binary_id) VALUES (?1, ?2) ON CONFLICT DO NOTHING", &[&bug, &binary])
}
