//! Blobs as files of the data directory.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Shelf;
use crate::error::Result;
use crate::store::db::reserve::Reserve;
use crate::store::db::trickle::Trickle;

pub struct Folder(pub PathBuf, pub Arc<Reserve>);

impl Folder {
    fn path(&self, name: &str) -> PathBuf {
        self.0.join(name.get(..2).unwrap_or(name)).join(name)
    }
}

impl Shelf for Folder {
    fn put(&self, name: &str, content: &[u8]) -> Result {
        self.1.require_room(content.len() as u64)?;
        let path = self.path(name);
        Ok(write_durably(&self.0, &path, content).inspect_err(|_| drop(fs::remove_file(&path)))?)
    }

    fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        unless_missing(fs::read(self.path(name)))
    }

    fn remove(&self, name: &str) -> Result {
        unless_missing(fs::remove_file(self.path(name))).map(drop)
    }

    fn names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in walkdir::WalkDir::new(&self.0).min_depth(2).max_depth(2) {
            let entry = unless_missing(entry.map_err(io::Error::from))?;
            names.extend(entry.map(|it| it.file_name().to_string_lossy().into_owned()));
        }
        Ok(names)
    }
}

fn unless_missing<T>(result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => Ok(Some(other?)),
    }
}

fn write_durably(root: &Path, path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(root);
    fs::create_dir_all(folder)?;
    let file = fs::File::create(path)?;
    Trickle::new(file.try_clone()?).write_all(content)?;
    file.sync_all()?;
    // The entries that lead to the file must be durable too.
    #[cfg(unix)]
    for directory in [Some(folder), Some(root), root.parent()].into_iter().flatten() {
        fs::File::open(directory)?.sync_all()?;
    }
    Ok(())
}
