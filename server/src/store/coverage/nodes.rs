//! The folders and files of a collection, by the paths under which they are browsed.

use crashyard_shared::api::coverage::{Node, Tally, Totals};
use crashyard_shared::coverage::limits::MAX_PACKED_BYTES;
use crashyard_shared::coverage::{Coverage, FileCoverage, file_name, tree};

use crate::error::{Error, Result};
use crate::ids::CollectionId;
use crate::store::Db;
use crate::store::db::sql::{self, FromRow, Param, Row};

pub(super) const TOTALS: &str =
    "lines_covered, lines_total, branches_covered, branches_total, functions_covered, functions_total";
const COMPRESSION_LEVEL: i32 = 1;
const ROWS_PER_TRANSACTION: usize = 1024;
const BYTES_PER_TRANSACTION: usize = 2 << 20;
/// With the collection in `?1`, and [`key`] and [`end_of`] of a folder in `?2` and `?3`.
const BELOW: &str = "collection_id = ?1 AND parent >= ?2 AND parent < ?3";
/// With the collection in `?1`, and [`place`] of a path in `?2` and `?3`.
const AT: &str = "collection_id = ?1 AND parent = ?2 AND name = ?3";

/// A file's counts as they are stored.
#[derive(PartialEq)]
pub struct Counts(Vec<u8>);

impl Counts {
    pub fn unpack(&self) -> Result<FileCoverage> {
        let size = zstd::zstd_safe::get_frame_content_size(&self.0).ok().flatten();
        let size = size.map(|size| size as usize).filter(|size| *size <= MAX_PACKED_BYTES);
        let packed = size.and_then(|size| zstd::bulk::decompress(&self.0, size).ok());
        let file = packed.as_deref().and_then(FileCoverage::from_packed);
        file.ok_or_else(|| Error::internal("the stored counts of a file are damaged"))
    }
}

/// A collection's rows, made before the transactions that store them.
pub struct Rows {
    folders: Vec<Node>,
    files: Vec<File>,
}

/// Smaller than a [`Node`], since there may be a million.
struct File {
    path: Box<str>,
    totals: Totals,
    counts: Box<[u8]>,
}

impl Rows {
    pub fn of(coverage: Coverage) -> Result<Self> {
        let mut compressor = zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?;
        let mut rows = Self { folders: Vec::new(), files: Vec::with_capacity(coverage.len()) };
        for (path, file) in coverage.into_files() {
            let counts = compressor.compress(&file.to_packed())?.as_slice().into();
            rows.files.push(File { path: tree::browsed_path(&path).into(), totals: file.totals(), counts });
        }
        rows.folders = tree::folders_of(rows.files());
        Ok(rows)
    }

    pub fn files(&self) -> impl ExactSizeIterator<Item = tree::Counted<'_>> {
        self.files.iter().map(|file| (&*file.path, file.totals))
    }

    /// Each is short enough for one transaction.
    pub fn batches(&self, collection: CollectionId) -> impl Iterator<Item = Batch> {
        let files = self
            .files
            .iter()
            .map(|it| (tree::node((*it.path).into(), false, 1, it.totals), Some(&*it.counts)));
        let mut all = self.folders.iter().map(|node| (node.clone(), None)).chain(files);
        std::iter::from_fn(move || {
            let (mut rows, mut count, mut bytes) = (sql::Rows::default(), 0, 0);
            while count < ROWS_PER_TRANSACTION
                && bytes < BYTES_PER_TRANSACTION
                && let Some((node, counts)) = all.next()
            {
                let ((parent, name), depth) = (place(&node.path), tree::depth_of(&node.path));
                let mut values: Vec<&dyn Param> =
                    vec![&collection, &parent, &name, &node.folder, &depth, &node.files, &counts];
                for tally in [&node.totals.lines, &node.totals.branches, &node.totals.functions] {
                    values.extend([&tally.covered as &dyn Param, &tally.total]);
                }
                rows.push(&values);
                count += 1;
                bytes += node.path.len() + counts.map_or(0, <[u8]>::len);
            }
            (count > 0).then_some(Batch(rows))
        })
    }

    /// In place of those that the collection has.
    pub fn replace(&self, db: &Db, collection: CollectionId) -> Result {
        db.run("DELETE FROM coverage_nodes WHERE collection_id = ?1", &[&collection])?;
        self.batches(collection).try_for_each(|batch| batch.store(db))
    }
}

pub struct Batch(sql::Rows);

