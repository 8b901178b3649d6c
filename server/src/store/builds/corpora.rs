//! Corpora, and the inputs that they have.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::corpora::Corpus;

use super::stored;
use crate::error::Result;
use crate::ids::{CorpusId, PieceId, ProductId};
use crate::store::Db;
use crate::store::db::sql::{FromRow, Row, id_list};

pub struct CorpusRow {
    pub id: CorpusId,
    pub product: String,
    pub target: String,
    /// How many inputs the last pruning left.
    pub pruned_to: i64,
    pub figures: Corpus,
}

impl FromRow for CorpusRow {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, product, target, pruned_to, inputs, bytes, edition, pruned) = FromRow::from_row(row)?;
        Ok(Self { id, product, target, pruned_to, figures: Corpus { inputs, bytes, edition, pruned } })
    }
}

const SELECT: &str = "SELECT s.id, p.name, s.target, s.pruned_to, s.inputs, s.bytes, s.edition, s.pruned
    FROM corpora s JOIN products p ON p.id = s.product_id";

fn new_edition() -> i64 {
    // JSON's readers keep 53 bits.
    fastrand::i64(1..1 << 53)
}

pub fn find(db: &Db, product: &str, target: &str) -> Result<Option<CorpusRow>> {
    db.optional(&format!("{SELECT} WHERE p.name = ?1 AND s.target = ?2"), &[&product, &target])
}

pub fn get(db: &Db, id: CorpusId) -> Result<CorpusRow> {
    db.one(&format!("{SELECT} WHERE s.id = ?1"), &[&id])
}

pub fn all(db: &Db, scope: &Scope, product: Option<&str>) -> Result<Vec<CorpusRow>> {
    let conditions = stored::within(scope, product);
    db.all(&format!("{SELECT} WHERE {conditions} ORDER BY p.name, s.target"), &conditions.params())
}

pub fn add(db: &Db, product: ProductId, target: &str) -> Result<CorpusId> {
    let sql = "INSERT INTO corpora (product_id, target, edition) VALUES (?1, ?2, ?3) RETURNING id";
    db.one(sql, &[&product, &target, &new_edition()])
}

/// Those of the pieces that the corpus lacks.
pub fn lacking(db: &Db, id: CorpusId, pieces: &[PieceId]) -> Result<Vec<PieceId>> {
    let sql = "SELECT p.id FROM pieces p WHERE p.id IN (SELECT value FROM json_each(?2))
        AND NOT EXISTS (SELECT 1 FROM corpus_inputs i WHERE i.piece_id = p.id AND i.corpus_id = ?1) ORDER BY 1";
    db.all(sql, &[&id, &id_list(pieces)])
}

pub fn add_inputs(db: &Db, id: CorpusId, lacking: &[PieceId]) -> Result {
    let sql = "INSERT INTO corpus_inputs (corpus_id, piece_id) SELECT ?1, value FROM json_each(?2)";
    db.run(sql, &[&id, &id_list(lacking)])?;
    count(db, id, lacking, 1)
}

/// Returns the pieces that it had of them.
pub fn drop_inputs(db: &Db, id: CorpusId, pieces: &[PieceId]) -> Result<Vec<PieceId>> {
    let sql = "DELETE FROM corpus_inputs WHERE corpus_id + 0 = ?1 AND piece_id IN (SELECT value FROM json_each(?2)) RETURNING piece_id";
    let dropped: Vec<PieceId> = db.all(sql, &[&id, &id_list(pieces)])?;
    db.run("UPDATE corpora SET edition = ?2 WHERE id = ?1", &[&id, &new_edition()])?;
    count(db, id, &dropped, -1).map(|()| dropped)
}

/// Deletes at most `limit` of its inputs, and returns their pieces. When there were none, it deletes the corpus.
pub fn delete_some(db: &Db, id: CorpusId, limit: usize) -> Result<Vec<PieceId>> {
    let pieces: Vec<PieceId> =
        db.all("SELECT piece_id FROM corpus_inputs WHERE corpus_id = ?1 LIMIT ?2", &[&id, &limit])?;
    if pieces.is_empty() {
        db.run("DELETE FROM corpora WHERE id = ?1", &[&id])?;
    }
    drop_inputs(db, id, &pieces)
}

fn count(db: &Db, id: CorpusId, pieces: &[PieceId], sign: i64) -> Result {
    let sum = "SELECT COALESCE(SUM(size), 0) FROM pieces WHERE id IN (SELECT value FROM json_each(?1))";
    let (inputs, bytes) = (sign * pieces.len() as i64, sign * db.one::<i64>(sum, &[&id_list(pieces)])?);
    db.run(
        "UPDATE corpora SET inputs = inputs + ?2, bytes = bytes + ?3 WHERE id = ?1",
        &[&id, &inputs, &bytes],
    )
}

pub fn note_pruned(db: &Db, id: CorpusId, now: i64) -> Result {
    db.run("UPDATE corpora SET pruned = ?2, pruned_to = inputs WHERE id = ?1", &[&id, &now])
}

/// Each with its place in the order.
pub fn inputs(db: &Db, id: CorpusId, after: i64, limit: usize) -> Result<Vec<(i64, Vec<u8>)>> {
    let sql = "SELECT i.id, p.hash FROM corpus_inputs i JOIN pieces p ON p.id = i.piece_id
        WHERE i.corpus_id = ?1 AND i.id > ?2 ORDER BY i.id LIMIT ?3";
    db.all(sql, &[&id, &after, &limit])
}
