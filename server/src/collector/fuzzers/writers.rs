//! Which files some process is still writing.

use std::collections::HashSet;
use std::path::PathBuf;

/// As far as `/proc` shows: not other users' processes, nor those of another container.
#[cfg(target_os = "linux")]
pub fn open_for_writing() -> HashSet<PathBuf> {
    use std::fs::{read_dir, read_link};

    let entries = |folder: PathBuf| read_dir(folder).into_iter().flatten().flatten();
    let descriptors = entries("/proc".into()).flat_map(|process| entries(process.path().join("fd")));
    // The link's own permissions tell how the file was opened.
    let writable =
        descriptors.filter(|link| link.metadata().is_ok_and(|link| !link.permissions().readonly()));
    writable.filter_map(|link| read_link(link.path()).ok()).collect()
}

#[cfg(not(target_os = "linux"))]
pub fn open_for_writing() -> HashSet<PathBuf> {
    HashSet::new()
}
