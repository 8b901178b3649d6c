//! Searches a collection's source for blockers, once, and keeps what was found.

use std::cell::Cell;

use crashyard_shared::api::blockers::{BlockerPage, BlockerReport, DownloadDictionary, GetBlockers};
use crashyard_shared::api::coverage::{Collection, SourceStatus};
use crashyard_shared::source::{self, Sources};

use super::selection::{Choice, Selection};
use super::source::Snapshot;
use crate::error::{Error, Result};
use crate::ids::CollectionId;
use crate::room;
use crate::services::allocator::Thrift;
use crate::services::jobs::{Kind, Run};
use crate::services::memory::Memory;
use crate::services::{App, Caller, Download};
use crate::store::coverage::{blockers, collections};
use crate::store::jobs;

/// A collection with no more lines of code is searched while the request waits.
const SEARCHED_AT_ONCE: i64 = 10_000;

/// Its subject is a collection's id.
pub const SEARCH: Kind = Kind { name: "search_blockers", label: "Searching for blockers in collection" };

pub fn list(app: &App, caller: &Caller, request: GetBlockers) -> Result<BlockerPage> {
    let selection = app.store.read(|db| {
        let collection = collections::visible(db, &caller.scope, request.id)?;
        Selection::read(db, &collection, Choice::of(request.configuration, request.all_files))
    })?;
    let path = request.path.as_deref().unwrap_or_default().trim_matches('/');
    let mut report = stored_or_searched(app, request.id)?;
    if let Some(report) = &mut report {
        report.blockers.retain(|blocker| blocker.is_under(path) && selection.includes_source(&blocker.path));
    }
    Ok(BlockerPage { report })
}

pub fn dictionary(app: &App, caller: &Caller, request: DownloadDictionary) -> Result<Download> {
    let DownloadDictionary { id, path, configuration, all_files } = request;
    let searching = || Error::Conflict(format!("Collection {id} is being searched for blockers; ask again"));
    let report = list(app, caller, GetBlockers { id, path, configuration, all_files })?
        .report
        .ok_or_else(searching)?;
    Ok(Download::bytes(format!("collection-{id}.dict"), source::dictionary(&report.blockers).into_bytes()))
}

/// `None` while a job searches.
fn stored_or_searched(app: &App, id: CollectionId) -> Result<Option<BlockerReport>> {
    let subject = id.to_string();
    let (collection, stored, job) = app.store.read(|db| {
        Ok((collections::get(db, id)?, blockers::find(db, id)?, jobs::find(db, SEARCH.name, &subject)?))
    })?;
    if stored.is_some() {
        return Ok(stored);
    } else if let Some(job) = job {
        let failed =
            |cause| Err(Error::Conflict(format!("The search failed, and will be tried again: {cause}")));
        return job.error.map_or(Ok(None), failed);
    }
    match snapshot(app, &collection)? {
        // Not stored, since the source may yet arrive.
        Err(why) => Ok(Some(BlockerReport { notes: vec![why.to_owned()], ..BlockerReport::default() })),
        Ok(snapshot) if collection.report_totals.lines.total <= SEARCHED_AT_ONCE => {
            // Few lines of code may lie in a large file.
            room::need(usize::MAX)?;
            search(app, id, &snapshot, &Run::default()).map(Some)
        }
        Ok(_) => app.store.write(|db| SEARCH.request(app, db, &subject, 0)).map(|()| None),
    }
}

/// Or why the collection has no source.
fn snapshot(app: &App, collection: &Collection) -> Result<Result<Snapshot, &'static str>> {
    let found = Snapshot::of(app, collection)?;
    let (_, is_mapped) = app.store.read(|db| collections::notes(db, collection.id))?;
    Ok(match found {
        Ok(snapshot) if is_mapped => Ok(snapshot),
        Err(SourceStatus::MissingRevision) => Err("The repository does not have this collection's revision."),
        _ => Err("The repository cannot be read, or is still being mirrored."),
    })
}

pub fn run(app: &App, run: &Run) -> Result {
    let id = run.subject.parse().unwrap_or_default();
    let unsearched = app.store.read(|db| match blockers::find(db, id)? {
        Some(_) => Ok(None),
        None => Ok(collections::several(db, &[id])?.pop()),
    })?;
    if let Some(collection) = unsearched
        && let Ok(snapshot) = snapshot(app, &collection)?
    {
        let (_turn, _thrift) = (app.own::<Memory>().wait_for_all()?, Thrift::begin());
        search(app, id, &snapshot, run)?;
    }
    Ok(())
}

fn search(app: &App, id: CollectionId, snapshot: &Snapshot, run: &Run) -> Result<BlockerReport> {
    let (_, coverage) = super::collections::load(app, id)?;
    let paths = snapshot.git.paths(snapshot.commit).map_err(|error| Error::internal(error.to_string()))?;
    let total = coverage.len();
    let files = Commit { snapshot, paths, run, total, read: Cell::new(0) };
    let report = source::find_blockers(coverage.iter(), &files);
    run.progress(total, total)?;
    app.store.write(|db| blockers::save(db, id, &report))?;
    Ok(report)
}

/// Has no more files once the run is interrupted, so that the search ends quickly.
struct Commit<'a> {
    snapshot: &'a Snapshot,
    paths: Vec<String>,
    run: &'a Run,
    total: usize,
    read: Cell<usize>,
}

impl Sources for Commit<'_> {
    fn paths(&self) -> Vec<String> {
        self.paths.clone()
    }

    fn read(&self, path: &str) -> Option<String> {
        let done = self.read.replace(self.read.get() + 1);
        self.run.progress(done.min(self.total), self.total).ok()?;
        let source = self.snapshot.source(path);
        source.status.has_text().then_some(source.text)
    }
}
