//! The coverage of many files, kept packed: two million lines take about 6 MB.

use std::collections::BTreeMap;
use std::mem;

use super::chain::Chain;
use super::limits::{
    FILE_SLACK_BYTES, MAX_ALL_PATH_BYTES, MAX_FILE_BYTES, MAX_FILES, MAX_PACKED_BYTES, file_too_large,
};
use super::spill::Log;
use super::{FileCoverage, Unpacker};

/// For a file's place in the map, besides its path.
const BYTES_PER_FILE: usize = 96;
/// So much of the log may be out of use before it is worth writing anew.
const FREE_WASTE_BYTES: u64 = 16 << 20;
/// What a record counts for at least, since its place in the chain takes memory too.
const MIN_RECORD_BYTES: usize = 64;
const JOINED_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Default)]
pub struct Coverage {
    files: BTreeMap<Box<str>, File>,
    log: Log,
    packed_bytes: usize,
    path_bytes: usize,
    /// The path of a file whose records were found to add up to more than the limit.
    too_large: Option<Box<str>>,
}

/// The records of one file. They are added up whenever their size has doubled, so many small records for one large
/// file cost linear time.
#[derive(Clone, Copy, Debug, Default)]
struct File {
    chain: Chain,
    /// In unpacked bytes: how much more may come before that.
    room: u32,
    /// Its repository lacks it.
    unmapped: bool,
}

impl Coverage {
    /// Adds a file's counts to those that the path already has.
    pub fn add(&mut self, path: String, mut file: FileCoverage) {
        file.normalize();
        let known = self.files.get(path.as_str()).copied();
        let mut sum = self.append(known.unwrap_or_default(), &file);
        let room = known.and_then(|it| (it.room as usize).checked_sub(file.bytes().max(MIN_RECORD_BYTES)));
        if known.is_none() {
            self.path_bytes += path.len();
            self.allow_for(&path, &file, &mut sum);
        } else if let Some(room) = room {
            sum.room = room as u32;
        } else if self.too_large.is_none() {
            drop(file);
            self.add_up(&path, &mut sum);
        }
        self.files.insert(path.into(), sum);
        if self.log.len() > 2 * self.packed_bytes as u64 + FREE_WASTE_BYTES {
            self.drop_waste();
        }
    }

    fn append(&mut self, mut to: File, file: &FileCoverage) -> File {
        for piece in file.packed_pieces() {
            self.packed_bytes += piece.len();
            to.chain.push(&mut self.log, piece);
        }
        to
    }

    /// For a file whose records are just `whole`.
    fn allow_for(&mut self, path: &str, whole: &FileCoverage, file: &mut File) {
        let bytes = whole.bytes();
        file.room = bytes.min(MAX_FILE_BYTES.saturating_sub(bytes) + FILE_SLACK_BYTES) as u32;
        if bytes > MAX_FILE_BYTES {
            self.too_large = Some(path.into());
        }
    }

    fn add_up(&mut self, path: &str, file: &mut File) {
        let mut sum = Unpacker::default();
        let fits = file.chain.pieces(&self.log).all(|piece| {
            sum.add(&piece).expect("packed by this module");
            // Repeats among the later records may be in it, up to the room that there was.
            sum.bytes() <= MAX_FILE_BYTES + FILE_SLACK_BYTES || sum.normalize() <= MAX_FILE_BYTES
        });
        if !fits {
            self.too_large = Some(path.into());
            return;
        }
        let whole = sum.finish();
        self.packed_bytes -= file.chain.bytes();
        *file = self.append(File { chain: Chain::default(), ..*file }, &whole);
        self.allow_for(path, &whole, file);
    }

    fn drop_waste(&mut self) {
        let old = mem::take(&mut self.log);
        for file in self.files.values_mut() {
            let (pieces, mut joined) = (mem::take(&mut file.chain).pieces(&old), Vec::new());
            // The links of small pieces would be waste again.
            for piece in pieces {
                if joined.len() > JOINED_BYTES {
                    file.chain.push(&mut self.log, mem::take(&mut joined));
                }
                joined.extend(piece);
            }
            file.chain.push(&mut self.log, joined);
        }
    }

