//! What changed between two commits, file by file and line by line.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};

use crashyard_shared::api::coverage::MAX_SOURCE_BYTES;
use crashyard_shared::coverage::{Hunk, LineMap};
use git2::{Delta, DiffFile, DiffFindOptions, DiffOptions, Oid, Patch};
use quick_cache::sync::Cache;

use super::{CommitId, Git, plain};

/// Finding renames takes long, and each page of a diff needs the same ones.
/// The old commit and the new.
type Commits = (Option<CommitId>, CommitId);

/// Ids are hashes of content, so an entry is never stale.
static FILES: LazyLock<Cache<Commits, Arc<Files>>> = LazyLock::new(|| Cache::new(8));

/// Whether a line whose blanks changed is still the same line.
#[derive(Clone, Copy, PartialEq)]
pub enum Spacing {
    Ignored,
    Counts,
}

/// Files that it does not list are the same in both commits.
pub struct Changes<'a> {
    git: &'a Git,
    files: Arc<Files>,
}

#[derive(Default)]
struct Files {
    /// By new path.
    changed: BTreeMap<String, Change>,
    /// The new path of each file that left its old one; `None` if it was deleted.
    moved: HashMap<String, Option<String>>,
}

struct Change {
    /// Path and content; `None` for a file that was added.
    old: Option<(String, Oid)>,
    new: Oid,
}

impl Git {
    /// With no `old`, every file is new.
    pub fn changes(&self, old: Option<CommitId>, new: CommitId) -> anyhow::Result<Changes<'_>> {
        Ok(Changes {
            git: self,
            files: FILES.get_or_insert_with(&(old, new), || self.changed_files(old, new).map(Arc::new))?,
        })
    }

    fn changed_files(&self, old: Option<CommitId>, new: CommitId) -> anyhow::Result<Files> {
        let tree = |id| self.repository.find_commit(id).and_then(|commit| commit.tree()).map_err(plain);
        let (old, new) = (old.map(tree).transpose()?, tree(new)?);
        let mut diff = self.repository.diff_tree_to_tree(old.as_ref(), Some(&new), None).map_err(plain)?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true))).map_err(plain)?;
        let mut changes = Files::default();
        let path =
            |file: DiffFile| String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into_owned();
        for delta in diff.deltas() {
            let (old_path, new_path) = (path(delta.old_file()), path(delta.new_file()));
            if delta.status() == Delta::Deleted {
                changes.moved.insert(old_path, None);
                continue;
            } else if old_path != new_path {
                changes.moved.insert(old_path.clone(), Some(new_path.clone()));
            }
            let old = (delta.status() != Delta::Added).then(|| (old_path, delta.old_file().id()));
            changes.changed.insert(new_path, Change { old, new: delta.new_file().id() });
        }
        Ok(changes)
    }

    /// The path that a file of `from` has in `to`, and how its lines have moved. Either commit may be
    /// the earlier. `None` if `to` does not have the file.
    pub fn follow(&self, from: CommitId, to: CommitId, path: &str) -> Option<(String, LineMap)> {
        let old = self.blob_at(from, path).ok()?;
        let path = self.path_in(from, to, path)?;
        let new = self.blob_at(to, &path).ok()?;
        Some((path, self.line_map(old, new, Spacing::Ignored)))
    }

    /// As [`Self::follow`], for the path alone.
    pub fn path_in(&self, from: CommitId, to: CommitId, path: &str) -> Option<String> {
        match self.blob_at(to, path) {
            Ok(_) => Some(path.to_owned()),
            Err(_) => self.changes(Some(from), to).ok()?.new_path(path).map(str::to_owned),
        }
    }

    /// Contents that cannot be compared, such as a submodule's, have no line in common.
    pub(super) fn line_map(&self, old: Oid, new: Oid, spacing: Spacing) -> LineMap {
        if old == new {
            return LineMap::default();
        }
        let hunks = || {
            let blob = |id| self.repository.find_blob(id).ok().filter(|blob| blob.size() <= MAX_SOURCE_BYTES);
            let (old, new) = (blob(old)?, blob(new)?);
            let mut options = DiffOptions::new();
            options.context_lines(0).force_text(true).indent_heuristic(true);
            options.ignore_whitespace(spacing == Spacing::Ignored);
            let patch = Patch::from_blobs(&old, None, &new, None, Some(&mut options)).ok()?;
            // Git numbers an empty range by the line before it.
            let range = |start: u32, lines: u32| start + u32::from(lines == 0)..start + lines.max(1);
            let hunk = |index| {
                let (hunk, _) = patch.hunk(index).ok()?;
                let old = range(hunk.old_start(), hunk.old_lines());
                Some(Hunk { old, new: range(hunk.new_start(), hunk.new_lines()) })
            };
            (0..patch.num_hunks()).map(hunk).collect::<Option<Vec<_>>>()
        };
        hunks().map_or_else(LineMap::unrelated, |hunks| LineMap { hunks })
    }
}

impl Changes<'_> {
    /// The new paths of the files that were added, edited or renamed, in order.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.changed.keys().map(String::as_str)
    }

    /// `None` for a file that was added.
    pub fn old_path<'a>(&'a self, new_path: &'a str) -> Option<&'a str> {
        match self.files.changed.get(new_path) {
            Some(change) => change.old.as_ref().map(|(path, _)| path.as_str()),
            None => Some(new_path),
        }
    }

    /// `None` for a file that was deleted.
    pub fn new_path<'a>(&'a self, old_path: &'a str) -> Option<&'a str> {
        self.files.moved.get(old_path).map_or(Some(old_path), Option::as_deref)
    }

    pub fn line_map(&self, new_path: &str, spacing: Spacing) -> LineMap {
        match self.files.changed.get(new_path) {
            None => LineMap::default(),
            Some(Change { old: None, .. }) => LineMap::unrelated(),
            Some(Change { old: Some((_, old)), new }) => self.git.line_map(*old, *new, spacing),
        }
    }
}
