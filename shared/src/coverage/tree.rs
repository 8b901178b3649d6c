//! Files as a tree of folders with totals.

use super::file_name;
use crate::api::coverage::{Node, Totals};

/// The folder that shows the files whose path is absolute, and so not the repository's.
pub const OUTSIDE: &str = "<outside>";

/// A report's path as it is browsed.
pub fn browsed_path(path: &str) -> String {
    if path.starts_with('/') { format!("{OUTSIDE}{path}") } else { path.to_owned() }
}

/// Undoes [`browsed_path`].
pub fn reported_path(path: &str) -> &str {
    path.strip_prefix(OUTSIDE).filter(|rest| rest.starts_with('/')).unwrap_or(path)
}

/// The root's path is empty.
pub fn parent_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// How many names a path has.
pub fn depth_of(path: &str) -> usize {
    if path.is_empty() { 0 } else { path.matches('/').count() + 1 }
}

/// The child of `folder` that is or holds `path`, and whether it is a folder.
pub fn child_towards<'a>(folder: &str, path: &'a str) -> Option<(&'a str, bool)> {
    let rest = if folder.is_empty() { path } else { path.strip_prefix(folder)?.strip_prefix('/')? };
    Some(rest.find('/').map_or((path, false), |end| (&path[..path.len() - rest.len() + end], true)))
}

pub fn node(path: String, folder: bool, files: i64, totals: Totals) -> Node {
    Node { name: file_name(&path).to_owned(), path, folder, files, totals, children: Vec::new() }
}

/// A file's path and totals: all that sums need of it.
pub type Counted<'a> = (&'a str, Totals);

/// Sums the folders of files that come in order of path. It holds only those above the last file.
pub struct OpenFolders(Vec<Node>);

impl Default for OpenFolders {
    fn default() -> Self {
        Self(vec![node(String::new(), true, 0, Totals::default())])
    }
}

impl OpenFolders {
    /// Returns the folders that the file has left, which are complete.
    pub fn add(&mut self, (path, totals): Counted) -> Vec<Node> {
        let kept = self.0.iter().take_while(|folder| child_towards(&folder.path, path).is_some()).count();
        let complete = self.0.split_off(kept);
        let entered = path.match_indices('/').skip(kept - 1);
        self.0.extend(entered.map(|(end, _)| node(path[..end].to_owned(), true, 0, Totals::default())));
        for folder in &mut self.0 {
            folder.files += 1;
            folder.totals += totals;
        }
        complete
    }

    /// The root comes last.
    pub fn finish(self) -> impl Iterator<Item = Node> {
        self.0.into_iter().rev()
    }
}
