//! The content of builds and corpora, once for each product.

use std::collections::HashMap;

use crate::error::Result;
use crate::ids::{PieceId, ProductId};
use crate::pack::Hash;
use crate::store::Db;
use crate::store::db::blobs::{self, NewBlob};
use crate::store::db::sql::{Rows, from_row, id_list};

/// A larger frame is a blob.
pub const MAX_INLINE_BYTES: usize = 64 << 10;
/// So many are at most 16 MiB to overwrite.
pub const MOST_DELETED_PER_WRITE: usize = 256;

pub struct NewPiece {
    pub hash: Hash,
    pub size: usize,
    pub blob: Option<NewBlob>,
    pub frame: Option<Vec<u8>>,
}

#[derive(Clone, Copy)]
pub struct Piece {
    pub id: PieceId,
    pub size: u64,
}

pub struct Place {
    pub blob: Option<String>,
    pub frame: Option<Vec<u8>>,
}
from_row!(Place { blob, frame });

/// Those that are there already stay as they are.
pub fn add(db: &Db, product: ProductId, pieces: &[NewPiece], now: i64) -> Result {
    let known = find(db, product, &Vec::from_iter(pieces.iter().map(|piece| piece.hash)))?;
    let mut rows = Rows::default();
    for NewPiece { hash, size, blob, frame } in pieces.iter().filter(|it| !known.contains_key(&it.hash)) {
        let blob = blob.as_ref().map(NewBlob::name).transpose()?;
        rows.push(&[&product, &now, &hash.as_bytes().as_slice(), size, &blob, frame]);
    }
    let sql = "INSERT INTO pieces (product_id, created, hash, size, blob_name, content) VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
    db.run_for(sql, rows)
}

/// Those that are there.
pub fn find(db: &Db, product: ProductId, hashes: &[Hash]) -> Result<HashMap<Hash, Piece>> {
    let mut rows = Rows::default();
    hashes.iter().for_each(|hash| rows.push(&[&product, &hash.as_bytes().as_slice()]));
    let found = db.optional_for("SELECT id, size FROM pieces WHERE product_id = ?1 AND hash = ?2", rows)?;
    let piece = |(id, size)| Piece { id, size };
    Ok(hashes.iter().zip(found).filter_map(|(hash, row)| Some((*hash, piece(row?)))).collect())
}

/// `None` once it is deleted.
pub fn place(db: &Db, id: PieceId) -> Result<Option<Place>> {
    db.optional("SELECT blob_name, content FROM pieces WHERE id = ?1", &[&id])
}

/// The frames of those that are in their rows, and the blobs of the others.
pub fn places(db: &Db, ids: &[PieceId]) -> Result<HashMap<PieceId, Place>> {
    let sql = "SELECT id, blob_name, content FROM pieces WHERE id IN (SELECT value FROM json_each(?1))";
    Ok(db
        .all(sql, &[&id_list(ids)])?
        .into_iter()
        .map(|(id, blob, frame)| (id, Place { blob, frame }))
        .collect())
}

pub(in crate::store) const UNUSED: &str =
    "NOT EXISTS (SELECT 1 FROM build_pieces b WHERE b.piece_id = pieces.id)
    AND NOT EXISTS (SELECT 1 FROM corpus_inputs i WHERE i.piece_id = pieces.id)";

/// Those of them that nothing names.
pub fn delete_unused(db: &Db, ids: &[PieceId]) -> Result {
    let sql = format!(
        "DELETE FROM pieces WHERE id IN (SELECT value FROM json_each(?1)) AND {UNUSED} RETURNING blob_name"
    );
    db.all::<Option<String>>(&sql, &[&id_list(ids)])?
        .iter()
        .flatten()
        .try_for_each(|name| blobs::bury(db, name))
}
