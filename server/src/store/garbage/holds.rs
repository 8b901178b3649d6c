//! While any process has a hold, no blob that ever had a row is removed. A hold is a lock of the system or of
//! PostgreSQL: it needs no free space, and ends with its process.

use std::fs::{File, TryLockError};

use crate::error::Result;
use crate::store::Store;

const FILE: &str = "blobs.lock";
/// The second half keeps installations in other schemas of the database apart.
const KEY: &str = "1668446562, hashtext(current_schema())";

/// For work that reads the blobs of a snapshot, and for a command that adds blobs beside a server.
pub fn keeping_blobs<T>(store: &Store, work: impl FnOnce() -> Result<T>) -> Result<T> {
    if store.shared {
        return store.read(|db| {
            db.script(&format!(
                "SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_advisory_xact_lock_shared({KEY})"
            ))?;
            work()
        });
    }
    let file = open(store)?;
    file.lock_shared()?;
    work()
}

pub(super) fn is_held(store: &Store) -> Result<bool> {
    if store.shared {
        let sql = format!("SELECT CASE WHEN pg_try_advisory_xact_lock({KEY}) THEN 0 ELSE 1 END");
        return store.read(|db| db.one(&sql, &[]));
    }
    match open(store)?.try_lock() {
        Ok(()) => Ok(false),
        Err(TryLockError::WouldBlock) => Ok(true),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

fn open(store: &Store) -> Result<File> {
    let path = store.directory.join(FILE);
    // Another user's backup may have made it.
    Ok(File::options().read(true).append(true).create(true).open(&path).or_else(|_| File::open(&path))?)
}
