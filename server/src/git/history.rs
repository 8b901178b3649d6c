//! Finds commits by name, by version, by range and by the line that they changed.

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use crashyard_shared::api::coverage::Commit;
use git2::Sort;

use super::{CommitId, Git, Spacing, plain};

const MAX_REVISION_BYTES: usize = 255;
/// Fewer digits in a version are more likely a date or a build number.
const MIN_ID_DIGITS: usize = 7;
const DATED_ANCESTORS: usize = 1000;
const BLAME_PATIENCE: Duration = Duration::from_secs(3);

impl Git {
    /// From a commit id or its start, a tag, a branch, or one of those with `~N` or `^`.
    pub fn commit(&self, revision: &str) -> Option<CommitId> {
        // The rest of git's syntax searches the whole history or reads the reflog.
        if revision.is_empty() || revision.len() > MAX_REVISION_BYTES || revision.contains([':', '{', '\0']) {
            return None;
        }
        Some(self.repository.revparse_single(revision).ok()?.peel_to_commit().ok()?.id())
    }

    pub fn head(&self) -> Option<CommitId> {
        self.commit("HEAD")
    }

    /// The commit that a product's version names for good, so never a branch: a tag (`1.2` finds
    /// `v1.2` and `zlib-1.2`), or a commit id in it, as in `20240131-5d1c0b7e` or `v1.2-3-g5d1c0b7`.
    pub fn commit_of_version(&self, version: &str) -> Option<CommitId> {
        self.commit_of_version_with(version, &OnceCell::new())
    }

    /// For many versions: `tags` keeps the names of all tags, once they were needed.
    pub(super) fn commit_of_version_with(
        &self,
        version: &str,
        tags: &OnceCell<Vec<String>>,
    ) -> Option<CommitId> {
        let version = version.trim();
        let tag = |name: &str| self.commit(&format!("refs/tags/{name}"));
        let by_id = || {
            let words = version.rsplit(|character: char| !character.is_ascii_alphanumeric());
            let ids = words.map(|word| word.trim_start_matches("git").trim_start_matches('g'));
            ids.filter(|id| id.len() >= MIN_ID_DIGITS)
                .find_map(|id| Some(self.repository.find_commit_by_prefix(id).ok()?.id()))
        };
        let by_ending = || {
            let number = Some(version.strip_prefix('v').unwrap_or(version)).filter(|it| it.contains('.'))?;
            let names = tags.get_or_init(|| self.tag_names());
            let is_match = |name: &&String| {
                let rest = name.strip_suffix(number).map(|rest| rest.trim_end_matches('v'));
                rest.is_some_and(|rest| rest.is_empty() || rest.ends_with(['-', '_', '/']))
            };
            match names.iter().filter(is_match).collect::<Vec<_>>()[..] {
                [only] => tag(only),
                _ => None,
            }
        };
        tag(version).or_else(|| tag(&format!("v{version}"))).or_else(by_id).or_else(by_ending)
    }

    fn tag_names(&self) -> Vec<String> {
        let Ok(names) = self.repository.tag_names(None) else { return Vec::new() };
        names.iter_bytes().filter_map(|name| String::from_utf8(name.into()).ok()).collect()
    }

    pub fn first_parent(&self, commit: CommitId) -> Option<CommitId> {
        self.repository.find_commit(commit).ok()?.parent_id(0).ok()
    }

    /// In milliseconds, and later than its first parent's, though they were made in one second or on a wrong clock.
    pub fn commit_time_ms(&self, commit: CommitId) -> Option<i64> {
        let line = std::iter::successors(self.repository.find_commit(commit).ok(), |it| it.parent(0).ok());
        let time =
            |(steps, it): (i64, git2::Commit)| it.time().seconds().saturating_mul(1000).saturating_add(steps);
        (0..).zip(line.take(DATED_ANCESTORS)).map(time).max()
    }

    /// False for a commit and itself.
    pub fn is_ancestor(&self, earlier: CommitId, later: CommitId) -> bool {
        self.repository.graph_descendant_of(later, earlier).unwrap_or(false)
    }

