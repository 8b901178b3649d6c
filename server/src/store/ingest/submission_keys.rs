//! Keys of submissions, so that one that is sent again is stored once.

use std::collections::HashMap;

use crate::error::Result;
use crate::ids::CrashId;
use crate::store::Db;
use crate::store::db::sql::Rows;

const FIND: &str = "SELECT crash_id FROM submission_keys WHERE key = ?1";

pub fn crash(db: &Db, key: &str) -> Result<Option<CrashId>> {
    db.optional(FIND, &[&key])
}

/// Those of a batch's keys that are known. It must not outlive a transaction.
pub struct Keys(HashMap<String, CrashId>);

impl Keys {
    pub fn load(db: &Db, keys: impl Iterator<Item = String>) -> Result<Self> {
        let keys = Vec::from_iter(keys);
        let crashes = db.optional_for(FIND, Rows::of(&keys))?;
        Ok(Self(keys.into_iter().zip(crashes).filter_map(|(key, crash)| Some((key, crash?))).collect()))
    }

    pub fn crash(&self, key: &str) -> Option<CrashId> {
        self.0.get(key).copied()
    }

    /// No key may be given twice. One that is known passes to its new crash.
    pub fn add<'a>(&mut self, db: &Db, keys: impl Iterator<Item = (&'a String, CrashId)>) -> Result {
        let mut rows = Rows::default();
        for (key, crash) in keys {
            rows.push(&[key, &crash]);
            self.0.insert(key.clone(), crash);
        }
        db.run_for(
            "INSERT INTO submission_keys (key, crash_id) VALUES (?1, ?2)
             ON CONFLICT (key) DO UPDATE SET crash_id = excluded.crash_id",
            rows,
        )
    }
}
