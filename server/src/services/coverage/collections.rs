//! Listing, merging, exporting and deleting collections.

use std::collections::BTreeSet;

use crashyard_shared::api::Done;
use crashyard_shared::api::account::Scope;
use crashyard_shared::api::coverage::*;
use crashyard_shared::coverage::{Coverage, Sum, tree, write_lcov};

use super::import::{self, detail};
use super::selection::{Choice, Selection};
use super::staging;
use crate::error::{Error, Result};
use crate::ids::CollectionId;
use crate::services::{App, Caller, Download, input};
use crate::store::builds::repositories;
use crate::store::coverage::collections::{self, MERGED, NewCollection, Notes};
use crate::store::coverage::nodes::{self, Among};
use crate::store::events::What;

pub fn list(app: &App, caller: &Caller, request: ListCollections) -> Result<CollectionPage> {
    let (after, size) = (input::cursor(request.after.as_deref())?, input::page_size(request.limit));
    app.store.read(|db| {
        let (total, mut found) =
            collections::list(db, &caller.scope, &request, after.map(|[id]| CollectionId(id)), size + 1)?;
        let next = (found.len() > size).then(|| found[size - 1].id.to_string());
        found.truncate(size);
        let any_stored = total > 0 || collections::count(db, &caller.scope, None)? > 0;
        Ok(CollectionPage { collections: found, total, any_stored, next })
    })
}

/// How many collections pass all of these FuzzManager queries, and those at an offset and limit.
pub fn find(
    app: &App,
    scope: &Scope,
    queries: &[String],
    window: (usize, usize),
) -> Result<(usize, Vec<Collection>)> {
    app.store.read(|db| collections::find(db, scope, queries, window))
}

pub fn get(app: &App, caller: &Caller, GetCollection { id }: GetCollection) -> Result<CollectionDetail> {
    app.store.read(|db| detail(db, collections::visible(db, &caller.scope, id)?))
}

pub fn delete(app: &App, caller: &Caller, DeleteCollection { id }: DeleteCollection) -> Result<Done> {
    app.store.write_from_reserve(|db| {
        let summary = format!("deleted collection {id} of {}", collections::get(db, id)?.repository);
        caller.event(app, What::CoverageDeleted, summary).record(db)?;
        collections::hide(db, id)
    })?;
    staging::purge(app, id)?;
    Ok(Done {})
}

pub fn merge(app: &App, caller: &Caller, request: MergeCollections) -> Result<CollectionDetail> {
    let ids: BTreeSet<CollectionId> = request.ids.into_iter().collect();
    if !(2..=MAX_MERGED_COLLECTIONS).contains(&ids.len()) {
        return Err(Error::field("ids", format!("must name 2 to {MAX_MERGED_COLLECTIONS} collections")));
    }
    let description = import::checked_description(request.description.unwrap_or_default())?;
    let mut sum = Sum::default();
    let mut new = app.store.read(|db| {
        let parts = ids.iter().map(|&id| collections::get(db, id)).collect::<Result<Vec<_>>>()?;
        let first = &parts[0];
        check_alike(&parts)?;
        let (mut notes, mut mapped) = (Notes::default(), true);
        for part in &parts {
            let (own, is_mapped) = collections::notes(db, part.id)?;
            // The branches of a sum of several formats pair with no other's.
            let alone = || format!("{MERGED} {}", part.id);
            let format = if part.format == MERGED {
                own.parts_format.unwrap_or_else(alone)
            } else {
                part.format.clone()
            };
            let same_format = sum.of_format(&format);
            nodes::add_to(db, part.id, same_format, |_| true)?;
            own.unmapped.iter().for_each(|path| same_format.mark_unmapped(tree::reported_path(path)));
            sum.check_limits().map_err(|why| Error::field("ids", format!("in their sum, {why}")))?;
            notes.unmapped_total = own.unmapped_total.max(notes.unmapped_total);
            notes.mapped_onto_head |= own.mapped_onto_head;
            mapped &= is_mapped;
        }
        let tools: BTreeSet<_> = parts.iter().flat_map(|part| part.tools.clone()).collect();
        let common = |of: fn(&Collection) -> &String| {
            if parts.iter().all(|part| of(part) == of(first)) { of(first).clone() } else { String::new() }
        };
        Ok(NewCollection {
            repository: repositories::named(db, &first.repository)?.id,
            revision: first.revision.clone(),
            branch: common(|part| &part.branch),
            target: common(|part| &part.target),
            tools: tools.into_iter().collect(),
            client: caller.name.clone(),
            description: if description.is_empty() { describe_sum(&ids) } else { description },
            format: MERGED,
            mapped,
            notes: Notes { parts_format: sum.format().map(str::to_owned), ..notes },
        })
    })?;
    let (total, most_unmapped) = (sum.total(), new.notes.unmapped_total);
    import::note_unmapped(&mut new.notes, &total);
    new.notes.unmapped_total = new.notes.unmapped_total.max(most_unmapped);
    import::save(app, &new, total, None)
}

/// Line numbers mean the same only within one revision.
fn check_alike(parts: &[Collection]) -> Result {
    let first = &parts[0];
    for part in parts {
        let differing = match part {
            _ if part.repository != first.repository => "repositories",
            _ if part.revision != first.revision => "revisions",
            _ => continue,
        };
        let detail = format!("collections {} and {} are of different {differing}", first.id, part.id);
        return Err(Error::field("ids", detail));
    }
    Ok(())
}

fn describe_sum(ids: &BTreeSet<CollectionId>) -> String {
    const NAMED: usize = 10;
    let named: Vec<_> = ids.iter().take(NAMED).map(CollectionId::to_string).collect();
    let more = if ids.len() > NAMED { format!(" and {} more", ids.len() - NAMED) } else { String::new() };
    format!("Merged from {}{more}", named.join(", "))
}

pub fn export_lcov(app: &App, caller: &Caller, request: ExportLcov) -> Result<Download> {
    let ExportLcov { id, configuration, all_files } = request;
    app.store.read(|db| {
        let collection = collections::visible(db, &caller.scope, id)?;
        let selection = Selection::read(db, &collection, Choice::of(configuration, all_files))?;
        Download::written(app, format!("collection-{id}.info"), |mut lcov| {
            for file in nodes::list_to_count(db, id, Among::FilesBelow("")) {
                let file = file?;
                if selection.includes(&file) {
                    write_lcov(&mut lcov, tree::reported_path(&file.node.path), &file.counts(db, id)?)?;
                }
            }
            Ok(())
        })
    })
}

/// A collection with all of its files, under the paths that its report would have.
pub fn load(app: &App, id: CollectionId) -> Result<(Collection, Coverage)> {
    let mut coverage = Coverage::default();
    let collection = app
        .store
        .read(|db| nodes::add_to(db, id, &mut coverage, |_| true).and_then(|()| collections::get(db, id)))?;
    Ok((collection, coverage))
}
