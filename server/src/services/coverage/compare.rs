//! Two collections against each other, following files and lines through git's diff.

use std::cmp::Ordering;

use crashyard_shared::api::coverage::*;
use crashyard_shared::coverage::{Comparison, FileCoverage, LineMap, file_name};

use super::selection::{Choice, Selection};
use super::source::{self, MaybeSnapshot, Snapshot};
use super::subtree::absent;
use crate::error::{Error, Result};
use crate::git::{Changes, Spacing};
use crate::ids::CollectionId;
use crate::services::streaming::Object;
use crate::services::{App, Caller, patience};
use crate::store::Db;
use crate::store::coverage::collections;
use crate::store::coverage::nodes::{self, Among, Entry};

struct Pair {
    base: Collection,
    now: Collection,
    base_source: MaybeSnapshot,
    source: MaybeSnapshot,
}

impl Pair {
    fn read(app: &App, caller: &Caller, base: CollectionId, now: CollectionId) -> Result<Self> {
        let read = |id| app.store.read(|db| collections::visible(db, &caller.scope, id));
        let (base, now) = (read(base)?, read(now)?);
        if base.repository != now.repository {
            return Err(Error::field(
                "base",
                format!("is of {}, not of {}", base.repository, now.repository),
            ));
        }
        Ok(Self { base_source: Snapshot::of(app, &base)?, source: Snapshot::of(app, &now)?, base, now })
    }

    fn trail(&self) -> Trail<'_> {
        let sources = self.base_source.as_ref().ok().zip(self.source.as_ref().ok());
        let changes = sources.and_then(|(base, now)| now.git.changes(Some(base.commit), now.commit).ok());
        Trail { followed: changes.is_some() || self.base.revision == self.now.revision, changes }
    }
}

/// Leads from a file to the one that it was. Without git's help, that has the same path and lines.
struct Trail<'a> {
    changes: Option<Changes<'a>>,
    followed: bool,
}

impl Trail<'_> {
    fn old_path<'a>(&'a self, path: &'a str) -> &'a str {
        self.changes.as_ref().and_then(|changes| changes.old_path(path)).unwrap_or(path)
    }

    /// `None` for a file that was deleted.
    fn new_path<'a>(&'a self, path: &'a str) -> Option<&'a str> {
        self.changes.as_ref().map_or(Some(path), |changes| changes.new_path(path))
    }

    fn line_map(&self, path: &str) -> LineMap {
        self.changes.as_ref().map(|changes| changes.line_map(path, Spacing::Ignored)).unwrap_or_default()
    }

    /// The counts of a file that has left the report: what remains of its lines is missed.
    fn dropped(&self, path: &str, before: &FileCoverage) -> FileCoverage {
        let Some(map) = self.new_path(path).map(|path| self.line_map(path)) else {
            return FileCoverage::default();
        };
        let remaining = before.lines.iter().filter_map(|line| map.successor(line.number));
        FileCoverage::from_counts(remaining.map(|line| (line, 0)))
    }

    /// Calls `judge` with the comparison of a file that at least one side has.
    fn comparing<T>(
        &self,
        path: &str,
        before: Option<&FileCoverage>,
        after: Option<&FileCoverage>,
        judge: impl FnOnce(Comparison) -> T,
    ) -> T {
        let nothing = FileCoverage::default();
        let before = before.unwrap_or(&nothing);
        let (now, new_path) = match after {
            Some(after) => (after, path),
            None => (&self.dropped(path, before), self.new_path(path).unwrap_or(path)),
        };
        judge(Comparison::new(before, &self.line_map(new_path), now))
    }

    fn compare(&self, path: &str, before: Option<&FileCoverage>, after: Option<&FileCoverage>) -> NodeDiff {
        let (gained, lost) = self.comparing(path, before, after, |it| it.gained_and_lost());
        let (before, after) = (before.map(FileCoverage::totals), after.map(FileCoverage::totals));
        NodeDiff { before, after, gained, lost, ..blank(path, false) }
    }
}

fn blank(path: &str, folder: bool) -> NodeDiff {
    NodeDiff { name: file_name(path).to_owned(), path: path.to_owned(), folder, ..NodeDiff::default() }
}

fn add(sum: &mut NodeDiff, part: &NodeDiff) {
    for (sum, part) in [(&mut sum.before, part.before), (&mut sum.after, part.after)] {
        part.inspect(|part| *sum.get_or_insert_default() += *part);
    }
    sum.gained += part.gained;
    sum.lost += part.lost;
}

pub fn folder(app: &App, caller: &Caller, request: DiffFolder, reply: &mut Object) -> Result {
    let path = request.path.as_deref().unwrap_or_default().trim_matches('/');
    let pair = Pair::read(app, caller, request.base, request.id)?;
    let trail = pair.trail();
    let mut node = blank(path, true);
    app.store.read(|db| {
        let found = nodes::find(db, pair.now.id, path)?.or(nodes::find(db, pair.base.id, path)?);
        if !found.ok_or_else(|| absent(pair.now.id, path))?.node.folder {
            let (before, after) = both_files(db, &pair, &trail, path)?;
            node = trail.compare(path, before.as_ref(), after.as_ref());
            return reply.array("children", |_| Ok(()));
        }
        let choice = Choice::of(request.configuration, request.all_files);
        let selections = [Selection::read(db, &pair.base, choice)?, Selection::read(db, &pair.now, choice)?];
        let sides = Sides { db, ids: [pair.base.id, pair.now.id], selections, trail: &trail };
        reply.array("children", |children| {
            sides.each_child(path, |child| {
                add(&mut node, &child);
                children.item(&child)
            })
        })
    })?;
    reply
        .fields_but(&["children"], &FolderDiff { node, children: Vec::new(), lines_followed: trail.followed })
}

