//! All SQL, one module a subject. Functions take the [`Db`] of a [`Store::read`] or [`Store::write`].

pub mod accounts;
pub mod admin;
pub mod backup;
pub mod blobs;
pub mod bodies;
pub mod bucket_list;
pub mod buckets;
pub mod bug_list;
pub mod bug_rows;
pub mod bugs;
pub mod check;
pub mod checkpoints;
pub mod cohorts;
pub mod conditions;
pub mod copy;
pub mod counts;
pub mod coverage;
pub mod crash_list;
pub mod crashes;
pub mod effort;
pub mod events;
pub mod fleet;
pub mod groups;
pub mod ignored_frames;
pub mod imports;
pub mod jobs;
pub mod lifecycle;
pub mod location;
pub mod login_attempts;
pub mod lookups;
mod migrations;
pub mod notifications;
pub mod parts;
mod periods;
pub mod piles;
mod postgres;
pub mod replays;
pub mod retention;
mod schema;
pub mod settings;
pub mod sources;
pub mod sql;
mod sqlite;
pub mod testcases;
pub mod totals;
mod values;

use std::path::{Path, PathBuf};

use parking_lot::{FairMutex, Mutex};

use crate::error::Result;
use blobs::Blobs;
pub use conditions::Conditions;
pub use sql::Db;
pub use values::Json;

/// More readers than this are closed after use.
const IDLE_READERS: usize = 8;

/// What differs between databases, besides the connection itself.
trait Driver: Send + Sync {
    fn connect(&self, writes: bool) -> Result<Box<Db>>;
    /// A reader sees one snapshot. A writer waits until it is the only one, in any process.
    fn begin(&self, db: &Db, writes: bool) -> Result;
    fn has_table(&self, db: &Db, name: &str) -> Result<bool>;
    /// Runs before the first migration.
    fn set_up(&self, db: &Db) -> Result;
    /// Runs statements that are written in SQLite's types.
    fn migrate(&self, db: &Db, migration: &str) -> Result;
    /// The highest id that the table has ever had.
    fn last_id(&self, db: &Db, table: &str) -> Result<i64>;
    /// New rows of the table get higher ids than `last`.
    fn skip_ids(&self, db: &Db, table: &str, last: i64) -> Result;

    /// What the database itself finds damaged.
    fn verify(&self, _db: &Db) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Gives some free space back to the file system, and says whether there is more.
    fn reclaim_some(&self, _db: &Db) -> Result<bool> {
        Ok(false)
    }

    /// Outside any transaction: empties the write-ahead log, if no reader needs it.
    fn truncate_log(&self) -> Result {
        Ok(())
    }
}

pub struct Store {
    driver: Box<dyn Driver>,
    /// Fair, so that a flood of crashes does not starve a person's edit.
    writer: FairMutex<Option<Box<Db>>>,
    readers: Mutex<Vec<Box<Db>>>,
    pub blobs: Blobs,
    directory: PathBuf,
    shared: bool,
}

impl Store {
    /// Whether other servers may have the same database.
    pub fn is_shared(&self) -> bool {
        self.shared
    }

    /// The data directory. Of what is in it, only the database and `blobs` cannot be made again.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// New rows of the table get higher ids than `last`.
    pub fn skip_ids(&self, db: &Db, table: &str, last: i64) -> Result {
        self.driver.skip_ids(db, table, last)
    }

    /// In short steps, so that ingest goes on. PostgreSQL reuses free space by itself.
    pub fn reclaim_space(&self) -> Result {
        while self.write(|db| self.driver.reclaim_some(db))? {}
        let _no_writes = self.writer.lock();
        self.driver.truncate_log()
    }

    /// Runs `work` on one snapshot.
    pub fn read<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let idle = self.readers.lock().pop();
        let db = self.begin(idle, false)?;
        let result = work(&*db);
        if db.run("ROLLBACK", &[]).is_ok() {
            let mut readers = self.readers.lock();
            if readers.len() < IDLE_READERS {
                readers.push(db);
            }
        }
        result
    }

    /// Runs `work` in a transaction that is on disk when this returns. Every other write waits
    /// meanwhile, ingest too: keep it short, call no outside service, and do not nest it.
    pub fn write<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let mut writer = self.writer.lock();
        // If `work` panics, the connection is dropped, which rolls back.
        let db = self.begin(writer.take(), true)?;
        let result = work(&*db).and_then(|value| db.run("COMMIT", &[]).map(|()| value));
        if result.is_ok() || db.run("ROLLBACK", &[]).is_ok() {
            *writer = Some(db);
        }
        result
    }

    /// A connection that has waited may have been lost; a new one then takes its place.
    fn begin(&self, idle: Option<Box<Db>>, writes: bool) -> Result<Box<Db>> {
        if let Some(db) = idle.filter(|db| self.driver.begin(&**db, writes).is_ok()) {
            return Ok(db);
        }
        let db = self.driver.connect(writes)?;
        self.driver.begin(&*db, writes)?;
        Ok(db)
    }
}
