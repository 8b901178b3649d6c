//! The files of a commit.

use std::sync::{Arc, LazyLock};

use crashyard_shared::api::coverage::{MAX_SOURCE_BYTES, SourceStatus};
use crashyard_shared::coverage::{PathIndex, decode_source};
use git2::{FileMode, ObjectType, Oid};
use quick_cache::sync::Cache;

use super::{CommitId, Git, plain};

const MAX_LINKS: usize = 8;
const MAX_PATHS: usize = 5_000_000;

/// Ids are hashes of content, so an entry is never stale.
static INDEXES: LazyLock<Cache<CommitId, Arc<PathIndex>>> = LazyLock::new(|| Cache::new(8));

pub struct Source {
    pub status: SourceStatus,
    /// Empty unless the status has text.
    pub text: String,
}

impl From<SourceStatus> for Source {
    fn from(status: SourceStatus) -> Self {
        Self { status, text: String::new() }
    }
}

impl Git {
    pub fn source(&self, commit: CommitId, path: &str) -> Source {
        let read = |blob| {
            let (size, _) = self.repository.odb()?.read_header(blob)?;
            if size > MAX_SOURCE_BYTES {
                return Ok(SourceStatus::TooLarge.into());
            }
            let (status, text) = decode_source(self.repository.find_blob(blob)?.content());
            Ok::<_, git2::Error>(Source { status, text })
        };
        match self.blob_at(commit, path) {
            Ok(blob) => read(blob).unwrap_or_else(|_| SourceStatus::MissingFile.into()),
            Err(status) => status.into(),
        }
    }

    /// Follows symbolic links as long as they stay in the commit's tree.
    pub(super) fn blob_at(&self, commit: CommitId, path: &str) -> Result<Oid, SourceStatus> {
        use SourceStatus::{MissingFile, MissingRevision, Submodule};
        let root = self.repository.find_commit(commit).map_err(|_| MissingRevision)?.tree_id();
        let reversed = |path: &str| path.rsplit('/').map(str::to_owned).collect::<Vec<_>>();
        let (mut folders, mut names, mut links) = (vec![root], reversed(path), 0);
        while let Some(name) = names.pop() {
            match name.as_str() {
                "." => continue,
                ".." => {
                    folders.pop();
                    continue;
                }
                _ => {}
            }
            let folder =
                self.repository.find_tree(*folders.last().ok_or(MissingFile)?).or(Err(MissingFile))?;
            // An absolute path starts with an empty name, which no tree has.
            let entry = folder.get_name_bytes(name.as_bytes()).ok_or(MissingFile)?;
            match entry.kind() {
                Some(ObjectType::Tree) => folders.push(entry.id()),
                Some(ObjectType::Commit) => return Err(Submodule),
                _ if entry.filemode() != i32::from(FileMode::Link) => {
                    return if names.is_empty() { Ok(entry.id()) } else { Err(MissingFile) };
                }
                _ if links == MAX_LINKS => break,
                _ => {
                    links += 1;
                    let target = self.repository.find_blob(entry.id()).or(Err(MissingFile))?;
                    names.extend(reversed(String::from_utf8_lossy(target.content()).trim_end_matches('/')));
                }
            }
        }
        Err(MissingFile)
    }

    /// Every file of the commit, in no order.
    pub fn paths(&self, commit: CommitId) -> anyhow::Result<Vec<String>> {
        let mut paths = Vec::new();
        let mut folders =
            vec![(String::new(), self.repository.find_commit(commit).map_err(plain)?.tree_id())];
        while let Some((prefix, id)) = folders.pop() {
            for entry in &self.repository.find_tree(id).map_err(plain)? {
                let path = format!("{prefix}{}", String::from_utf8_lossy(entry.name_bytes()));
                match entry.kind() {
                    Some(ObjectType::Tree) => folders.push((path + "/", entry.id())),
                    Some(ObjectType::Blob) => paths.push(path),
                    _ => {}
                }
            }
            anyhow::ensure!(
                paths.len() + folders.len() <= MAX_PATHS,
                "the commit has over {MAX_PATHS} files"
            );
        }
        Ok(paths)
    }

    /// For finding a build's paths among the commit's.
    pub fn path_index(&self, commit: CommitId) -> anyhow::Result<Arc<PathIndex>> {
        INDEXES.get_or_insert_with(&commit, || self.paths(commit).map(PathIndex::new).map(Arc::new))
    }
}