/// Goes through both collections side by side. In each pair, the base is first.
struct Sides<'a> {
    db: &'a Db,
    ids: [CollectionId; 2],
    selections: [Selection; 2],
    trail: &'a Trail<'a>,
}

impl Sides<'_> {
    /// Folders first, then by name.
    fn each_child(&self, folder: &str, mut visit: impl FnMut(NodeDiff) -> Result) -> Result {
        self.each_pair(Among::FoldersIn(folder), |base, now| {
            let path = now.or(base).map(|it| it.node.path).unwrap_or_default();
            let mut sum = blank(&path, true);
            self.each_file(Among::FilesBelow(&path), |file| {
                add(&mut sum, &file);
                Ok(())
            })?;
            if sum.before.or(sum.after).is_some() { visit(sum) } else { Ok(()) }
        })?;
        self.each_file(Among::FilesIn(folder), visit)
    }

    /// Visits each path once, with the entries that it has.
    fn each_pair(
        &self,
        among: Among,
        mut visit: impl FnMut(Option<Entry>, Option<Entry>) -> Result,
    ) -> Result {
        let [mut bases, mut nows] = self.ids.map(|id| nodes::list_to_count(self.db, id, among));
        let (mut base, mut now) = (bases.next().transpose()?, nows.next().transpose()?);
        loop {
            patience::check()?;
            let order = match (&base, &now) {
                (None, None) => return Ok(()),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(base), Some(now)) => base.place().cmp(&now.place()),
            };
            visit(base.take_if(|_| order.is_le()), now.take_if(|_| order.is_ge()))?;
            if order.is_le() {
                base = bases.next().transpose()?;
            }
            if order.is_ge() {
                now = nows.next().transpose()?;
            }
        }
    }

    fn each_file(&self, among: Among, mut visit: impl FnMut(NodeDiff) -> Result) -> Result {
        self.each_pair(among, |mut base, now| {
            let is_same =
                now.as_ref().is_some_and(|now| self.trail.old_path(&now.node.path) == now.node.path);
            let earlier = base.take_if(|_| is_same);
            let kept = now.map(|now| self.kept(earlier, &now)).transpose()?.flatten();
            let gone = base.map(|base| self.gone(&base)).transpose()?.flatten();
            let both = kept.into_iter().chain(gone).reduce(|mut kept, gone| {
                add(&mut kept, &gone);
                kept
            });
            both.map_or(Ok(()), &mut visit)
        })
    }

    /// A file that was renamed counts under its new path, on both sides.
    fn kept(&self, earlier: Option<Entry>, now: &Entry) -> Result<Option<NodeDiff>> {
        if !self.selections[1].includes(now) {
            return Ok(None);
        }
        let (path, [base_id, id]) = (&now.node.path, self.ids);
        let before = match (earlier, self.trail.old_path(path)) {
            (Some(earlier), _) => Some(earlier.counts(self.db, base_id)?),
            (None, old_path) if old_path != path => nodes::file(self.db, base_id, old_path)?,
            (None, _) => None,
        };
        Ok(Some(self.trail.compare(path, before.as_ref(), Some(&now.counts(self.db, id)?))))
    }

    fn gone(&self, base: &Entry) -> Result<Option<NodeDiff>> {
        let (path, [base_id, id]) = (&base.node.path, self.ids);
        let renamed = self.trail.new_path(path).filter(|new_path| new_path != path);
        if !self.selections[0].includes(base)
            || renamed.map(|new_path| nodes::find(self.db, id, new_path)).transpose()?.flatten().is_some()
        {
            return Ok(None);
        }
        Ok(Some(self.trail.compare(path, Some(&base.counts(self.db, base_id)?), None)))
    }
}

fn both_files(
    db: &Db,
    pair: &Pair,
    trail: &Trail,
    path: &str,
) -> Result<(Option<FileCoverage>, Option<FileCoverage>)> {
    match (nodes::file(db, pair.base.id, trail.old_path(path))?, nodes::file(db, pair.now.id, path)?) {
        (None, None) => Err(absent(pair.now.id, path)),
        both => Ok(both),
    }
}

pub fn file(app: &App, caller: &Caller, DiffFile { id, base, path }: DiffFile, reply: &mut Object) -> Result {
    let path = path.trim_matches('/');
    let pair = Pair::read(app, caller, base, id)?;
    let trail = pair.trail();
    let (before, after) = app.store.read(|db| both_files(db, &pair, &trail, path))?;
    let node = trail.compare(path, before.as_ref(), after.as_ref());
    let source = match after.as_ref().map_or_else(|| trail.new_path(path), |_| Some(path)) {
        Some(path) => source::read(&pair.source, path)?,
        None => source::read(&pair.base_source, path)?,
    };
    let short = FileDiff {
        node,
        source: source.status,
        lines: Vec::new(),
        changes: Vec::new(),
        lines_followed: trail.followed,
    };
    reply.fields_but(&["lines", "changes"], &short)?;
    let nothing = FileCoverage::default();
    let shown = after.as_ref().unwrap_or(&nothing);
    reply.items("lines", source::lines(path, &source.text, shown))?;
    trail.comparing(path, before.as_ref(), after.as_ref(), |comparison| {
        reply
            .items("changes", source::line_numbers(&source.text, shown).map(|number| comparison.line(number)))
    })
}
