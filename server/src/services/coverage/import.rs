//! Makes a collection of a report. Nothing is written until all of it has been read.

use std::collections::BTreeSet;
use std::io::Read;

use crashyard_shared::api::coverage::{Collection, CollectionDetail, UploadCollection};
use crashyard_shared::coverage::{self, Coverage, Format, Measurement, PathIndex};

use super::own::{self, Count};
use super::selection::Foreign;
use super::source::Snapshot;
use super::{staging, trends, turn};
use crate::error::{Error, Result};
use crate::ids::CollectionId;
use crate::services::builds::mirrors;
use crate::services::{App, Caller, input};
use crate::store::Db;
use crate::store::builds::repositories::{self, RepositoryRow};
use crate::store::coverage::collections::{self, NewCollection, Notes};
use crate::store::coverage::node_rows::Rows;
use crate::store::coverage::series::Series;

const MAX_DESCRIPTION_CHARS: usize = 4096;
const MAX_LISTED_UNMAPPED: usize = 1000;
const MAX_NAME_CHARS: usize = 255;
const MAX_TOOLS_CHARS: usize = 1023;

pub fn upload(
    app: &App,
    caller: &Caller,
    request: UploadCollection,
    body: impl Read,
) -> Result<CollectionDetail> {
    // A wrong name is refused before the report is read.
    let (repository, _) = destination(app, caller, &request)?;
    if let Some(revision) = request.revision.as_deref().map(str::trim).filter(|it| !it.is_empty()) {
        input::line("revision", revision, MAX_NAME_CHARS)?;
        fetch_unless_known(app, &repository, revision)?;
    }
    store(app, caller, request, read(body)?)
}

pub fn read(report: impl Read) -> Result<Measurement> {
    coverage::read(report).map_err(|error| Error::BadInput(error.to_string()))
}

pub fn store(
    app: &App,
    caller: &Caller,
    request: UploadCollection,
    measurement: Measurement,
) -> Result<CollectionDetail> {
    map_and_save(app, caller, request, measurement, None)
}

/// Where a collection stands that was measured earlier, as for another server.
#[derive(Clone, Copy)]
pub struct Past {
    /// The next free one unless given. One that is taken is a `Conflict`.
    pub id: Option<CollectionId>,
    pub created: i64,
}

/// As [`store`], but a fall of coverage is no news, and is not announced.
pub fn store_past(
    app: &App,
    request: UploadCollection,
    measurement: Measurement,
    past: Past,
) -> Result<CollectionId> {
    Ok(map_and_save(app, &Caller::command_line(), request, measurement, Some(past))?.collection.id)
}

fn map_and_save(
    app: &App,
    caller: &Caller,
    request: UploadCollection,
    mut measurement: Measurement,
    past: Option<Past>,
) -> Result<CollectionDetail> {
    let (repository, tools) = destination(app, caller, &request)?;
    let given = |field, text: Option<String>| {
        let text = text.unwrap_or_default().trim().to_owned();
        input::line(field, &text, MAX_NAME_CHARS).map(|()| text)
    };
    let filled = |text: &String| !text.trim().is_empty();
    let revision = request.revision.filter(filled).or(measurement.revision.take());
    let revision = given("revision", revision.or_else(|| Some("HEAD".into())))?;
    let branch = given("branch", request.branch.filter(filled).or(measurement.branch.take()))?;
    let target = given("target", request.target.filter(filled).or_else(|| measurement.target()))?;
    let named = |name: String| {
        Format::parse(&name)
            .ok_or_else(|| Error::field("converted_from", format!("there is no format {name:?}")))
    };
    let format = request.converted_from.map_or(Ok(measurement.format), named)?;
    let client = given("client", request.client)?;
    let description = checked_description(request.description.unwrap_or_default())?;

    if past.is_none() || mirrors::may_fetch(app, &repository) {
        fetch_unless_known(app, &repository, &revision)?;
    }
    let mut notes = Notes { warnings: std::mem::take(&mut measurement.warnings), ..Notes::default() };
    let mapped = map(app, &repository, &revision, &mut notes, |index| {
        measurement.map_onto(index);
        &measurement.coverage
    })?;
    let new = NewCollection {
        repository: repository.id,
        mapped: mapped.is_some(),
        revision: mapped.unwrap_or(revision),
        format: format.as_str(),
        branch,
        tools,
        target,
        client,
        description,
        notes,
    };
    save(app, &new, measurement.coverage, past)
}

/// A branch may have moved since the last fetch. A commit id cannot have.
fn fetch_unless_known(app: &App, repository: &RepositoryRow, revision: &str) -> Result {
    let is_id = |found: Snapshot| found.commit.to_string().starts_with(&revision.to_lowercase());
    if !repository.remote || Snapshot::open(app, repository, revision).is_ok_and(is_id) {
        return Ok(());
    }
    let (repository, revision) = (repository.clone(), revision.to_owned());
    turn::step_aside_for(app, Box::new(move |app| mirrors::fetch(app, &repository, Some(&revision))))
}

