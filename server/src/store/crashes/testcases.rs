//! Testcases, stored once by the hash of their content.

use std::collections::HashMap;
use std::ops::Range;

use crate::error::{Error, Result};
use crate::ids::{CrashId, TestcaseId};
use crate::store::Db;
use crate::store::db::blobs::{self, Blobs, NewBlob};
use crate::store::db::sql::Rows;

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
    blob: Option<NewBlob>,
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
}

/// Each comes with its content. Returns their ids.
pub fn add(db: &Db, blobs: &Blobs, testcases: &[(&Staged, &[u8])]) -> Result<Vec<TestcaseId>> {
    let (mut uses, mut distinct) = (HashMap::<&[u8], i64>::new(), Vec::new());
    for &(staged, content) in testcases {
        if *uses.entry(&staged.hash).and_modify(|count| *count += 1).or_insert(1) == 1 {
            distinct.push((staged, content));
        }
    }
    let hashes = Rows::of(distinct.iter().map(|(staged, _)| &staged.hash));
    let known = db.optional_for("SELECT id FROM testcases WHERE hash = ?1", hashes)?;
    let (mut ids, mut new) = (HashMap::new(), Vec::new());
    let [mut reused, mut rows, mut pieces]: [Rows; 3] = Default::default();
    for ((Staged { hash, blob }, content), known) in distinct.into_iter().zip(known) {
        if let Some(id) = known {
            reused.push(&[&id, &uses[&hash[..]]]);
            ids.insert(hash, id);
            continue;
        }
        let (inline, pieced) = (content.len() <= MAX_INLINE_BYTES, PIECED_BYTES.contains(&content.len()));
        // It was known when staged, and has been deleted since.
        let late = (!inline && blob.is_none()).then(|| blobs.add(content)).transpose()?;
        let blob = blob.as_ref().or(late.as_ref()).map(NewBlob::name).transpose()?;
        rows.push(&[hash, &uses[&hash[..]], &blob, &(inline && !pieced).then_some(content)]);
        new.push((hash, if pieced { content } else { &[] }));
    }
    db.run_for("UPDATE testcases SET uses = uses + ?2 WHERE id = ?1", reused)?;
    let sql = "INSERT INTO testcases (hash, uses, blob_name, content) VALUES (?1, ?2, ?3, ?4)";
    for (id, (hash, to_cut)) in db.insert_for(sql, rows)?.into_iter().zip(new) {
        let places = id * PLACES_PER_TESTCASE..;
        places.zip(to_cut.chunks(PIECE_BYTES)).for_each(|(place, piece)| pieces.push(&[&place, &piece]));
        ids.insert(hash, TestcaseId(id));
    }
    db.run_for("INSERT INTO testcase_pieces (place, content) VALUES (?1, ?2)", pieces)?;
    Ok(testcases.iter().map(|(staged, _)| ids[&staged.hash]).collect())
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

/// Takes one use away.
pub fn release(db: &Db, id: TestcaseId) -> Result {
    let last = "DELETE FROM testcases WHERE id = ?1 AND uses = 1 RETURNING blob_name";
    match db.optional::<Option<String>>(last, &[&id])? {
        None => db.run("UPDATE testcases SET uses = uses - 1 WHERE id = ?1", &[&id]),
        Some(Some(blob)) => blobs::bury(db, &blob),
        Some(None) => db.run(&format!("DELETE {PIECES}"), &[&id, &PLACES_PER_TESTCASE]),
    }
}
