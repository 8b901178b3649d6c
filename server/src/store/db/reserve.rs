//! Disk space that is set aside beside an SQLite database, since deleting takes space before it gives any.
//!
//! The file `reserve` has room for a few short writes, and for the pages that are only in the write-ahead
//! log so far. The data may grow only while it is whole. On a full disk, each write borrows it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::sqlite::DATABASE_FILE;
use crate::error::{Error, Result};

const LEAST_BYTES: u64 = 1 << 20;
const MOST_BYTES: u64 = 32 << 20;
const SHARE_OF_DATABASE: u64 = 64;
/// With less free space than this, the disk counts as full.
const TIGHT_BYTES: u64 = 4 << 20;

pub struct Reserve {
    directory: PathBuf,
    /// With what is in the log, as last seen.
    database_bytes: AtomicU64,
}

/// What the database may grow into during a write.
#[derive(Clone, Copy, PartialEq)]
pub enum Room {
    Free,
    Reserve,
}

/// While this lives, the reserve is free space, and no other process takes it back.
pub struct Loan<'a>(&'a Reserve, File);

impl Reserve {
    pub fn new(directory: &Path) -> Self {
        Self { directory: directory.into(), database_bytes: 0.into() }
    }

    pub fn lend_if_tight(&self) -> Option<Loan<'_>> {
        if free_bytes(&self.directory)? >= TIGHT_BYTES {
            return None;
        }
        let file = self.open().ok()?;
        file.lock().and_then(|()| file.set_len(0)).ok()?;
        Some(Loan(self, file))
    }

    /// Runs a transaction's work, and keeps up with the database's `size`. Fails if that grows into the reserve.
    pub fn watch(&self, room: Room, size: impl Fn() -> Result<u64>, work: impl FnOnce() -> Result) -> Result {
        let before = size()?;
        work()?;
        let after = size()?;
        self.note_size(after);
        if after > before && room == Room::Free {
            // The new pages go to the log too.
            self.require_room(after - before).inspect_err(|_| self.note_size(before))?;
            self.grow();
        }
        Ok(())
    }

    pub fn note_size(&self, database_bytes: u64) {
        self.database_bytes.store(database_bytes, Relaxed);
    }

    /// Fails if `bytes` more would have to come out of the reserve.
    pub fn require_room(&self, bytes: u64) -> Result {
        // Another thread may lend or refill it between the readings.
        let (before, held, after) =
            (free_bytes(&self.directory), self.length_of("reserve"), free_bytes(&self.directory));
        match before.min(after) {
            Some(free) if free + held < self.wanted() + bytes => Err(Error::disk_full()),
            _ => Ok(()),
        }
    }

    pub fn grow(&self) {
        let wanted = self.wanted();
        if self.length_of("reserve") < wanted {
            // With some to spare, so that few commits have to.
            self.resize_unless_lent(wanted + (wanted - LEAST_BYTES) / 2);
        }
    }

    /// Gives back what was held for a long log, or for a larger database.
    pub fn fit(&self) {
        self.resize_unless_lent(self.wanted());
    }

    fn wanted(&self) -> u64 {
        let bytes = self.database_bytes.load(Relaxed);
        (bytes / SHARE_OF_DATABASE).clamp(LEAST_BYTES, MOST_BYTES)
            + bytes.saturating_sub(self.length_of(DATABASE_FILE))
    }

    fn resize_unless_lent(&self, bytes: u64) {
        if let Some(file) = self.open().ok().filter(|file| file.try_lock().is_ok()) {
            self.resize(&file, bytes);
        }
    }

    /// As far as the disk allows. A file system that cannot set space aside goes without.
    fn resize(&self, file: &File, bytes: u64) {
        let held = self.length_of("reserve");
        let bytes = bytes.min(held + free_bytes(&self.directory).unwrap_or(0));
        if let Err(error) = if bytes <= held { file.set_len(bytes) } else { allocate(file, held, bytes) } {
            tracing::debug!(%error, "cannot set disk space aside");
        }
    }

    fn open(&self) -> io::Result<File> {
        File::options().write(true).create(true).truncate(false).open(self.directory.join("reserve"))
    }

    fn length_of(&self, name: &str) -> u64 {
        fs::metadata(self.directory.join(name)).map_or(0, |file| file.len())
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.0.resize(&self.1, self.0.wanted());
    }
}

impl Drop for Reserve {
    /// The last connection to close has copied the log into the database, and removed it.
    fn drop(&mut self) {
        let has_log = self.directory.join(format!("{DATABASE_FILE}-wal")).exists();
        if !has_log && *self.database_bytes.get_mut() > 0 {
            self.note_size(self.length_of(DATABASE_FILE));
            self.fit();
        }
    }
}

#[cfg(unix)]
fn free_bytes(directory: &Path) -> Option<u64> {
    // Some file systems in user space give no figures.
    let disk = rustix::fs::statvfs(directory).ok().filter(|disk| disk.f_blocks > 0)?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(unix)]
fn allocate(file: &File, from: u64, to: u64) -> io::Result<()> {
    Ok(rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), from, to - from)?)
}

#[cfg(not(unix))]
fn free_bytes(_: &Path) -> Option<u64> {
    None
}

#[cfg(not(unix))]
fn allocate(_: &File, _: u64, _: u64) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
