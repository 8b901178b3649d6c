//! The SQL interface on PostgreSQL, which any number of servers can share.

mod address;
mod blobs;
mod certificates;
mod connection;
mod dialect;
mod options;
mod session;
mod turns;
mod values;

use super::driver::Driver;
use crate::error::Result;
use crate::store::Db;
pub use address::Postgres;
pub use blobs::BlobTable;

impl Driver for Postgres {
    fn connect(&self, _writes: bool) -> Result<Box<Db>> {
        Ok(Box::new(self.connection()?))
    }

    fn has_table(&self, db: &Db, name: &str) -> Result<bool> {
        db.exists("SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?1", &[&name])
    }

    fn set_up(&self, db: &Db) -> Result {
        db.script(include_str!("prelude.sql"))
    }

    fn migrate(&self, db: &Db, migration: &str) -> Result {
        db.script(&dialect::schema(migration))
    }

    fn last_id(&self, db: &Db, table: &str) -> Result<i64> {
        db.one("SELECT COALESCE(pg_sequence_last_value(CAST(?1 || '_ids' AS regclass)), 0)", &[&table])
    }

    fn skip_ids(&self, db: &Db, table: &str, last: i64) -> Result {
        if last > self.last_id(db, table)? {
            db.run("SELECT setval(CAST(?1 || '_ids' AS regclass), ?2)", &[&table, &last])?;
        }
        Ok(())
    }
}
