//! Copies SQLite's write-ahead log into the database while writes go on. Left to itself, SQLite does
//! that inside a commit, and all submissions wait.

use std::fs::File;
use std::mem::ManuallyDrop;
use std::time::Duration;

use super::sqlite::{self, DATABASE_FILE};
use crate::error::Result;
use crate::store::Store;

/// Well below `wal_autocheckpoint`, which still serves commands, and a server that falls behind.
const DUE_AT_PAGES: i64 = 8000;
/// Each copies what was written during the one before.
const ROUNDS_BESIDE_WRITES: usize = 2;
const WAIT_FOR_READERS: Duration = Duration::from_millis(50);

pub struct Checkpoints<'a> {
    store: &'a Store,
    connection: rusqlite::Connection,
}

/// In pages.
struct Log {
    length: i64,
    copied: i64,
    /// A reader, a writer or another checkpoint was in the way.
    busy: bool,
}

impl<'a> Checkpoints<'a> {
    /// `None` for PostgreSQL.
    pub fn of(store: &'a Store) -> Result<Option<Self>> {
        if store.shared {
            return Ok(None);
        }
        let connection = sqlite::open(&store.directory.join(DATABASE_FILE))?;
        connection.busy_timeout(WAIT_FOR_READERS)?;
        Ok(Some(Self { store, connection }))
    }

    pub fn run_if_due(&self) -> Result {
        let Log { length, copied, .. } = self.checkpoint("NOOP")?;
        if length >= DUE_AT_PAGES && copied < length && self.copy_beside_writes(copied)? {
            // The log starts over only if all of it has been copied when a write begins.
            let _no_writes = self.store.writer.lock();
            self.checkpoint("RESTART")?;
        }
        Ok(())
    }

    /// Leaves all data in the database's own file, and none in the log. Says whether readers allowed that.
    pub fn empty_log(&self) -> Result<bool> {
        // On a full disk the copy needs the reserve, which is lent only to the writer.
        if !self.copy_beside_writes(self.checkpoint("NOOP")?.copied).unwrap_or(true) {
            return Ok(false);
        }
        let _no_writes = self.store.writer.lock();
        let _loan = self.store.reserve.as_ref().and_then(|reserve| reserve.lend_if_tight());
        Ok(!self.checkpoint("TRUNCATE")?.busy)
    }

    /// Says whether little is left to copy.
    fn copy_beside_writes(&self, mut before: i64) -> Result<bool> {
        for _ in 0..ROUNDS_BESIDE_WRITES {
            let Log { length, copied, busy } = self.checkpoint("PASSIVE")?;
            if copied == length && !busy {
                break;
            }
            // A long read, such as a backup, holds the log.
            if busy || std::mem::replace(&mut before, copied) == copied {
                return Ok(false);
            }
            // SQLite would leave all syncing to the last round.
            self.sync_database()?;
        }
        Ok(true)
    }

    fn sync_database(&self) -> Result {
        let mut kept = self.store.database_file.lock();
        if kept.is_none() {
            let file = File::options().write(true).open(self.store.directory.join(DATABASE_FILE))?;
            *kept = Some(ManuallyDrop::new(file));
        }
        Ok(kept.iter().try_for_each(|file| file.sync_data())?)
    }

    fn checkpoint(&self, mode: &str) -> Result<Log> {
        let sql = format!("PRAGMA wal_checkpoint({mode})");
        let read =
            |row: &rusqlite::Row| Ok(Log { busy: row.get(0)?, length: row.get(1)?, copied: row.get(2)? });
        Ok(self.connection.query_row(&sql, [], read)?)
    }
}
