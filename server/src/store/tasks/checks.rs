//! Workers' last checks for a fix. One that failed on a testcase is kept with that crash's part, and so is always of the
//! bug that has the crash now.

use crashyard_shared::api::lifecycle::{CheckResult, FixCheck, VersionRange};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::ids::{BinaryId, BugId, CrashId, PartId, ProductId, StoredBuildId};
use crate::store::builds::stored;
use crate::store::{Db, Json};

const OF_BUG: &str = "SELECT id FROM checks WHERE bug_id = ?1 AND product_id = ?2 AND part_id IS NULL
    UNION ALL SELECT k.id FROM parts p CROSS JOIN checks k WHERE p.bug_id = ?1 AND k.part_id = p.id AND k.product_id = ?2";

#[derive(Clone, Serialize, Deserialize)]
pub struct CheckRecord {
    pub check: FixCheck,
    /// The last of those that it ran.
    pub binary: BinaryId,
    pub builds: Vec<StoredBuildId>,
    /// The crashes with inputs that got through an earlier fix.
    pub through: Vec<CrashId>,
    /// A worker has proven a fix, and none has seen the bug since.
    pub was_proven: bool,
    /// Of a proof that a later check has overturned: its binary, and where the bug went then.
    #[serde(default)]
    pub former_fix: Option<(BinaryId, VersionRange)>,
}

/// A merged bug may have several: that of the latest build counts, and of those one that has failed.
pub fn last(db: &Db, bug: BugId, product: ProductId) -> Result<Option<CheckRecord>> {
    let sql = format!("SELECT bug_id, record FROM checks WHERE id IN ({OF_BUG}) ORDER BY id");
    let mut ranked = Vec::new();
    for (checked, Json(mut record)) in db.all::<(BugId, Json<CheckRecord>)>(&sql, &[&bug, &product])? {
        // The testcases that ran clean were those of another bug.
        if let (CheckResult::Bypassed, Some(crash), true) =
            (record.check.result, record.check.crash, checked != bug)
        {
            record.check.result = CheckResult::Crashes;
            record.check.text = format!("The testcase of crash {crash} shows the bug.");
        }
        let places: Result<Vec<_>> = record.builds.iter().map(|&build| stored::position(db, build)).collect();
        ranked.push(((places?.into_iter().max(), record.check.result.shows_bug()), record));
    }
    Ok(ranked.into_iter().max_by_key(|it| it.0).map(|it| it.1))
}

pub fn replace(db: &Db, bug: BugId, product: ProductId, record: &CheckRecord) -> Result {
    let sql = "SELECT p.id FROM crashes c JOIN parts p ON p.id = c.part_id WHERE c.id = ?1 AND p.bug_id = ?2";
    let part: Option<PartId> = match record.check.crash.filter(|_| record.check.result.shows_bug()) {
        Some(crash) => db.optional(sql, &[&crash, &bug])?,
        None => None,
    };
    db.run(&format!("DELETE FROM checks WHERE id IN ({OF_BUG})"), &[&bug, &product])?;
    db.run(
        "INSERT INTO checks (bug_id, product_id, part_id, record) VALUES (?1, ?2, ?3, ?4)",
        &[&bug, &product, &part, &Json(record)],
    )
}
