//! The coverage of many files, kept packed: two million lines take about 6 MB.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::mem;

use super::FileCoverage;
use super::spill::{self, Extent};

/// Whenever so much has been added, it goes to a file.
const HELD_BYTES: usize = 16 << 20;
/// Less takes no more memory than a note of where it went.
const MIN_SPILLED_BYTES: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Coverage {
    files: BTreeMap<Box<str>, Pieces>,
    bytes: usize,
    path_bytes: usize,
    /// Since the last spill.
    added_bytes: usize,
}

/// The records of one file, in any order. They are added up whenever their size has
/// doubled, so many small records for one large file cost linear time.
#[derive(Clone, Debug)]
struct Pieces {
    bytes: Vec<u8>,
    spilled: Option<Box<Extent>>,
    compacted: usize,
}

impl Pieces {
    fn of(mut bytes: Vec<u8>) -> Self {
        bytes.shrink_to_fit();
        Self { compacted: bytes.len(), bytes, spilled: None }
    }

    fn extents(&self) -> impl Iterator<Item = &Extent> {
        self.spilled.iter().flat_map(|last| last.chain())
    }

    fn size(&self) -> usize {
        self.bytes.len() + self.extents().map(|it| it.length).sum::<usize>()
    }

    fn all(&self) -> Cow<'_, [u8]> {
        let mut all = Cow::from(&self.bytes);
        self.extents().for_each(|it| it.append_to(all.to_mut()).expect("a temporary file can be read"));
        all
    }

    fn unpack(&self) -> FileCoverage {
        FileCoverage::from_packed(&self.all()).expect("packed by this module")
    }

    fn is_worth_spilling(&self) -> bool {
        self.bytes.len() >= MIN_SPILLED_BYTES
    }
}

impl Coverage {
    /// Adds a file's counts to those that the path already has.
    pub fn add(&mut self, path: String, mut file: FileCoverage) {
        file.normalize();
        self.add_pieces(path.into(), Pieces::of(file.to_packed()));
    }

    fn add_pieces(&mut self, path: Box<str>, new: Pieces) {
        match self.files.entry(path) {
            Entry::Vacant(entry) => {
                self.path_bytes += entry.key().len();
                self.added_bytes += new.bytes.len();
                self.bytes += entry.insert(new).size();
            }
            Entry::Occupied(entry) => {
                let pieces = entry.into_mut();
                self.bytes -= pieces.size();
                self.added_bytes += new.size();
                pieces.bytes.extend_from_slice(&new.all());
                if pieces.size() > 2 * pieces.compacted {
                    let held = pieces.bytes.len();
                    *pieces = Pieces::of(pieces.unpack().to_packed());
                    self.added_bytes = (self.added_bytes + pieces.bytes.len()).saturating_sub(held);
                }
                self.bytes += pieces.size();
            }
        }
        if self.added_bytes > HELD_BYTES {
            self.spill();
        }
    }

    fn spill(&mut self) {
        self.added_bytes = 0;
        let chosen = self.files.values().filter(|it| it.is_worth_spilling());
        let Some(file) = spill::write(chosen.map(|it| &it.bytes[..])) else { return };
        let mut start = 0;
        for pieces in self.files.values_mut().filter(|it| it.is_worth_spilling()) {
            let (length, earlier) = (mem::take(&mut pieces.bytes).len(), pieces.spilled.take());
            pieces.spilled = Some(Box::new(Extent { file: file.clone(), start, length, earlier }));
            start += length as u64;
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.files.into_iter().for_each(|(path, pieces)| self.add_pieces(path, pieces));
    }

    /// Gives files the names that `new_name` returns. Files that then share a name add up.
    pub fn rename(&mut self, mut new_name: impl FnMut(&str) -> Option<String>) {
        for (path, pieces) in mem::take(self).files {
            self.add_pieces(new_name(&path).map_or(path, Into::into), pieces);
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
        self.files.keys().map(|path| &**path)
    }

    /// In order of path, unpacking one file at a time.
    pub fn iter(&self) -> impl Iterator<Item = (&str, FileCoverage)> {
        self.files.iter().map(|(path, pieces)| (&**path, pieces.unpack()))
    }

    /// As [`Self::iter`], freeing each file on the way.
    pub fn into_files(self) -> impl Iterator<Item = (String, FileCoverage)> {
        self.files.into_iter().map(|(path, pieces)| (path.into(), pieces.unpack()))
    }

    pub fn len(&self) -> usize {
        self.files.len()
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(super) fn path_bytes(&self) -> usize {
        self.path_bytes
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
