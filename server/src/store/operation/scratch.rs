//! Room for a copy of the data.

use std::fs::{self, File};
use std::path::Path;

use crate::error::Result;

const PREFIX: &str = ".crashyard-";
/// In a scratch folder. It is locked for as long as the folder is in use.
const LOCK_FILE: &str = "running";

/// A hidden folder for a copy of the data. If its process is killed, the next one in that place removes it.
pub struct Scratch {
    _running: Option<File>,
    folder: tempfile::TempDir,
}

impl Scratch {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        remove_abandoned(folder);
        let scratch = tempfile::Builder::new().prefix(PREFIX).tempdir_in(folder)?;
        let running = tempfile::NamedTempFile::new_in(scratch.path())?;
        // Where the file system has no locks, nobody can tell that it is abandoned.
        let locked = running.as_file().try_lock().ok();
        let _running = locked.and_then(|()| running.persist(scratch.path().join(LOCK_FILE)).ok());
        Ok(Self { _running, folder: scratch })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Removes what killed commands have left, which is a copy of all data.
fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let lock = || File::options().write(true).open(entry.path().join(LOCK_FILE));
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && lock().is_ok_and(|lock| lock.try_lock().is_ok())
        {
            drop(fs::remove_dir_all(entry.path()));
        }
    }
}
