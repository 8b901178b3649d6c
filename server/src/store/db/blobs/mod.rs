//! Large testcases and pieces, outside the rows that queries read.
//!
//! A name is used once, so removing a blob never races with a crash that brings the same bytes.

mod aws;
mod folder;
mod s3;
mod staging;

use std::sync::Arc;

use parking_lot::Mutex;

use super::sql::Db;
use crate::error::{Error, Result};
pub(in crate::store) use folder::Folder;
pub(in crate::store) use s3::S3;
pub use staging::NewBlob;
use staging::Staging;

/// The setting with the end of the names that this installation gives. A copy of its data gets another.
pub(in crate::store) const MARK_SETTING: &str = "blob_mark";
/// It is there if the data comes from a format whose names had no mark.
pub(in crate::store) const UNMARKED_SETTING: &str = "unmarked_blobs";
const RANDOM_BYTES: usize = 16;

/// Where blobs lie.
pub(in crate::store) trait Shelf: Send + Sync {
    /// Returns once the blob is durable.
    fn put(&self, name: &str, content: &[u8]) -> Result;
    fn get(&self, name: &str) -> Result<Option<Vec<u8>>>;
    /// Removing what is not there is no error.
    fn remove(&self, name: &str) -> Result;
    fn names(&self) -> Result<Vec<String>>;
}

/// Only the collector of garbage removes any.
pub struct Blobs {
    pub(in crate::store) shelf: Box<dyn Shelf>,
    pub(in crate::store) mark: String,
    pub(in crate::store) staging: Arc<Mutex<Staging>>,
}

/// Who wrote a blob, by its name.
pub(in crate::store) enum Owner {
    This,
    EarlierFormat,
    Other,
}

/// Leaves a blob to the collector of garbage. To call in the write that deletes its row.
pub(in crate::store) fn bury(db: &Db, name: &str) -> Result {
    db.run(
        "INSERT INTO dead_blobs (name, due) VALUES (?1, 0) ON CONFLICT (name) DO UPDATE SET due = 0",
        &[&name],
    )
}

pub(in crate::store) fn random_name() -> Result<String> {
    let mut random = [0; RANDOM_BYTES];
    getrandom::fill(&mut random).map_err(Error::internal)?;
    Ok(hex::encode(random))
}

impl Blobs {
    pub(in crate::store) fn on(shelf: Box<dyn Shelf>) -> Self {
        Self { shelf, mark: String::new(), staging: Arc::default() }
    }

    /// Returns once it is durable.
    pub fn add(&self, content: &[u8]) -> Result<NewBlob> {
        let blob = NewBlob::new(format!("{}-{}", random_name()?, self.mark), &self.staging);
        self.put(blob.name()?, content)?;
        Ok(blob)
    }

    /// What a blob of another installation is called once this one has a copy of its own.
    pub(in crate::store) fn own_name(&self, name: &str) -> String {
        format!("{}-{}", name.split_once('-').map_or(name, |(random, _)| random), self.mark)
    }

    pub(in crate::store) fn owner(&self, name: &str) -> Owner {
        match name.split_once('-') {
            Some((_, mark)) if mark == self.mark => Owner::This,
            None if hex::decode(name).is_ok_and(|random| random.len() == RANDOM_BYTES) => {
                Owner::EarlierFormat
            }
            _ => Owner::Other,
        }
    }

    pub(in crate::store) fn put(&self, name: &str, content: &[u8]) -> Result {
        self.shelf.put(name, content)
    }

    pub fn find(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.shelf.get(name)
    }

    pub fn get(&self, name: &str) -> Result<Vec<u8>> {
        self.find(name)?.ok_or_else(|| Error::Internal(format!("blob {name} is missing")))
    }

    /// In no order.
    pub fn names(&self) -> Result<Vec<String>> {
        self.shelf.names()
    }
}
