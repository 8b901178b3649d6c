//! Large testcases, outside the database.
//!
//! A name is used once, so removing a blob never races with a crash that brings the same bytes.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

pub enum Blobs {
    Folder(PathBuf),
}

impl Blobs {
    /// Returns the new blob's name once it is durable.
    pub fn add(&self, content: &[u8]) -> Result<String> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(Error::internal)?;
        let name = hex::encode(random);
        self.put(&name, content)?;
        Ok(name)
    }

    pub fn put(&self, name: &str, content: &[u8]) -> Result {
        let Self::Folder(root) = self;
        let path = path_of(root, name);
        write_durably(root, &path, content).inspect_err(|_| drop(fs::remove_file(&path)))?;
        Ok(())
    }

    pub fn get(&self, name: &str) -> Result<Vec<u8>> {
        let Self::Folder(root) = self;
        fs::read(path_of(root, name)).map_err(|error| Error::Internal(format!("blob {name}: {error}")))
    }

    /// A blob that stays behind only takes space, so a failure is just logged.
    pub fn remove(&self, name: &str) {
        let Self::Folder(root) = self;
        if let Err(error) = fs::remove_file(path_of(root, name)) {
            tracing::warn!(blob = name, %error, "cannot remove a blob");
        }
    }
}

fn path_of(root: &Path, name: &str) -> PathBuf {
    root.join(&name[..2]).join(name)
}

fn write_durably(root: &Path, path: &Path, content: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(root);
    fs::create_dir_all(folder)?;
    let mut file = fs::File::create(path)?;
    file.write_all(content)?;
    file.sync_all()?;
    // The entries that lead to the file must be durable too.
    #[cfg(unix)]
    for directory in [Some(folder), Some(root), root.parent()].into_iter().flatten() {
        fs::File::open(directory)?.sync_all()?;
    }
    Ok(())
}
