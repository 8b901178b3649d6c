//! Reads the folders and files of a collection, by the paths under which they are browsed.

use crashyard_shared::api::coverage::{Node, Tally, Totals};
use crashyard_shared::coverage::limits::MAX_PACKED_BYTES;
use crashyard_shared::coverage::{Coverage, FileCoverage, Unpacker, file_name, tree};

use crate::error::{Error, Result};
use crate::ids::CollectionId;
use crate::room;
use crate::store::Db;
use crate::store::db::sql::{FromRow, Row};

pub(super) const TOTALS: &str =
    "lines_covered, lines_total, branches_covered, branches_total, functions_covered, functions_total";
const ROWS_PER_PAGE: usize = 512;
/// Larger counts are not read with their page.
const MAX_PAGED_COUNT_BYTES: usize = 2048;
/// Unpacked, and with as much again for the file that it is compared with.
const MEMORY_PER_PACKED_BYTE: usize = 16;
/// With the collection in `?1`.
const OWN: &str = "collection_id = (SELECT COALESCE(files_in, id) FROM collections WHERE id = ?1)";
/// With [`place`] of a path in `?2` and `?3`.
const AT: &str = "parent = ?2 AND name = ?3";

pub struct Entry {
    pub node: Node,
    /// The repository lacks it. Collections of format 5 say that only in their notes.
    pub unmapped: bool,
    /// As they are stored, if they have been read.
    pub(super) counts: Option<Vec<u8>>,
}

impl Entry {
    /// The order of a [`list`].
    pub fn place(&self) -> (Vec<u8>, String) {
        (place(&self.node.path).0, self.node.name.clone())
    }

    pub fn counts(&self, db: &Db, collection: CollectionId) -> Result<FileCoverage> {
        let (Node { path, totals, .. }, mut file) = (&self.node, Unpacker::default());
        match &self.counts {
            Some(first) => unpack(first, &mut file)?,
            None => {
                let (parent, name) = place(path);
                let sql = format!("SELECT counts FROM coverage_nodes WHERE {OWN} AND {AT} AND folder = 0");
                unpack(&db.one::<Vec<u8>>(&sql, &[&collection, &parent, &name])?, &mut file)?
            }
        }
        let (entries, mut number) = (totals.lines.total + totals.branches.total + totals.functions.total, 0);
        while (file.entries() as i64) < entries {
            room::need(usize::MAX)?;
            number += 1;
            let sql = format!("SELECT counts FROM coverage_pieces WHERE {OWN} AND path = ?2 AND number = ?3");
            unpack(
                &db.optional::<Vec<u8>>(&sql, &[&collection, path, &number])?.ok_or_else(damaged)?,
                &mut file,
            )?;
        }
        Ok(file.finish())
    }
}

fn unpack(stored: &[u8], into: &mut Unpacker) -> Result {
    let size = zstd::zstd_safe::get_frame_content_size(stored).ok().flatten();
    let size = size.map(|size| size as usize).filter(|size| *size <= MAX_PACKED_BYTES).ok_or_else(damaged)?;
    room::need(size.saturating_mul(MEMORY_PER_PACKED_BYTE))?;
    zstd::bulk::decompress(stored, size).ok().and_then(|packed| into.add(&packed)).ok_or_else(damaged)
}

fn damaged() -> Error {
    Error::internal("the stored counts of a file are damaged")
}

/// The `parent` of a folder's children.
fn key(folder: &str) -> Vec<u8> {
    if folder.is_empty() { b"/".to_vec() } else { format!("/{folder}/").into_bytes() }
}

pub(super) fn place(path: &str) -> (Vec<u8>, &str) {
    (if path.is_empty() { Vec::new() } else { key(tree::parent_of(path)) }, file_name(path))
}

fn select(with_counts: bool) -> String {
    let counts = format!("CASE WHEN length(counts) <= {MAX_PAGED_COUNT_BYTES} THEN counts END");
    let counts = if with_counts { &counts } else { "NULL" };
    format!("SELECT parent, name, folder, files, {TOTALS}, unmapped, {counts} FROM coverage_nodes")
}

