//! Walks the selected folders and files of a collection, without holding them all.

use std::collections::BTreeMap;

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::coverage::{Node, Totals};
use crashyard_shared::coverage::{file_name, tree};

use super::selection::{Choice, Selection};
use crate::error::{Error, Result};
use crate::ids::CollectionId;
use crate::room;
use crate::services::{App, patience};
use crate::store::Db;
use crate::store::coverage::collections;
use crate::store::coverage::nodes::{self, Among};

/// For a folder's place in [`Sums`], besides its name.
const BYTES_PER_SUM: usize = 144;

/// The number of selected files and their totals, by the name of a folder.
type Sums = BTreeMap<Box<str>, (i64, Totals)>;

pub struct Subtree<'a> {
    /// Without children.
    pub node: Node,
    db: &'a Db,
    collection: CollectionId,
    /// `None` where all files count.
    selection: Option<&'a Selection>,
    /// Of its subfolders, if they have been added up.
    sums: Option<Sums>,
}

/// What the default leaves out is shown if it is asked for by name.
pub fn read<T>(
    app: &App,
    scope: &Scope,
    (collection, path): (CollectionId, &str),
    choice: Choice,
    work: impl FnOnce(Subtree) -> Result<T>,
) -> Result<T> {
    let path = path.trim_matches('/');
    app.store.read(|db| {
        let selection = Selection::read(db, &collections::visible(db, scope, collection)?, choice)?;
        let top = nodes::find(db, collection, path)?.ok_or_else(|| absent(collection, path))?;
        let mut is_selected = top.node.folder || selection.includes(&top);
        let mut subtree = Subtree { node: top.node, db, collection, selection: None, sums: None };
        if subtree.node.folder && !selection.is_everything() {
            let ((files, totals), sums) = subtree.add_up(&selection)?;
            is_selected = files > 0 || path.is_empty();
            if is_selected {
                let node = Node { files, totals, ..subtree.node };
                subtree = Subtree { node, selection: Some(&selection), sums: Some(sums), ..subtree };
            }
        }
        if !is_selected && choice != Choice::Default {
            return Err(Error::NotFound(format!("The report configuration leaves out {path:?}")));
        }
        work(subtree)
    })
}

pub(super) fn absent(collection: CollectionId, path: &str) -> Error {
    Error::NotFound(format!("Collection {collection} has no {path:?}"))
}

impl Subtree<'_> {
    /// Its own sum, and those of its subfolders.
    fn add_up(&self, selection: &Selection) -> Result<((i64, Totals), Sums)> {
        let (mut own, mut sums, mut bytes) = ((0, Totals::default()), Sums::new(), 0);
        for file in nodes::list(self.db, self.collection, Among::FilesBelow(&self.node.path)) {
            let file = file?;
            if !selection.includes(&file) {
                continue;
            }
            let add = |(files, totals): &mut (i64, Totals)| {
                *files += 1;
                *totals += file.node.totals;
            };
            add(&mut own);
            if let Some((folder, true)) = tree::child_towards(&self.node.path, &file.node.path) {
                add(sums.entry(file_name(folder).into()).or_insert_with_key(|name| {
                    bytes += BYTES_PER_SUM + name.len();
                    Default::default()
                }));
                room::need(bytes)?;
            }
        }
        Ok((own, sums))
    }

    /// Folders first, then by name.
    pub fn each_child(mut self, mut visit: impl FnMut(Subtree) -> Result) -> Result {
        let Self { db, collection, selection, .. } = self;
        if !self.node.folder {
            return Ok(());
        }
        patience::check()?;
        let child = |node| Subtree { node, db, collection, selection, sums: None };
        let path = self.node.path.clone();
        match selection {
            Some(selection) => {
                let sums = self.sums.take().map_or_else(|| self.add_up(selection).map(|it| it.1), Ok)?;
                for (name, (files, totals)) in sums {
                    let path = if path.is_empty() { name.into() } else { format!("{path}/{name}") };
                    visit(child(tree::node(path, true, files, totals)))?;
                }
            }
            None => nodes::list(db, collection, Among::FoldersIn(&path))
                .try_for_each(|it| visit(child(it?.node)))?,
        }
        for file in nodes::list(db, collection, Among::FilesIn(&path)) {
            let file = file?;
            if selection.is_none_or(|selection| selection.includes(&file)) {
                visit(child(file.node))?;
            }
        }
        Ok(())
    }
}
