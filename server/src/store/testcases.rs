//! Testcases, stored once by the hash of their content.

use super::Db;
use super::blobs::Blobs;
use crate::error::{Error, Result};

/// A larger one goes to the blob store.
const MAX_INLINE_BYTES: usize = 64 << 10;
const HASH_BYTES: usize = 20;

/// A testcase that is ready for its row.
pub struct Staged {
    hash: Vec<u8>,
    /// Written for this testcase, and durable.
    blob: Option<String>,
}

pub fn hash(content: &[u8]) -> Vec<u8> {
    blake3::hash(content).as_bytes()[..HASH_BYTES].to_vec()
}

/// Does the slow part of storing, before the write transaction.
pub fn stage(store: &super::Store, content: &[u8]) -> Result<Staged> {
    let hash = hash(content);
    let known = |db: &Db| db.exists("SELECT 1 FROM testcases WHERE hash = ?1", &[&hash]);
    let needs_blob = content.len() > MAX_INLINE_BYTES && !store.read(known)?;
    Ok(Staged { blob: needs_blob.then(|| store.blobs.add(content)).transpose()?, hash })
}

impl Staged {
    /// Returns the testcase's id, and whether the row took the staged blob.
    pub fn add(&self, db: &Db, blobs: &Blobs, content: &[u8]) -> Result<(i64, bool)> {
        let reuse = "UPDATE testcases SET uses = uses + 1 WHERE hash = ?1 RETURNING id";
        if let Some(id) = db.optional(reuse, &[&self.hash])? {
            return Ok((id, false));
        }
        let inline = content.len() <= MAX_INLINE_BYTES;
        let blob = match &self.blob {
            // It was known when staged, and has been deleted since.
            None if !inline => Some(blobs.add(content)?),
            staged => staged.clone(),
        };
        let id = db.one(
            "INSERT INTO testcases (hash, uses, blob_name, content) VALUES (?1, 1, ?2, ?3) RETURNING id",
            &[&self.hash, &blob, &inline.then_some(content)],
        )?;
        Ok((id, true))
    }

    /// For a testcase whose row was not needed.
    pub fn discard(&self, blobs: &Blobs) {
        self.blob.iter().for_each(|name| blobs.remove(name));
    }
}

/// The testcase of a crash, if it has one.
pub fn of_crash(db: &Db, blobs: &Blobs, crash: i64) -> Result<Option<Vec<u8>>> {
    let sql = "SELECT t.blob_name, t.content FROM crashes c JOIN testcases t ON t.id = c.testcase_id WHERE c.id = ?1";
    match db.optional::<(Option<String>, Option<Vec<u8>>)>(sql, &[&crash])? {
        None => Ok(None),
        Some((Some(name), _)) => blobs.get(&name).map(Some),
        Some((None, content)) => {
            content.map(Some).ok_or_else(|| Error::internal("a testcase has no content"))
        }
    }
}

/// The hash of a crash's testcase, in hex.
pub fn name_for_crash(db: &Db, crash: i64) -> Result<Option<String>> {
    let sql = "SELECT t.hash FROM crashes c JOIN testcases t ON t.id = c.testcase_id WHERE c.id = ?1";
    Ok(db.optional::<Vec<u8>>(sql, &[&crash])?.map(hex::encode))
}

/// Takes one use away. Returns a blob to remove after the commit.
pub fn release(db: &Db, id: i64) -> Result<Option<String>> {
    let last = db.optional("DELETE FROM testcases WHERE id = ?1 AND uses = 1 RETURNING blob_name", &[&id])?;
    if last.is_none() {
        db.run("UPDATE testcases SET uses = uses - 1 WHERE id = ?1", &[&id])?;
    }
    Ok(last.flatten())
}
