//! The coverage of many files, kept packed: two million lines take about 6 MB.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::mem;

use super::FileCoverage;

#[derive(Clone, Debug, Default)]
pub struct Coverage {
    files: BTreeMap<String, Pieces>,
    bytes: usize,
}

/// The records of one file, one after the other. They are added up whenever their size has
/// doubled, so many small records for one large file cost linear time.
#[derive(Clone, Debug)]
struct Pieces {
    bytes: Vec<u8>,
    compacted: usize,
}

impl Pieces {
    fn unpack(&self) -> FileCoverage {
        FileCoverage::from_packed(&self.bytes).expect("packed by this module")
    }
}

impl Coverage {
    /// Adds a file's counts to those that the path already has.
    pub fn add(&mut self, path: String, mut file: FileCoverage) {
        file.normalize();
        self.add_packed(path, file.to_packed());
    }

    pub(super) fn add_packed(&mut self, path: String, mut bytes: Vec<u8>) {
        match self.files.entry(path) {
            Entry::Vacant(entry) => {
                bytes.shrink_to_fit();
                self.bytes += bytes.len();
                entry.insert(Pieces { compacted: bytes.len(), bytes });
            }
            Entry::Occupied(entry) => {
                let pieces = entry.into_mut();
                self.bytes -= pieces.bytes.len();
                pieces.bytes.append(&mut bytes);
                if pieces.bytes.len() > 2 * pieces.compacted {
                    pieces.bytes = pieces.unpack().to_packed();
                    pieces.compacted = pieces.bytes.len();
                }
                self.bytes += pieces.bytes.len();
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        for (path, pieces) in other.files {
            self.add_packed(path, pieces.bytes);
        }
    }

    /// Gives files the names that `new_name` returns. Files that then share a name add up.
    pub fn rename(&mut self, mut new_name: impl FnMut(&str) -> Option<String>) {
        for (path, pieces) in mem::take(self).files {
            self.add_packed(new_name(&path).unwrap_or(path), pieces.bytes);
        }
    }

    pub fn get(&self, path: &str) -> Option<FileCoverage> {
        self.files.get(path).map(Pieces::unpack)
    }

    pub fn contains(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// In order.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// In order of path, unpacking one file at a time.
    pub fn iter(&self) -> impl Iterator<Item = (&str, FileCoverage)> {
        self.files.iter().map(|(path, pieces)| (path.as_str(), pieces.unpack()))
    }

    /// As [`Self::iter`], freeing each file on the way.
    pub fn into_files(self) -> impl Iterator<Item = (String, FileCoverage)> {
        self.files.into_iter().map(|(path, pieces)| (path, pieces.unpack()))
    }

    pub fn len(&self) -> usize {
        self.files.len()
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(super) fn packed_bytes(&self) -> usize {
        self.bytes
    }
}

impl PartialEq for Coverage {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}
