//! Crashes on disk, one file each, until the server has them.
//!
//! Several collectors may share a spool. A file appears by rename, so it is whole or absent. A
//! lock keeps two from sending the same one, and where locks fail its idempotency key does.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Context;
use crashyard_shared::api::submit::NewCrash;

const EXTENSION: &str = "crash";

#[derive(Clone)]
pub struct Spool {
    folder: PathBuf,
}

/// A spooled crash that this process is delivering.
pub struct Parcel {
    pub path: PathBuf,
    pub crash: NewCrash,
    /// Of its JSON.
    pub bytes: usize,
    _lock: File,
}

pub enum Claim {
    Ours(Box<Parcel>),
    /// Another collector is sending it.
    Busy,
    /// Another collector has sent it.
    Gone,
    Damaged(io::Error),
}

impl Spool {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A folder in the spool for what a collector remembers, made if it is missing.
    pub fn subfolder(&self, name: &str) -> anyhow::Result<PathBuf> {
        let folder = self.folder.join(name);
        create_private(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder)
    }

    /// Returns once the crash would survive a power cut.
    pub fn put(&self, crash: &NewCrash) -> anyhow::Result<PathBuf> {
        self.write(crash).with_context(|| format!("cannot write to the spool {}", self.folder.display()))
    }

    fn write(&self, crash: &NewCrash) -> io::Result<PathBuf> {
        create_private(&self.folder)?;
        let mut file = tempfile::Builder::new().prefix(".writing-").tempfile_in(&self.folder)?;
        file.write_all(&serde_json::to_vec(crash)?)?;
        // The folder decides who may read: collectors that share it may run as different users.
        #[cfg(unix)]
        file.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o640))?;
        file.as_file().sync_all()?;
        let micros = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        let path = self.folder.join(format!("{micros:017}-{:08x}.{EXTENSION}", fastrand::u32(..)));
        file.persist(&path)?;
        #[cfg(unix)]
        File::open(&self.folder)?.sync_all()?;
        Ok(path)
    }

    /// Oldest first.
    pub fn waiting(&self) -> anyhow::Result<Vec<PathBuf>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            other => other.with_context(|| format!("cannot read the spool {}", self.folder.display()))?,
        };
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
        paths.sort();
        Ok(paths)
    }

    /// Keeps a file that can never be delivered, out of the way of those that can.
    pub fn set_aside(&self, path: &Path) -> anyhow::Result<PathBuf> {
        let aside = self.subfolder("rejected")?.join(path.file_name().unwrap_or_default());
        fs::rename(path, &aside).with_context(|| format!("cannot move {}", path.display()))?;
        Ok(aside)
    }
}

pub fn claim(path: &Path) -> anyhow::Result<Claim> {
    let context = || format!("cannot read {}", path.display());
    let mut file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Claim::Gone),
        other => other.with_context(context)?,
    };
    if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        return Ok(Claim::Busy);
    }
    if !path.exists() {
        return Ok(Claim::Gone);
    }
    let mut json = Vec::new();
    file.read_to_end(&mut json).with_context(context)?;
    Ok(match serde_json::from_slice(&json) {
        Ok(crash) => {
            Claim::Ours(Box::new(Parcel { path: path.to_owned(), crash, bytes: json.len(), _lock: file }))
        }
        Err(error) => Claim::Damaged(error.into()),
    })
}

impl Parcel {
    pub fn remove(&self) -> anyhow::Result<()> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            other => other.with_context(|| format!("cannot remove {}", self.path.display())),
        }
    }
}

/// Open bugs are secrets.
fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