    /// Whether it is known that neither contains the other. A shallow clone may only lack the link.
    pub fn have_diverged(&self, one: CommitId, other: CommitId) -> bool {
        !self.repository.is_shallow()
            && self.fork_point(one, other).is_some_and(|fork| fork != one && fork != other)
    }

    /// Where the histories of two commits part.
    pub fn fork_point(&self, one: CommitId, other: CommitId) -> Option<CommitId> {
        self.repository.merge_base(one, other).ok()
    }

    /// Sorts commits by how many others lie between each and `commit`, and keeps the nearest `limit`.
    pub fn keep_nearest(&self, commit: CommitId, others: &mut Vec<CommitId>, limit: usize) {
        // Counting walks the history, so the times choose whose distance is counted.
        let time = |id| self.repository.find_commit(id).map_or(0, |commit| commit.time().seconds());
        let own_time = time(commit);
        others.sort_by_cached_key(|&other| (other != commit, time(other).abs_diff(own_time)));
        others.truncate(4 * limit);
        let distance = |other| self.repository.graph_ahead_behind(commit, other).map(|(a, b)| a + b);
        others.sort_by_cached_key(|&other| distance(other).unwrap_or(usize::MAX));
        others.truncate(limit);
    }

    /// Whether a line has had its number ever since its file was added. False if that takes too long to tell.
    pub fn never_moved(&self, mut commit: CommitId, path: &str, line: u32, deadline: Instant) -> bool {
        let mut path = path.to_owned();
        while Instant::now() < deadline {
            let Some(parent) = self.first_parent(commit) else { return !self.repository.is_shallow() };
            match self.follow(commit, parent, &path) {
                None => return true,
                Some((earlier, map)) if map.successor(line) == Some(line) => {
                    (commit, path) = (parent, earlier)
                }
                Some(_) => break,
            }
        }
        false
    }

    /// The newest `limit` commits of `after..until`, newest first.
    pub fn commits(
        &self,
        after: Option<CommitId>,
        until: CommitId,
        limit: usize,
    ) -> anyhow::Result<Vec<Commit>> {
        let list = || {
            let mut walk = self.repository.revwalk()?;
            walk.set_sorting(Sort::TOPOLOGICAL | Sort::TIME)?;
            walk.push(until)?;
            after.map_or(Ok(()), |after| walk.hide(after))?;
            walk.take(limit).map(|id| Ok(describe(&self.repository.find_commit(id?)?))).collect()
        };
        Result::map_err(list(), plain)
    }

    /// The commit that last changed a line, as `git blame` finds it. libgit2's blame cannot be
    /// given a deadline, and takes minutes on a long history; this gives up instead.
    pub fn last_change(&self, commit: CommitId, path: &str, line: u32) -> Option<Commit> {
        let deadline = Instant::now() + BLAME_PATIENCE;
        let mut place = (commit, path.to_owned(), line);
        while Instant::now() < deadline {
            let (id, path, line) = &place;
            let (commit, blob) = (self.repository.find_commit(*id).ok()?, self.blob_at(*id, path).ok()?);
            let in_parent = |parent| match self.blob_at(parent, path) {
                Ok(old) => {
                    Some((parent, path.clone(), self.line_map(old, blob, Spacing::Counts).old_line(*line)?))
                }
                Err(_) => {
                    let changes = self.changes(Some(parent), *id).ok()?;
                    let line = changes.line_map(path, Spacing::Counts).old_line(*line)?;
                    Some((parent, changes.old_path(path)?.to_owned(), line))
                }
            };
            match commit.parent_ids().find_map(in_parent) {
                Some(earlier) => place = earlier,
                None => return Some(describe(&commit)),
            }
        }
        None
    }
}

fn describe(commit: &git2::Commit) -> Commit {
    let author = commit.author();
    Commit {
        id: commit.id().to_string(),
        summary: String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into_owned(),
        author: String::from_utf8_lossy(author.name_bytes()).into_owned(),
        time: author.when().seconds(),
    }
}