pub(super) fn save(
    app: &App,
    new: &NewCollection,
    coverage: Coverage,
    past: Option<Past>,
) -> Result<CollectionDetail> {
    coverage.check_files().map_err(Error::BadInput)?;
    let rows = Rows::of(coverage);
    let repository = app.store.read(|db| repositories::get(db, new.repository))?;
    let series = Series {
        repository: repository.name.clone(),
        tools: new.tools.join(","),
        branch: new.branch.clone(),
        target: new.target.clone(),
        format: new.format.to_owned(),
    };
    let lines = rows.files().map(|file| file.node.totals.lines.total).sum();
    let place = trends::place(app, &series, mirrors::open(app, &repository).as_ref(), &new.revision, lines)?;
    // Both sides of a fall are counted under one configuration, also while a new one is being applied.
    if let Some(previous) = place.previous
        && app.store.read(|db| own::outdated(db, &repository))?.contains(&previous)
    {
        own::recount(app, previous)?;
    }
    let foreign = Foreign::of(&new.notes, rows.file_count() as i64);
    let count = app.store.read(|db| Count::of(db, &repository.name, foreign, rows.files().map(Ok)))?;
    let Past { id, created } = past.unwrap_or(Past { id: None, created: app.now() });
    // An import that was cut off may have left it.
    if let Some(id) = id
        && app.store.read(|db| collections::is_left_of(db, id, new, created))?
    {
        staging::purge(app, id)?;
    }
    let id = app.store.write(|db| {
        // It may have been removed while the report was read.
        repositories::get(db, new.repository)?;
        if let Some(id) = id
            && collections::exists(db, id)?
        {
            return Err(Error::Conflict(format!("There is already a collection {id}")));
        }
        collections::add(db, new, id, created, app.now())
    })?;
    let show = |db: &Db| {
        collections::keep_hidden(db, id, app.now())?;
        collections::show(db, id)?;
        count.save(app, db, id)?;
        series.insert(db, id, place)?;
        let collection = collections::get(db, id)?;
        if past.is_none() && place.next.is_none() {
            trends::announce_fall(app, db, &collection, new.repository)?;
        }
        Ok(collection)
    };
    // If this fails too, the sweep will see to it.
    staging::fill(app, id, &rows).inspect_err(|_| drop(staging::purge(app, id)))?;
    drop(rows);
    let collection = app.store.write(show)?;
    app.store.read(|db| detail(db, collection))
}

pub(super) fn checked_description(text: String) -> Result<String> {
    let text = text.replace(char::is_control, " ").trim().to_owned();
    input::line("description", &text, MAX_DESCRIPTION_CHARS).map(|()| text)
}

/// The repository and the tools, if the caller may submit for them.
fn destination(
    app: &App,
    caller: &Caller,
    request: &UploadCollection,
) -> Result<(RepositoryRow, Vec<String>)> {
    let listed = request.tools.as_deref().unwrap_or_default();
    input::line("tools", listed, MAX_TOOLS_CHARS)?;
    let mut tools: Vec<_> =
        listed.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect();
    tools.iter().try_for_each(|tool| input::line("tools", tool, MAX_NAME_CHARS))?;
    tools.sort_unstable();
    tools.dedup();
    let (repository, products) = app.store.read(|db| {
        let repository = repositories::named(db, &request.repository)?;
        Ok((repository.clone(), repositories::products(db, repository.id)?))
    })?;
    let scope = &caller.scope;
    if let Some(allowed) = &scope.tools
        && (tools.is_empty() || !tools.iter().all(|tool| allowed.contains(tool)))
    {
        return Err(Error::Forbidden(format!("You may submit only for these tools: {}", allowed.join(", "))));
    }
    if scope.products.is_some() && !products.iter().any(|product| scope.allows_product(product)) {
        return Err(Error::Forbidden(format!("None of your products is tied to {}", repository.name)));
    }
    Ok((repository, tools))
}

/// Returns the revision to store, or `None` if the repository has no commit to map onto.
pub(super) fn map<'a>(
    app: &App,
    repository: &RepositoryRow,
    revision: &str,
    notes: &mut Notes,
    rename: impl FnOnce(&PathIndex) -> &'a Coverage,
) -> Result<Option<String>> {
    let (stored, snapshot) = match Snapshot::open(app, repository, revision) {
        Ok(snapshot) => (snapshot.commit.to_string(), snapshot),
        Err(_) => {
            let Ok(head) = Snapshot::open(app, repository, "HEAD") else { return Ok(None) };
            notes.warnings.push(format!(
                "the repository did not have revision {revision}; paths were mapped onto HEAD"
            ));
            notes.mapped_onto_head = true;
            (revision.to_owned(), head)
        }
    };
    let Ok(index) = snapshot.git.path_index(snapshot.commit) else { return Ok(None) };
    note_unmapped(notes, rename(&index));
    Ok(Some(stored))
}

pub(super) fn note_unmapped(notes: &mut Notes, coverage: &Coverage) {
    let mut first = BTreeSet::new();
    for path in coverage.unmapped() {
        first.insert(coverage::tree::browsed_path(path));
        if first.len() > MAX_LISTED_UNMAPPED {
            first.pop_last();
        }
    }
    (notes.unmapped, notes.unmapped_total) =
        (first.into_iter().collect(), coverage.unmapped().count() as i64);
}

pub(super) fn detail(db: &Db, collection: Collection) -> Result<CollectionDetail> {
    let (Notes { mut warnings, unmapped, unmapped_total, .. }, mapped) =
        collections::notes(db, collection.id)?;
    warnings.extend((!mapped).then(|| NOT_MAPPED.to_owned()));
    let previous = collection.previous;
    Ok(CollectionDetail { collection, warnings, unmapped, unmapped_total, previous })
}

const NOT_MAPPED: &str = "the repository could not be read, so the paths are still those of the build";
