//! The store, and its transactions.

use std::fs::File;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{FairMutex, Mutex};

use super::blobs::Blobs;
use super::driver::Driver;
use super::reserve::{Reserve, Room};
use super::sql::{Access, Db};
use super::sqlite;
use crate::error::Result;

/// More readers than this are closed after use.
const IDLE_READERS: usize = 8;
/// Work that can go on in another transaction ends this one after so long.
pub const LONGEST_WRITE: Duration = Duration::from_millis(15);

pub struct Store {
    pub(in crate::store) driver: Box<dyn Driver>,
    /// Fair, so that a flood of crashes does not starve a person's edit.
    pub(in crate::store) writer: FairMutex<Option<Box<Db>>>,
    pub(in crate::store) readers: Mutex<Vec<Box<Db>>>,
    pub(in crate::store) time_writing: Mutex<Duration>,
    pub blobs: Blobs,
    pub(in crate::store) directory: PathBuf,
    pub(in crate::store) shared: bool,
    /// Only for SQLite, as is the next. It is dropped after the connections.
    pub(in crate::store) reserve: Option<Arc<Reserve>>,
    /// Never closed: closing any handle of a file releases the process's locks on it, SQLite's too.
    pub(in crate::store) database_file: Mutex<Option<ManuallyDrop<File>>>,
}

type Work<'a> = Box<dyn FnOnce(&Db) -> Result + 'a>;

/// Keeps the caller's types out of the transaction's code, which would otherwise be compiled hundreds of times.
fn lend<T>(work: impl FnOnce(&Db) -> Result<T>, transact: &dyn Fn(Work) -> Result) -> Result<T> {
    let mut value = None;
    transact(Box::new(|db| {
        value = Some(work(db)?);
        Ok(())
    }))?;
    Ok(value.expect("a transaction that succeeds has run its work"))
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

    /// Runs `work` on one snapshot.
    pub fn read<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        lend(work, &|work| self.on_snapshot(work))
    }

    fn on_snapshot(&self, work: Work) -> Result {
        let idle = self.readers.lock().pop();
        let db = self.begin(idle, Access::Read)?;
        let result = work(&*db);
        if db.roll_back().is_ok() {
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
        lend(work, &|work| self.take_turn(Access::Write, Room::Free, work))
    }

    /// The same for a write that must work on a full disk too, since it leads to free space.
    pub fn write_from_reserve<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        lend(work, &|work| self.take_turn(Access::Write, Room::Reserve, work))
    }

    /// For a migration or a copy: other servers do not take this one for frozen, however long it is silent.
    pub(in crate::store) fn write_at_length<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        lend(work, &|work| self.take_turn(Access::LongWrite, Room::Reserve, work))
    }

    fn take_turn(&self, access: Access, room: Room, work: Work) -> Result {
        let mut writer = self.writer.lock();
        let loan = self.reserve.as_ref().and_then(|reserve| reserve.lend_if_tight());
        if loan.is_some() {
            // So each write on a full disk takes the place of the last one in the log.
            self.driver
                .truncate_log()
                .unwrap_or_else(|error| tracing::debug!(%error, "cannot empty the log"));
        }
        // If `work` panics, the connection is dropped, which rolls back.
        let db = self.begin(writer.take(), access)?;
        let start = Instant::now();
        let result = match &self.reserve {
            Some(reserve) => reserve.watch(room, || sqlite::database_bytes(&*db), || work(&*db)),
            None => work(&*db),
        };
        let result = result.and_then(|()| db.commit());
        if result.is_ok() || db.roll_back().is_ok() {
            *writer = Some(db);
        }
        *self.time_writing.lock() += start.elapsed();
        result
    }

    /// How long this process has held the turn to write.
    pub fn time_writing(&self) -> Duration {
        *self.time_writing.lock()
    }

    /// Fails unless the database answers and takes writes. It waits for no writer.
    pub fn check_health(&self) -> Result {
        self.read(|db| {
            db.require_writable().and_then(|()| db.exists("SELECT 1 FROM migrations", &[])).map(drop)
        })
    }

    /// A connection that has waited may have been lost, or lead to a standby by now; a new one then takes its place.
    fn begin(&self, idle: Option<Box<Db>>, access: Access) -> Result<Box<Db>> {
        if let Some(db) = idle {
            match db.begin(access) {
                Ok(()) => return Ok(db),
                Err(error) if db.is_sound() => return Err(error),
                Err(_) => {}
            }
        }
        let db = self.driver.connect(access != Access::Read)?;
        db.begin(access).map(|()| db)
    }
}
