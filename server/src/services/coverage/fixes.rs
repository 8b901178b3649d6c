//! Whether the line on which a bug crashed still runs now that it is fixed.

use std::collections::HashSet;

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::coverage::{Collection, ListCollections};
use crashyard_shared::coverage::{FileCoverage, LineMap};
use crashyard_shared::lifecycle::verdict::Line;
use crashyard_shared::report::Report;

use super::sites::crashing_site;
use crate::error::Result;
use crate::git::{Lineage, Spacing};
use crate::services::App;
use crate::services::builds::mirrors;
use crate::store::coverage::{collections, nodes};

/// Older collections say little about today's fuzzing.
const MAX_COLLECTIONS: usize = 50;

pub struct FixedCrash<'a> {
    pub product: &'a str,
    /// On which `report` was written.
    pub version: &'a str,
    pub report: &'a Report,
    pub fixed_in: Option<&'a str>,
    /// Stands in for `fixed_in` where git does not know that.
    pub fixed_at: i64,
}

/// Asks the newest collection of each tool and target that has the fix, and answers with the one that ran the line
/// most. Never fetches, but is not for inside a write.
pub fn crashing_line(app: &App, crash: &FixedCrash) -> Result<Option<Line>> {
    let Some((repository, git)) = mirrors::open_for_product(app, crash.product)? else { return Ok(None) };
    let lineage = Lineage::of(git);
    let git = &lineage.git;
    let fix = crash.fixed_in.and_then(|version| git.commit_of_version(version));
    let crashed_at = git.commit_of_version(crash.version).or_else(|| git.first_parent(fix?));
    let index = crashed_at.or_else(|| git.head()).and_then(|commit| git.path_index(commit).ok());
    let Some(site) = index.and_then(|index| crashing_site(crash.report, &index)) else {
        return Ok(None);
    };
    let has_fix = |collection: &Collection| match (fix, git.commit(&collection.revision)) {
        (Some(fix), Some(measured)) => lineage.contains(measured, fix),
        (_, measured) => {
            collection.created >= crash.fixed_at && (measured.is_none() || measured != crashed_at)
        }
    };
    let filter = ListCollections { repository: Some(repository.name), ..ListCollections::default() };
    let (_, newest_first) =
        app.store.read(|db| collections::list(db, Scope::EVERYTHING, &filter, None, MAX_COLLECTIONS))?;

    let (mut best, mut asked) = (None::<Line>, HashSet::new());
    for collection in &newest_first {
        if asked.contains(&(&collection.tools, &collection.target)) || !has_fix(collection) {
            continue;
        }
        asked.insert((&collection.tools, &collection.target));
        let commits = crashed_at.zip(git.commit(&collection.revision));
        let changes = commits.and_then(|(old, new)| git.changes(Some(old), new).ok());
        let path = changes.as_ref().and_then(|changes| changes.new_path(&site.path)).unwrap_or(&site.path);
        let map = changes.as_ref().map(|it| it.line_map(path, Spacing::Ignored)).unwrap_or_default();
        let file = app.store.read(|db| nodes::file(db, collection.id, path))?.unwrap_or_default();
        let (line, hits) = follow(site.line, &map, &file);
        if best.as_ref().is_none_or(|best| hits > best.hits) {
            best = Some(Line { place: format!("{path}:{line}"), collection: collection.id, hits });
        }
    }
    Ok(best)
}

/// The line's new number and its count. A fix often edits the line; the busiest in its place then counts.
fn follow(line: u32, map: &LineMap, file: &FileCoverage) -> (u32, Option<u64>) {
    if let Some(moved) = map.new_line(line) {
        return (moved, file.count(moved));
    }
    let Some(hunk) = map.hunks.iter().find(|hunk| hunk.old.contains(&line)) else { return (line, None) };
    let in_its_place = file.lines_between(hunk.new.start, hunk.new.end.saturating_sub(1));
    let busiest = in_its_place.iter().max_by_key(|line| line.count);
    busiest.map_or((hunk.new.start.max(1), None), |line| (line.number, Some(line.count)))
}
