//! The folders and files of one collection.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::coverage::*;
use crashyard_shared::coverage::{FileCoverage, plain_name};

use super::selection::Choice;
use super::source::{self, MaybeSnapshot, Snapshot};
use super::subtree::{self, Subtree, absent};
use super::{marks, targets};
use crate::error::Result;
use crate::ids::CollectionId;
use crate::services::streaming::Object;
use crate::services::{App, Caller};
use crate::store::coverage::{collections, nodes};

pub fn folder(app: &App, caller: &Caller, request: GetFolder, reply: &mut Object) -> Result {
    let levels = request.depth.unwrap_or(1).min(MAX_FOLDER_DEPTH);
    let (top, choice) = (
        (request.id, request.path.as_deref().unwrap_or_default()),
        Choice::of(request.configuration, request.all_files),
    );
    subtree::read(app, &caller.scope, top, choice, |top| write_node(top, levels, reply))
}

fn write_node(top: Subtree, levels: u32, out: &mut Object) -> Result {
    out.fields_but(&["children"], &top.node)?;
    out.array("children", |children| match levels {
        0 => Ok(()),
        _ => top.each_child(|child| match child.node.folder && levels > 1 {
            true => children.object(|out| write_node(child, levels - 1, out)),
            false => children.item(&child.node),
        }),
    })
}

/// A file's counts, with the collection and the source that they are of.
pub fn counts(
    app: &App,
    scope: &Scope,
    id: CollectionId,
    path: &str,
) -> Result<(Collection, MaybeSnapshot, FileCoverage)> {
    let collection = app.store.read(|db| {
        let collection = collections::visible(db, scope, id)?;
        nodes::find(db, id, path)?.map(|_| collection).ok_or_else(|| absent(id, path))
    })?;
    // First, so that no memory is held during a fetch.
    let snapshot = Snapshot::of(app, &collection)?;
    let file = app.store.read(|db| nodes::file(db, id, path))?.ok_or_else(|| absent(id, path))?;
    Ok((collection, snapshot, file))
}

pub fn file(
    app: &App,
    caller: &Caller,
    GetCoveredFile { id, path }: GetCoveredFile,
    reply: &mut Object,
) -> Result {
    let path = path.trim_matches('/');
    let (collection, snapshot, file) = counts(app, &caller.scope, id, path)?;
    let source = source::read(&snapshot, path)?;
    let short = CoveredFile {
        path: path.to_owned(),
        totals: file.totals(),
        source: source.status,
        lines: Vec::new(),
        functions: Vec::new(),
        crashes: snapshot
            .map_or(Ok(Vec::new()), |snapshot| marks::in_file(app, &caller.scope, &snapshot, path, &file))?,
        targets: Vec::new(),
    };
    reply.fields_but(&["lines", "functions", "targets"], &short)?;
    reply.items("lines", source::lines(path, &source.text, &file))?;
    let functions = file.functions.iter().map(|function| CoveredFunction {
        name: plain_name(&function.name),
        line: function.line,
        count: function.count,
    });
    reply.items("functions", functions)?;
    drop(file);
    reply.array("targets", |all| {
        app.store
            .read(|db| targets::each_reach(db, &caller.scope, &collection, path, |reach| all.item(&reach)))
    })
}