pub(super) fn read_totals(row: &mut Row) -> Result<Totals> {
    let mut tally = || Ok::<_, Error>(Tally { covered: row.get()?, total: row.get()? });
    Ok(Totals { lines: tally()?, branches: tally()?, functions: tally()? })
}

impl FromRow for Entry {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (parent, name): (Vec<u8>, String) = (row.get()?, row.get()?);
        let path = format!("{}{name}", String::from_utf8_lossy(parent.get(1..).unwrap_or_default()));
        let (folder, files) = (row.get()?, row.get()?);
        let node = Node { name, path, folder, files, totals: read_totals(row)?, children: Vec::new() };
        Ok(Self { node, unmapped: row.get()?, counts: row.get()? })
    }
}

/// The folder, if a report has a folder and a file of one name.
pub fn find(db: &Db, collection: CollectionId, path: &str) -> Result<Option<Entry>> {
    let (parent, name) = place(path);
    db.optional(
        &format!("{} WHERE {OWN} AND {AT} ORDER BY folder DESC LIMIT 1", select(false)),
        &[&collection, &parent, &name],
    )
}

pub fn file(db: &Db, collection: CollectionId, path: &str) -> Result<Option<FileCoverage>> {
    let (parent, name) = place(path);
    let sql = format!("{} WHERE {OWN} AND {AT} AND folder = 0", select(true));
    db.optional::<Entry>(&sql, &[&collection, &parent, &name])?
        .map(|it| it.counts(db, collection))
        .transpose()
}

#[derive(Clone, Copy)]
pub enum Among<'a> {
    FoldersIn(&'a str),
    FilesIn(&'a str),
    /// At any depth.
    FilesBelow(&'a str),
}

/// By parent, and then by name. Only a page of them is in memory.
pub fn list<'a>(
    db: &'a Db,
    collection: CollectionId,
    among: Among,
) -> impl Iterator<Item = Result<Entry>> + use<'a> {
    pages(db, collection, among, false)
}

/// The same for a caller that wants the files' counts.
pub fn list_to_count<'a>(
    db: &'a Db,
    collection: CollectionId,
    among: Among,
) -> impl Iterator<Item = Result<Entry>> + use<'a> {
    pages(db, collection, among, true)
}

fn pages<'a>(
    db: &'a Db,
    collection: CollectionId,
    among: Among,
    with_counts: bool,
) -> impl Iterator<Item = Result<Entry>> + use<'a> {
    let (folder, test) = match among {
        Among::FoldersIn(folder) => (folder, "parent = ?2 AND name > ?3 AND folder = 1"),
        Among::FilesIn(folder) => (folder, "parent = ?2 AND name > ?3 AND folder = 0"),
        Among::FilesBelow(folder) => (folder, "(parent, name) > (?2, ?3) AND parent < ?4 AND folder = 0"),
    };
    let sql =
        format!("{} WHERE {OWN} AND {test} ORDER BY parent, name LIMIT {ROWS_PER_PAGE}", select(with_counts));
    // No UTF-8 has this byte.
    let end = [key(folder), vec![0xff]].concat();
    let (mut after, mut page) = (Some((key(folder), String::new())), Vec::new().into_iter());
    std::iter::from_fn(move || {
        if page.len() == 0 {
            let (parent, name) = after.take()?;
            match db.all::<Entry>(&sql, &[&collection, &parent, &name, &end]) {
                Ok(rows) => (after, page) = (rows.get(ROWS_PER_PAGE - 1).map(Entry::place), rows.into_iter()),
                Err(error) => return Some(Err(error)),
            }
        }
        page.next().map(Ok)
    })
}

/// Adds the files of a collection that are `wanted` to `sum`, under the paths that its report would have.
pub fn add_to(
    db: &Db,
    collection: CollectionId,
    sum: &mut Coverage,
    wanted: impl Fn(&Entry) -> bool,
) -> Result {
    for file in list_to_count(db, collection, Among::FilesBelow("")) {
        let file = file?;
        if wanted(&file) {
            let path = tree::reported_path(&file.node.path).to_owned();
            sum.add_marked(path, file.counts(db, collection)?, file.unmapped);
            room::need(sum.held_bytes())?;
        }
    }
    Ok(())
}
