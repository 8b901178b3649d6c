//! Writes and deletes the folders and files of a collection, in batches that are each short enough for a transaction.

use crashyard_shared::api::coverage::Node;
use crashyard_shared::coverage::{Coverage, tree};

use super::nodes::{Entry, TOTALS, place};
use crate::error::Result;
use crate::ids::CollectionId;
use crate::store::Db;
use crate::store::db::sql::{self, Param};

const COMPRESSION_LEVEL: i32 = 1;
const ROWS_PER_BATCH: usize = 1024;
const BYTES_PER_BATCH: usize = 1 << 20;

/// A collection's rows. They are made one batch at a time, before the transaction that stores it.
pub struct Rows(Coverage);

impl Rows {
    pub fn of(mut coverage: Coverage) -> Self {
        if coverage.paths().any(|path| path.starts_with('/')) {
            coverage.rename(|path| path.starts_with('/').then(|| tree::browsed_path(path)));
        }
        Self(coverage)
    }

    pub fn file_count(&self) -> usize {
        self.0.len()
    }

    pub fn files(&self) -> impl Iterator<Item = Entry> {
        self.0.iter().map(|(path, file)| Entry {
            node: tree::node(path.into(), false, 1, file.totals()),
            unmapped: self.0.is_unmapped(path),
            counts: None,
        })
    }

    pub fn each_batch(&self, collection: CollectionId, store: impl FnMut(Batch) -> Result) -> Result {
        let mut compressor = zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?;
        let mut batches = Batches { collection, open: Batch::default(), bytes: 0, store };
        let mut folders = tree::OpenFolders::default();
        for (path, file) in self.0.iter() {
            let totals = file.totals();
            folders
                .add((path, totals))
                .iter()
                .try_for_each(|folder| batches.add_node(folder, false, None))?;
            for (number, piece) in file.packed_pieces().enumerate() {
                let counts = compressor.compress(&piece)?;
                match number {
                    0 => batches.add_node(
                        &tree::node(path.into(), false, 1, totals),
                        self.0.is_unmapped(path),
                        Some(counts),
                    )?,
                    _ => batches.add_piece(path, number, counts)?,
                }
            }
        }
        folders.finish().try_for_each(|folder| batches.add_node(&folder, false, None))?;
        (batches.store)(batches.open)
    }
}

struct Batches<F> {
    collection: CollectionId,
    open: Batch,
    bytes: usize,
    store: F,
}

impl<F: FnMut(Batch) -> Result> Batches<F> {
    fn add_node(&mut self, node: &Node, unmapped: bool, counts: Option<Vec<u8>>) -> Result {
        let ((parent, name), depth) = (place(&node.path), tree::depth_of(&node.path));
        let mut values: Vec<&dyn Param> =
            vec![&self.collection, &parent, &name, &node.folder, &depth, &node.files, &unmapped, &counts];
        for tally in [&node.totals.lines, &node.totals.branches, &node.totals.functions] {
            values.extend([&tally.covered as &dyn Param, &tally.total]);
        }
        self.open.nodes.push(&values);
        self.store_if_full(node.path.len() + counts.map_or(0, |it| it.len()))
    }

    fn add_piece(&mut self, path: &str, number: usize, counts: Vec<u8>) -> Result {
        self.open.pieces.push(&[&self.collection, &path, &number, &counts]);
        self.store_if_full(path.len() + counts.len())
    }

    fn store_if_full(&mut self, added_bytes: usize) -> Result {
        self.bytes += added_bytes;
        if self.open.nodes.0.len() < ROWS_PER_BATCH && self.bytes < BYTES_PER_BATCH {
            return Ok(());
        }
        self.bytes = 0;
        (self.store)(std::mem::take(&mut self.open))
    }
}

#[derive(Default)]
pub struct Batch {
    nodes: sql::Rows,
    pieces: sql::Rows,
}

impl Batch {
    pub fn store(self, db: &Db) -> Result {
        let sql = format!(
            "INSERT INTO coverage_nodes (collection_id, parent, name, folder, depth, files, unmapped, counts, {TOTALS})
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)"
        );
        db.run_for(&sql, self.nodes)?;
        db.run_for(
            "INSERT INTO coverage_pieces (collection_id, path, number, counts) VALUES (?1, ?2, ?3, ?4)",
            self.pieces,
        )
    }
}

/// A batch of those under the id itself. Says whether there may be more.
pub fn delete_some(db: &Db, collection: CollectionId) -> Result<bool> {
    let sql = "SELECT path, number FROM coverage_pieces WHERE collection_id = ?1 LIMIT 1";
    if let Some((path, number)) = db.optional::<(String, i64)>(sql, &[&collection])? {
        let sql = "DELETE FROM coverage_pieces WHERE collection_id = ?1 AND path = ?2 AND number = ?3";
        return db.run(sql, &[&collection, &path, &number]).map(|()| true);
    }
    let sql = format!(
        "SELECT parent, name, COALESCE(length(counts), 0) FROM coverage_nodes WHERE collection_id = ?1
         ORDER BY parent, name LIMIT {ROWS_PER_BATCH}"
    );
    let (first, mut bytes) = (db.all::<(Vec<u8>, String, usize)>(&sql, &[&collection])?, 0);
    let is_full = |(parent, name, counts): &&(Vec<u8>, String, usize)| {
        bytes += parent.len() + name.len() + counts;
        bytes >= BYTES_PER_BATCH
    };
    let Some((parent, name, _)) = first.iter().find(is_full).or(first.last()) else { return Ok(false) };
    // With a list of keys, SQLite would go through all of the collection's rows each time.
    let sql = "DELETE FROM coverage_nodes WHERE collection_id = ?1 AND (parent, name) <= (?2, ?3)";
    db.run(sql, &[&collection, parent, name]).map(|()| true)
}
