//! Blobs as rows, written on connections of their own so that they hold up no transaction.

use parking_lot::Mutex;

use super::Postgres;
use super::connection::PostgresConnection;
use crate::error::Result;
use crate::store::Db;
use crate::store::db::blobs::Shelf;
use crate::store::db::sql::{Access, Connection};

const IDLE_CONNECTIONS: usize = 4;
/// The driver copies a blob several times, and a connection keeps its buffers at their largest. So larger ones
/// are written one at a time, and their connections are closed.
const SMALL_BYTES: usize = 2 << 20;

pub struct BlobTable {
    database: Postgres,
    idle: Mutex<Vec<PostgresConnection>>,
    large_write: Mutex<()>,
}

impl BlobTable {
    pub fn new(database: Postgres) -> Self {
        Self { database, idle: Mutex::default(), large_write: Mutex::default() }
    }

    fn with<T>(&self, access: Access, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.moving(access, work, |_| 0)
    }

    /// `bytes` tells the size of the blob that was moved.
    fn moving<T>(
        &self,
        access: Access,
        work: impl FnOnce(&Db) -> Result<T>,
        bytes: impl FnOnce(&T) -> usize,
    ) -> Result<T> {
        let begin = |db: PostgresConnection| {
            if access == Access::Read { db.begin(access) } else { db.begin_out_of_turn() }.map(|()| db)
        };
        // One that has waited may have been lost.
        let idle = self.idle.lock().pop();
        let db = idle.and_then(|db| begin(db).ok()).map_or_else(|| begin(self.database.connection()?), Ok)?;
        let value = work(&db)?;
        db.commit()?;
        let mut idle = self.idle.lock();
        if idle.len() < IDLE_CONNECTIONS && bytes(&value) <= SMALL_BYTES {
            idle.push(db);
        }
        Ok(value)
    }
}

impl Shelf for BlobTable {
    fn put(&self, name: &str, content: &[u8]) -> Result {
        let sql =
            "INSERT INTO blobs (name, content) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET content = ?2";
        let _turn = (content.len() > SMALL_BYTES).then(|| self.large_write.lock());
        self.moving(Access::Write, |db| db.run(sql, &[&name, &content]), |()| content.len())
    }

    fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let read = |db: &Db| db.optional("SELECT content FROM blobs WHERE name = ?1", &[&name]);
        self.moving(Access::Read, read, |found: &Option<Vec<u8>>| found.as_ref().map_or(0, Vec::len))
    }

    fn remove(&self, name: &str) -> Result {
        self.with(Access::Write, |db| db.run("DELETE FROM blobs WHERE name = ?1", &[&name]))
    }

    fn names(&self) -> Result<Vec<String>> {
        self.with(Access::Read, |db| db.all("SELECT name FROM blobs", &[]))
    }
}
