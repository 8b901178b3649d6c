//! What differs between databases.

use super::sql::Db;
use crate::error::Result;

/// What differs between databases, besides the connection itself.
pub trait Driver: Send + Sync {
    fn connect(&self, writes: bool) -> Result<Box<Db>>;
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

    /// Outside any transaction: writes the database anew, without what was deleted from it.
    fn rewrite(&self) -> Result {
        Ok(())
    }

    /// Outside any transaction: empties the write-ahead log, if no reader needs it.
    fn truncate_log(&self) -> Result {
        Ok(())
    }
}
