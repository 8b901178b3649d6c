//! The source around a crash's frames, and the way from there into coverage.

use std::collections::HashMap;
use std::time::Duration;

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::coverage::*;
use crashyard_shared::coverage::{FileCoverage, LineMap};

use super::sites::{Site, sites};
use super::source;
use crate::error::Result;
use crate::git::{CommitId, Git};
use crate::ids::CollectionId;
use crate::services::builds::mirrors;
use crate::services::crashes::loaded::Loaded;
use crate::services::{App, Caller};
use crate::store::Db;
use crate::store::builds::repositories;
use crate::store::coverage::{collections, nodes};

const CONTEXT_LINES: u32 = 3;
/// Short, since the mirror has other source to show meanwhile.
const FETCH_PATIENCE: Duration = Duration::from_secs(3);
const MAX_REVISIONS: usize = 2000;
const NEAR_REVISIONS: usize = 4;
const COLLECTIONS_OF_A_REVISION: usize = 50;

/// A file as a collection has it.
struct Measured {
    collection: CollectionId,
    path: String,
    moves: LineMap,
}

/// The collections of the revisions nearest to `commit`, the nearest first.
fn collections_near(
    db: &Db,
    scope: &Scope,
    repository: &str,
    git: &Git,
    commit: CommitId,
) -> Result<Vec<(CommitId, Vec<Collection>)>> {
    let revisions = collections::revisions(db, scope, repository, MAX_REVISIONS)?;
    let mut commits: Vec<_> = revisions.iter().filter_map(|revision| git.commit(revision)).collect();
    git.keep_nearest(commit, &mut commits, NEAR_REVISIONS);
    let at = |commit: CommitId| {
        collections::at_revision(db, scope, repository, &commit.to_string(), COLLECTIONS_OF_A_REVISION)
    };
    commits.into_iter().map(|commit| Ok((commit, at(commit)?))).collect()
}

/// Of the nearest revision's collections that have the file, the newest that ran the line, else the newest.
fn measured(
    db: &Db,
    git: &Git,
    commit: CommitId,
    near: &[(CommitId, Vec<Collection>)],
    site: &Site,
) -> Result<Option<Measured>> {
    for (other, collections) in near {
        let Some((path, moves)) = git.follow(commit, *other, &site.path) else { continue };
        let mut best = None;
        for collection in collections {
            let Some(file) = nodes::file(db, collection.id, &path)? else { continue };
            if moves.successor(site.line).and_then(|line| file.count(line)) > Some(0) {
                best = Some(collection.id);
                break;
            }
            best.get_or_insert(collection.id);
        }
        if let Some(collection) = best {
            return Ok(Some(Measured { collection, path, moves }));
        }
    }
    Ok(None)
}

pub fn source(app: &App, caller: &Caller, GetCrashSource { id }: GetCrashSource) -> Result<CrashSource> {
    let (crash, repository) = app.store.read(|db| {
        let crash = Loaded::read(app, db, &caller.scope, id)?;
        let repository = repositories::of_product(db, &crash.row.product)?;
        Ok((crash, repository))
    })?;
    let Some(repository) = repository else { return Ok(CrashSource::default()) };
    let mut reply = CrashSource { repository: Some(repository.name.clone()), ..CrashSource::default() };
    let version = &crash.row.version;
    let is_known =
        || mirrors::open(app, &repository).is_some_and(|git| git.commit_of_version(version).is_some());
    if !version.is_empty() && repository.remote && !is_known() {
        mirrors::fetch_for_page(app, &repository, version, FETCH_PATIENCE)?;
    }
    let Some(git) = mirrors::open(app, &repository) else { return Ok(reply) };
    let exact = git.commit_of_version(version);
    let Some(commit) = exact.or_else(|| git.head()) else { return Ok(reply) };
    let Ok(index) = git.path_index(commit) else { return Ok(reply) };

    let revision = commit.to_string();
    let sites = sites(&crash.report, &index);
    let near = app.store.read(|db| collections_near(db, &caller.scope, &repository.name, &git, commit))?;
    let mut files: HashMap<&str, (Vec<SourceLine>, Option<Measured>)> = HashMap::new();
    for site in &sites {
        let path = site.path.as_str();
        if !files.contains_key(path) {
            let lines =
                source::lines(path, &git.source(commit, path).text, &FileCoverage::default()).collect();
            files.insert(path, (lines, app.store.read(|db| measured(db, &git, commit, &near, site))?));
        }
        let (lines, measured) = &files[path];
        if site.line as usize > lines.len() {
            continue;
        }
        let around = lines.iter().filter(|line| line.number.abs_diff(site.line) <= CONTEXT_LINES);
        reply.frames.push(FrameSource {
            stack: site.stack,
            frame: site.frame,
            path: path.to_owned(),
            line: site.line,
            collection: measured.as_ref().map(|it| it.collection),
            collection_path: measured.as_ref().map(|it| it.path.clone()).unwrap_or_default(),
            collection_lines: around
                .clone()
                .map(|line| measured.as_ref()?.moves.successor(line.number))
                .collect(),
            lines: around.cloned().collect(),
        });
    }
    let crashing = sites.iter().find(|site| site.crashing);
    let crashing = crashing.filter(|site| site.line as usize <= files[site.path.as_str()].0.len());
    let last_change = crashing.and_then(|site| git.last_change(commit, &site.path, site.line));
    Ok(CrashSource { revision: Some(revision), exact: exact.is_some(), last_change, ..reply })
}
