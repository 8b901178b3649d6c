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
const FILES_PER_PAGE: usize = 512;
const BYTES_PER_TRANSACTION: usize = 2 << 20;
/// With the collection in `?1`.
const OWN: &str = "collection_id = (SELECT COALESCE(files_in, id) FROM collections WHERE id = ?1)";
/// With [`key`] and [`end_of`] of a folder in `?2` and `?3`.
const BELOW: &str = "parent >= ?2 AND parent < ?3";
/// With [`place`] of a path in `?2` and `?3`.
const AT: &str = "parent = ?2 AND name = ?3";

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

/// A collection's rows. They are made one batch at a time, before the transaction that stores it.
pub struct Rows(Coverage);

impl Rows {
    pub fn of(mut coverage: Coverage) -> Self {
        coverage.rename(|path| path.starts_with('/').then(|| tree::browsed_path(path)));
        Self(coverage)
    }

    pub fn file_count(&self) -> usize {
        self.0.len()
    }

    pub fn files(&self) -> impl Iterator<Item = tree::Counted<'_>> {
        self.0.iter().map(|(path, file)| (path, file.totals()))
    }

    /// Each is short enough for one transaction.
    pub fn each_batch(&self, collection: CollectionId, mut store: impl FnMut(Batch) -> Result) -> Result {
        let mut compressor = zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?;
        let (mut rows, mut bytes) = (sql::Rows::default(), 0);
        let mut add = |node: Node, counts: Option<Vec<u8>>| {
            let ((parent, name), depth) = (place(&node.path), tree::depth_of(&node.path));
            let mut values: Vec<&dyn Param> =
                vec![&collection, &parent, &name, &node.folder, &depth, &node.files, &counts];
            for tally in [&node.totals.lines, &node.totals.branches, &node.totals.functions] {
                values.extend([&tally.covered as &dyn Param, &tally.total]);
            }
            rows.push(&values);
            bytes += node.path.len() + counts.as_ref().map_or(0, Vec::len);
            // The root comes last.
            if rows.0.len() < ROWS_PER_TRANSACTION && bytes < BYTES_PER_TRANSACTION && !node.path.is_empty() {
                return Ok(());
            }
            bytes = 0;
            store(Batch(std::mem::take(&mut rows)))
        };
        let mut folders = tree::OpenFolders::default();
        for (path, file) in self.0.iter() {
            let totals = file.totals();
            folders.add((path, totals)).into_iter().try_for_each(|folder| add(folder, None))?;
            add(tree::node(path.into(), false, 1, totals), Some(compressor.compress(&file.to_packed())?))?;
        }
        folders.finish().try_for_each(|folder| add(folder, None))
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

/// Of those under the id itself. Says whether there may be more.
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
        &format!("{} WHERE {OWN} AND {AT} ORDER BY folder DESC LIMIT 1", select("")),
        &[&collection, &parent, &name],
    )
}

pub fn file(db: &Db, collection: CollectionId, path: &str) -> Result<Option<FileCoverage>> {
    let (parent, name) = place(path);
    let sql = format!("SELECT counts FROM coverage_nodes WHERE {OWN} AND {AT} AND folder = 0");
    db.optional(&sql, &[&collection, &parent, &name])?.map(|counts| Counts(counts).unpack()).transpose()
}

/// The folders and files down to `levels` below `folder`, in no order.
pub fn below(db: &Db, collection: CollectionId, folder: &str, levels: usize) -> Result<Vec<Node>> {
    if levels == 1 {
        return db.all(&format!("{} WHERE {OWN} AND parent = ?2", select("")), &[&collection, &key(folder)]);
    }
    let deepest = tree::depth_of(folder).saturating_add(levels);
    let sql = format!("{} WHERE {OWN} AND {BELOW} AND depth <= ?4", select(""));
    db.all(&sql, &[&collection, &key(folder), &end_of(folder), &deepest])
}

/// At any depth, in no order.
pub fn files_below(db: &Db, collection: CollectionId, folder: &str) -> Result<Vec<Node>> {
    db.all(
        &format!("{} WHERE {OWN} AND {BELOW} AND folder = 0", select("")),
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
    // In pages, since PostgreSQL's answer is in memory whole.
    let sql = format!(
        "{} WHERE {OWN} AND (parent, name) > (?2, ?4) AND parent < ?3 AND folder = 0
         ORDER BY parent, name LIMIT {FILES_PER_PAGE}",
        select(", counts")
    );
    let mut after = (key(folder), String::new());
    loop {
        let (mut last, mut count) = (String::new(), 0);
        db.each(&sql, &[&collection, &after.0, &end_of(folder), &after.1], &mut |row| {
            let node = Node::from_row(row)?;
            last.clone_from(&node.path);
            count += 1;
            visit(node, Counts(row.get()?))
        })?;
        if count < FILES_PER_PAGE {
            return Ok(());
        }
        let (parent, name) = place(&last);
        after = (parent, name.into());
    }
}

/// Adds a collection's files to `sum`, under the paths that its report would have.
pub fn add_to(db: &Db, collection: CollectionId, sum: &mut Coverage) -> Result {
    each_file(db, collection, "", |node, counts| {
        sum.add(tree::reported_path(&node.path).to_owned(), counts.unpack()?);
        Ok(())
    })
}