    fn unpack(log: &Log, file: &File) -> FileCoverage {
        FileCoverage::from_pieces(file.chain.pieces(log)).expect("packed by this module")
    }

    pub fn merge(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
            return;
        }
        self.too_large = self.too_large.take().or(other.too_large.clone());
        other.into_files().for_each(|(path, file, unmapped)| self.add_marked(path, file, unmapped));
    }

    /// As [`Self::add`]. Once a file is `unmapped`, it stays so.
    pub fn add_marked(&mut self, path: String, file: FileCoverage, unmapped: bool) {
        let marked = unmapped.then(|| path.clone());
        self.add(path, file);
        marked.inspect(|path| self.mark_unmapped(path));
    }

    /// Notes that the file's repository lacks it.
    pub fn mark_unmapped(&mut self, path: &str) {
        self.files.get_mut(path).into_iter().for_each(|file| file.unmapped = true);
    }

    pub(super) fn mark_each(&mut self, is_unmapped: impl Fn(&str) -> bool) {
        self.files.iter_mut().for_each(|(path, file)| file.unmapped = is_unmapped(path));
    }

    pub fn is_unmapped(&self, path: &str) -> bool {
        self.files.get(path).is_some_and(|file| file.unmapped)
    }

    /// The paths that the repository lacks, in order.
    pub fn unmapped(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter(|(_, file)| file.unmapped).map(|(path, _)| &**path)
    }

    /// Gives files the names that `new_name` returns, in order of path. Files that then share a name add up.
    pub fn rename(&mut self, mut new_name: impl FnMut(&str) -> Option<String>) {
        let mut namesakes = Vec::new();
        self.path_bytes = 0;
        for (path, file) in mem::take(&mut self.files) {
            let path = new_name(&path).map_or(path, |name| name.as_str().into());
            if self.files.contains_key(&path) {
                namesakes.push((path, file));
            } else {
                self.path_bytes += path.len();
                self.files.insert(path, file);
            }
        }
        // Adding may write a new log.
        let log = if namesakes.is_empty() { Log::default() } else { self.log.clone() };
        for (path, file) in namesakes {
            self.packed_bytes -= file.chain.bytes();
            self.add_marked(path.into(), Self::unpack(&log, &file), file.unmapped);
        }
    }

    pub fn get(&self, path: &str) -> Option<FileCoverage> {
        self.files.get(path).map(|file| Self::unpack(&self.log, file))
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
        self.files.iter().map(|(path, file)| (&**path, Self::unpack(&self.log, file)))
    }

    /// As [`Self::iter`], freeing each file on the way. It also says which are unmapped.
    pub(super) fn into_files(self) -> impl Iterator<Item = (String, FileCoverage, bool)> {
        let Self { files, log, .. } = self;
        files.into_iter().map(move |(path, file)| (path.into(), Self::unpack(&log, &file), file.unmapped))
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

    /// About how much memory it takes, where it can spill.
    pub fn held_bytes(&self) -> usize {
        self.len() * BYTES_PER_FILE + self.path_bytes + self.log.held_bytes()
    }

    /// What is over a limit is still whole, but takes more memory than a server has for it.
    pub fn check_limits(&self) -> Result<(), String> {
        if self.len() > MAX_FILES {
            return Err(format!("the report has over {MAX_FILES} files"));
        } else if self.path_bytes > MAX_ALL_PATH_BYTES {
            return Err(format!("the report's paths take over {} MiB", MAX_ALL_PATH_BYTES >> 20));
        } else if self.packed_bytes > MAX_PACKED_BYTES {
            return Err(format!("the report's counts take over {} MiB", MAX_PACKED_BYTES >> 20));
        }
        self.check_files()
    }

    /// Only the limit on single files.
    pub fn check_files(&self) -> Result<(), String> {
        self.too_large.as_ref().map_or(Ok(()), |path| Err(file_too_large(path)))
    }
}

impl PartialEq for Coverage {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}
