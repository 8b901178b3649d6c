//! Blobs as rows, written on connections of their own so that they hold up no transaction.

use parking_lot::Mutex;

use super::Postgres;
use super::connection::PostgresConnection;
use crate::error::Result;
use crate::store::Db;
use crate::store::db::blobs::Shelf;
use crate::store::db::sql::{Access, Connection};

const IDLE_CONNECTIONS: usize = 4;

pub struct BlobTable {
    database: Postgres,
    idle: Mutex<Vec<PostgresConnection>>,
}

impl BlobTable {
    pub fn new(database: Postgres) -> Self {
        Self { database, idle: Mutex::default() }
    }

    fn with<T>(&self, access: Access, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let begin = |db: PostgresConnection| {
            if access == Access::Read { db.begin(access) } else { db.begin_out_of_turn() }.map(|()| db)
        };
        // One that has waited may have been lost.
        let idle = self.idle.lock().pop();
        let db = idle.and_then(|db| begin(db).ok()).map_or_else(|| begin(self.database.connection()?), Ok)?;
        let value = work(&db)?;
        db.commit()?;
        let mut idle = self.idle.lock();
        if idle.len() < IDLE_CONNECTIONS {
            idle.push(db);
        }
        Ok(value)
    }
}

impl Shelf for BlobTable {
    fn put(&self, name: &str, content: &[u8]) -> Result {
        let sql =
            "INSERT INTO blobs (name, content) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET content = ?2";
        self.with(Access::Write, |db| db.run(sql, &[&name, &content]))
    }

    fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.with(Access::Read, |db| db.optional("SELECT content FROM blobs WHERE name = ?1", &[&name]))
    }

    fn remove(&self, name: &str) -> Result {
        self.with(Access::Write, |db| db.run("DELETE FROM blobs WHERE name = ?1", &[&name]))
    }

    fn names(&self) -> Result<Vec<String>> {
        self.with(Access::Read, |db| db.all("SELECT name FROM blobs", &[]))
    }
}
