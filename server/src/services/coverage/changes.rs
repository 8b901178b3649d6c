//! How well a collection covers the lines that a range of commits added or edited.

use std::cmp::Reverse;

use crashyard_shared::api::coverage::*;
use crashyard_shared::coverage::Line;

use super::selection::{Choice, Selection};
use super::source::{self, Snapshot};
use crate::error::{Error, Result};
use crate::git::{CommitId, Spacing};
use crate::services::{App, Caller};
use crate::store::coverage::{collections, nodes};

const MAX_COMMITS: usize = 200;
const MAX_UNMEASURED: usize = 1000;
const MAX_SHOWN_LINES: usize = 500;
/// Later files have their tallies only.
const MAX_SHOWN_FILES: usize = 100;

pub fn coverage(app: &App, caller: &Caller, request: GetChangeCoverage) -> Result<ChangeCoverage> {
    let collection = app.store.read(|db| collections::visible(db, &caller.scope, request.id))?;
    let snapshot = Snapshot::of(app, &collection)?.map_err(|_| {
        Error::Conflict(format!(
            "The repository does not have the collection's revision {}",
            collection.revision
        ))
    })?;
    let git = &snapshot.git;
    let to = named(&snapshot, "to", request.to)?.unwrap_or(snapshot.commit);
    let from = named(&snapshot, "from", request.from)?.or_else(|| git.first_parent(to));
    if from.is_some_and(|from| git.is_ancestor(to, from)) {
        return Err(Error::field("from", "is a later commit than the range's end"));
    }
    let unreadable = |error| Error::Conflict(format!("The repository cannot be read: {error}"));
    let changes =
        git.changes(from.map(|from| git.fork_point(from, to).unwrap_or(from)), to).map_err(unreadable)?;
    // The collection may have been measured after the range.
    let since = git.changes(Some(to), snapshot.commit).map_err(unreadable)?;

    let (mut touched, mut unmeasured) = (Vec::new(), Vec::new());
    app.store.read(|db| {
        let selection = Selection::read(db, &collection, Choice::Default)?;
        for path in changes.paths() {
            let Some(measured_as) = since.new_path(path).filter(|path| selection.includes_source(path))
            else {
                continue;
            };
            let Some(file) = nodes::file(db, collection.id, measured_as)? else {
                unmeasured.push(measured_as.to_owned());
                continue;
            };
            let (in_range, later) =
                (changes.line_map(path, Spacing::Counts), since.line_map(measured_as, Spacing::Ignored));
            let is_changed =
                |line: &Line| later.old_line(line.number).is_some_and(|at| in_range.old_line(at).is_none());
            let mut changed: Vec<Line> = file.lines.into_iter().filter(is_changed).collect();
            let lines = Tally::of(changed.iter().map(|line| line.count));
            changed.sort_by_key(|line| line.count > 0);
            let mut shown: Vec<u32> = changed.iter().take(MAX_SHOWN_LINES).map(|line| line.number).collect();
            shown.sort_unstable();
            if lines.total > 0 {
                touched
                    .push((ChangedFile { path: measured_as.to_owned(), lines, changed: Vec::new() }, shown));
            }
        }
        touched.sort_by_key(|(file, _)| Reverse(file.lines.missed()));
        for (file, shown) in touched.iter_mut().take(MAX_SHOWN_FILES) {
            let counts = nodes::file(db, collection.id, &file.path)?.unwrap_or_default();
            let text = snapshot.source(&file.path).text;
            let is_shown = |line: &SourceLine| shown.binary_search(&line.number).is_ok();
            file.changed = source::lines(&file.path, &text, &counts).filter(is_shown).collect();
        }
        Ok(())
    })?;
    unmeasured.truncate(MAX_UNMEASURED);
    let mut lines = Tally::default();
    touched.iter().for_each(|(file, _)| lines += file.lines);
    let commits = git.commits(from, to, MAX_COMMITS).map_err(unreadable)?;
    Ok(ChangeCoverage {
        commits,
        lines,
        files: touched.into_iter().map(|(file, _)| file).collect(),
        unmeasured,
    })
}

fn named(snapshot: &Snapshot, field: &str, revision: Option<String>) -> Result<Option<CommitId>> {
    let find = |revision: &str| {
        let unknown =
            || Error::field(field, format!("the repository has no commit, branch or tag {revision:?}"));
        snapshot.git.commit(revision).ok_or_else(unknown)
    };
    revision.as_deref().map(str::trim).filter(|revision| !revision.is_empty()).map(find).transpose()
}
