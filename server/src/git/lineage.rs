//! Orders many versions of one repository. What git has said is kept for as long as it holds.

use std::cell::{OnceCell, RefCell};
use std::cmp::Ordering;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use crashyard_shared::lifecycle::versions::Ancestry;
use parking_lot::Mutex;
use walkdir::WalkDir;

use super::graph::{Graph, Walker};
use super::{CommitId, Git};

/// A second change so soon after another may leave the file's time as it is.
const COARSEST_FILE_TIME: Duration = Duration::from_secs(2);

const WHOLE_ID_DIGITS: usize = 40;

/// The times of some files and folders. `None` while they cannot tell whether anything has changed.
type Stamp = Option<Vec<Option<SystemTime>>>;

#[derive(Default)]
struct Known {
    /// The commits at which a shallow clone is cut off.
    shallow: Vec<u8>,
    graph: Graph,
    tags: Stamp,
    objects: Stamp,
    /// Each version's commit, with its number in the graph.
    commits: HashMap<String, Option<(CommitId, usize)>>,
}

pub struct Lineage {
    pub git: Git,
    known: Arc<Mutex<Known>>,
    is_shallow: bool,
    tag_names: OnceCell<Vec<String>>,
    walker: RefCell<Walker>,
}

impl Lineage {
    pub fn of(git: Git) -> Self {
        static KNOWN: LazyLock<Mutex<HashMap<PathBuf, Arc<Mutex<Known>>>>> = LazyLock::new(Mutex::default);
        let folder = git.repository.commondir();
        let shallow = std::fs::read(folder.join("shallow")).unwrap_or_default();
        let (is_shallow, mut known) =
            (!shallow.is_empty(), KNOWN.lock().entry(folder.into()).or_default().clone());
        if known.lock().shallow != shallow {
            known = Arc::new(Mutex::new(Known { shallow, ..Known::default() }));
            KNOWN.lock().insert(folder.into(), known.clone());
        }
        // Git writes a file by renaming another, which changes the time of its folder.
        let tags = stamp(folders(&folder.join("refs/tags"), usize::MAX).chain([folder.join("packed-refs")]));
        let objects = stamp(folders(&folder.join("objects"), 1));
        known.lock().forget_changed(tags, objects);
        Self { git, known, is_shallow, tag_names: OnceCell::new(), walker: RefCell::default() }
    }

    pub fn of_versions(&self, left: &str, right: &str) -> Ancestry {
        let known = &mut *self.known.lock();
        let both = self.commit_of(known, left).and_then(|left| Some([left, self.commit_of(known, right)?]));
        both.map_or(Ancestry::Unknown, |both| self.compare(&known.graph, both))
    }

    /// True also for a commit and itself.
    pub fn contains(&self, later: CommitId, earlier: CommitId) -> bool {
        let graph = &mut self.known.lock().graph;
        let both = self.numbered(graph, earlier).zip(self.numbered(graph, later));
        both.is_some_and(
            |both| matches!(self.compare(graph, both.into()), Ancestry::Ordered(it) if it.is_le()),
        )
    }

    fn compare(&self, graph: &Graph, [(left, one), (right, other)]: [(CommitId, usize); 2]) -> Ancestry {
        if one == other {
            Ancestry::Ordered(Ordering::Equal)
        } else if self.walker.borrow_mut().are_in_line(graph, one, other) {
            Ancestry::Ordered(one.cmp(&other))
        } else if !self.is_shallow
            && (graph.share_first_root(one, other) || self.git.have_diverged(left, right))
        {
            Ancestry::Diverged
        } else {
            Ancestry::Unknown
        }
    }

    fn commit_of(&self, known: &mut Known, version: &str) -> Option<(CommitId, usize)> {
        if let Some(found) = known.commits.get(version) {
            return *found;
        }
        // As in git, a whole id is never taken for a tag's name, which spares looking for one.
        let whole = version.parse().ok().filter(|_| version.len() == WHOLE_ID_DIGITS);
        let found = whole.and_then(|commit| self.numbered(&mut known.graph, commit)).or_else(|| {
            self.numbered(&mut known.graph, self.git.commit_of_version_with(version, &self.tag_names)?)
        });
        known.commits.insert(version.into(), found);
        found
    }

    fn numbered(&self, graph: &mut Graph, commit: CommitId) -> Option<(CommitId, usize)> {
        let parents_of = |id| Some(self.git.repository.find_commit(id).ok()?.parent_ids().collect());
        Some((commit, graph.number(commit, parents_of)?))
    }
}

impl Known {
    fn forget_changed(&mut self, tags: Stamp, objects: Stamp) {
        if tags.is_none() || tags != self.tags {
            self.commits.clear();
        } else if objects.is_none() || objects != self.objects {
            self.commits.retain(|_, commit| commit.is_some());
        }
        (self.tags, self.objects) = (tags, objects);
    }
}

fn folders(top: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(top).max_depth(depth).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_dir()).map(walkdir::DirEntry::into_path)
}

fn stamp(paths: impl Iterator<Item = PathBuf>) -> Stamp {
    let times: Vec<_> = paths.map(|path| path.metadata().and_then(|about| about.modified()).ok()).collect();
    let is_fresh = |time: &SystemTime| time.elapsed().is_ok_and(|age| age < COARSEST_FILE_TIME);
    (!times.iter().flatten().any(is_fresh)).then_some(times)
}