impl Batch {
    pub fn store(self, db: &Db) -> Result {
        let sql = format!(
            "INSERT INTO coverage_nodes (collection_id, parent, name, folder, depth, files, counts, {TOTALS})
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)"
        );
        db.run_for(&sql, self.0)
    }
}

/// Says whether there may be more.
pub fn delete_some(db: &Db, collection: CollectionId) -> Result<bool> {
    let sql = format!(
        "DELETE FROM coverage_nodes WHERE (collection_id, parent, name, folder) IN (
            SELECT collection_id, parent, name, folder FROM coverage_nodes WHERE collection_id = ?1
            ORDER BY parent, name LIMIT {ROWS_PER_TRANSACTION})"
    );
    Ok(db.execute(&sql, &[&collection])? == ROWS_PER_TRANSACTION as u64)
}

/// The `parent` of a folder's children.
fn key(folder: &str) -> Vec<u8> {
    if folder.is_empty() { b"/".to_vec() } else { format!("/{folder}/").into_bytes() }
}

/// No UTF-8 has this byte.
fn end_of(folder: &str) -> Vec<u8> {
    [key(folder), vec![0xff]].concat()
}

fn place(path: &str) -> (Vec<u8>, &str) {
    (if path.is_empty() { Vec::new() } else { key(tree::parent_of(path)) }, file_name(path))
}

fn select(more_columns: &str) -> String {
    format!("SELECT parent, name, folder, files, {TOTALS}{more_columns} FROM coverage_nodes")
}

pub(super) fn read_totals(row: &mut Row) -> Result<Totals> {
    let mut tally = || Ok::<_, Error>(Tally { covered: row.get()?, total: row.get()? });
    Ok(Totals { lines: tally()?, branches: tally()?, functions: tally()? })
}

impl FromRow for Node {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (parent, name): (Vec<u8>, String) = (row.get()?, row.get()?);
        let path = format!("{}{name}", String::from_utf8_lossy(parent.get(1..).unwrap_or_default()));
        let (folder, files) = (row.get()?, row.get()?);
        Ok(Self { name, path, folder, files, totals: read_totals(row)?, children: Vec::new() })
    }
}

/// The folder, if a report has a folder and a file of one name.
pub fn find(db: &Db, collection: CollectionId, path: &str) -> Result<Option<Node>> {
    let (parent, name) = place(path);
    db.optional(
        &format!("{} WHERE {AT} ORDER BY folder DESC LIMIT 1", select("")),
        &[&collection, &parent, &name],
    )
}

pub fn file(db: &Db, collection: CollectionId, path: &str) -> Result<Option<FileCoverage>> {
    let (parent, name) = place(path);
    let sql = format!("SELECT counts FROM coverage_nodes WHERE {AT} AND folder = 0");
    db.optional(&sql, &[&collection, &parent, &name])?.map(|counts| Counts(counts).unpack()).transpose()
}

/// The folders and files down to `levels` below `folder`, in no order.
pub fn below(db: &Db, collection: CollectionId, folder: &str, levels: usize) -> Result<Vec<Node>> {
    if levels == 1 {
        return db.all(
            &format!("{} WHERE collection_id = ?1 AND parent = ?2", select("")),
            &[&collection, &key(folder)],
        );
    }
    let deepest = tree::depth_of(folder).saturating_add(levels);
    let sql = format!("{} WHERE {BELOW} AND depth <= ?4", select(""));
    db.all(&sql, &[&collection, &key(folder), &end_of(folder), &deepest])
}

/// At any depth, in no order.
pub fn files_below(db: &Db, collection: CollectionId, folder: &str) -> Result<Vec<Node>> {
    db.all(
        &format!("{} WHERE {BELOW} AND folder = 0", select("")),
        &[&collection, &key(folder), &end_of(folder)],
    )
}

/// Calls `visit` with each file below `folder`, at any depth, and its counts.
pub fn each_file(
    db: &Db,
    collection: CollectionId,
    folder: &str,
    mut visit: impl FnMut(Node, Counts) -> Result,
) -> Result {
    let sql = format!("{} WHERE {BELOW} AND folder = 0 ORDER BY parent, name", select(", counts"));
    db.each(&sql, &[&collection, &key(folder), &end_of(folder)], &mut |row| {
        visit(Node::from_row(row)?, Counts(row.get()?))
    })
}

/// Adds a collection's files to `sum`, under the paths that its report would have.
pub fn add_to(db: &Db, collection: CollectionId, sum: &mut Coverage) -> Result {
    each_file(db, collection, "", |node, counts| {
        sum.add(tree::reported_path(&node.path).to_owned(), counts.unpack()?);
        Ok(())
    })
}
