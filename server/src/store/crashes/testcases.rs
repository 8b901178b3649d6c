//! Testcases, stored once by the hash of their content.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::ids::{CrashId, TestcaseId};
use crate::store::Db;
use crate::store::db::blobs::Blobs;
use crate::store::db::sql::Param;

/// A larger one goes to the blob store.
const MAX_INLINE_BYTES: usize = 64 << 10;
/// A row that does not fit the rest of an SQLite page leaves that rest empty. Whole, testcases of these sizes
/// take 1.25 to 2 times their bytes, and in pieces 1.15 times. Smaller and larger ones do better whole.
/// Format 5 cut them up to 16 KiB, so reading goes by what is there, not by the size.
const PIECED_BYTES: Range<usize> = 640..4 << 10;
const PIECE_BYTES: usize = 448;
const PLACES_PER_TESTCASE: i64 = 64;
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
pub fn stage(store: &crate::store::Store, content: &[u8]) -> Result<Staged> {
    let hash = hash(content);
    let known = |db: &Db| db.exists("SELECT 1 FROM testcases WHERE hash = ?1", &[&hash]);
    let needs_blob = content.len() > MAX_INLINE_BYTES && !store.read(known)?;
    Ok(Staged { blob: needs_blob.then(|| store.blobs.add(content)).transpose()?, hash })
}

impl Staged {
    /// The hash, in hex.
    pub fn name(&self) -> String {
        hex::encode(&self.hash)
    }

    /// Returns the testcase's id, and whether the row took the staged blob.
    pub fn add(&self, db: &Db, blobs: &Blobs, content: &[u8]) -> Result<(TestcaseId, bool)> {
        let (inline, pieced) = (content.len() <= MAX_INLINE_BYTES, PIECED_BYTES.contains(&content.len()));
        let added = db.insert(
            "INSERT INTO testcases (hash, uses, blob_name, content) VALUES (?1, 1, ?2, ?3) ON CONFLICT (hash) DO NOTHING",
            &[&self.hash, &self.blob, &(inline && !pieced).then_some(content)],
        )?;
        let Some(id) = added.map(TestcaseId) else {
            let reuse = "UPDATE testcases SET uses = uses + 1 WHERE hash = ?1 RETURNING id";
            return Ok((db.one(reuse, &[&self.hash])?, false));
        };
        if pieced {
            add_pieces(db, id, content)?;
        } else if !inline && self.blob.is_none() {
            // It was known when staged, and has been deleted since.
            db.run("UPDATE testcases SET blob_name = ?2 WHERE id = ?1", &[&id, &blobs.add(content)?])?;
        }
        Ok((id, true))
    }

    /// For a testcase whose row was not needed.
    pub fn discard(&self, blobs: &Blobs) {
        self.blob.iter().for_each(|name| blobs.remove(name));
    }
}

fn add_pieces(db: &Db, id: TestcaseId, content: &[u8]) -> Result {
    let (first, pieces) = (id.0 * PLACES_PER_TESTCASE, content.chunks(PIECE_BYTES).collect::<Vec<_>>());
    let rows: Vec<String> =
        (0..pieces.len()).map(|number| format!("(?1 + {number}, ?{})", number + 2)).collect();
    let params: Vec<&dyn Param> = [&first as _].into_iter().chain(pieces.iter().map(|it| it as _)).collect();
    db.run(&format!("INSERT INTO testcase_pieces (place, content) VALUES {}", rows.join(", ")), &params)
}

const PIECES: &str = "FROM testcase_pieces WHERE place >= ?1 * ?2 AND place < (?1 + 1) * ?2";

/// The content of a testcase that is not in the blob store, given that of its own row.
pub fn inline(db: &Db, id: TestcaseId, own: Option<Vec<u8>>) -> Result<Option<Vec<u8>>> {
    if own.is_some() {
        return Ok(own);
    }
    let pieces: Vec<Vec<u8>> =
        db.all(&format!("SELECT content {PIECES} ORDER BY place"), &[&id, &PLACES_PER_TESTCASE])?;
    Ok((!pieces.is_empty()).then(|| pieces.concat()))
}

/// The testcase of a crash, if it has one.
pub fn of_crash(db: &Db, blobs: &Blobs, crash: CrashId) -> Result<Option<Vec<u8>>> {
    let sql = "SELECT t.id, t.blob_name, t.content FROM crashes c JOIN testcases t ON t.id = c.testcase_id WHERE c.id = ?1";
    match db.optional::<(TestcaseId, Option<String>, Option<Vec<u8>>)>(sql, &[&crash])? {
        None => Ok(None),
        Some((_, Some(name), _)) => blobs.get(&name).map(Some),
        Some((id, None, own)) => {
            inline(db, id, own)?.map(Some).ok_or_else(|| Error::internal("a testcase has no content"))
        }
    }
}

/// The hash of a crash's testcase, in hex.
pub fn name_for_crash(db: &Db, crash: CrashId) -> Result<Option<String>> {
    let sql = "SELECT t.hash FROM crashes c JOIN testcases t ON t.id = c.testcase_id WHERE c.id = ?1";
    Ok(db.optional::<Vec<u8>>(sql, &[&crash])?.map(hex::encode))
}

/// Takes one use away. Returns a blob to remove after the commit.
pub fn release(db: &Db, id: TestcaseId) -> Result<Option<String>> {
    let last = db.optional("DELETE FROM testcases WHERE id = ?1 AND uses = 1 RETURNING blob_name", &[&id])?;
    if last.is_none() {
        db.run("UPDATE testcases SET uses = uses - 1 WHERE id = ?1", &[&id])?;
    } else {
        db.run(&format!("DELETE {PIECES}"), &[&id, &PLACES_PER_TESTCASE])?;
    }
    Ok(last.flatten())
}
