//! A file's coverage as bytes, in memory and in the database: LEB128 numbers, with each line
//! number as the distance from the one before. Packed pieces may follow each other, and add up.

use std::cmp::Ordering;

use super::file::{Entry, add_up, push};
use super::{Branch, FileCoverage, Function, Line};

/// Of a piece's entries when they are unpacked. Packed, they take less.
const PIECE_BYTES: usize = 2 << 20;

impl FileCoverage {
    /// Of a normalized file. There is at least one, and none is large.
    pub fn packed_pieces(&self) -> impl Iterator<Item = Vec<u8>> {
        let mut rest = Some((&self.lines[..], &self.branches[..], &self.functions[..]));
        std::iter::from_fn(move || {
            let ((lines, branches, functions), mut room) = (rest.as_mut()?, PIECE_BYTES);
            let some =
                (fitting(lines, &mut room), fitting(branches, &mut room), fitting(functions, &mut room));
            if lines.is_empty() && branches.is_empty() && functions.is_empty() {
                rest = None;
            }
            Some(pack(self.listed_lines, some.0, some.1, some.2))
        })
    }

    /// `None` if a piece is damaged.
    pub fn from_pieces(pieces: impl IntoIterator<Item = Vec<u8>>) -> Option<Self> {
        let mut file = Unpacker::default();
        pieces.into_iter().try_for_each(|piece| file.add(&piece)).map(|()| file.finish())
    }
}

fn fitting<'a, T: Entry>(entries: &mut &'a [T], room: &mut usize) -> &'a [T] {
    let fits = |entry: &&T| std::mem::replace(room, room.saturating_sub(entry.bytes())) > 0;
    let some;
    (some, *entries) = entries.split_at(entries.iter().take_while(fits).count());
    some
}

fn pack(listed_lines: u32, lines: &[Line], branches: &[Branch], functions: &[Function]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(lines.len() * 3 + 4);
    let out = &mut bytes;
    put(out, listed_lines.into());
    put(out, lines.len() as u64);
    let mut previous = 0;
    for line in lines {
        put(out, u64::from(line.number - previous));
        put(out, line.count);
        previous = line.number;
    }
    put(out, branches.len() as u64);
    previous = 0;
    for branch in branches {
        for number in [branch.line - previous, branch.block, branch.index] {
            put(out, number.into());
        }
        put(out, branch.count);
        previous = branch.line;
    }
    put(out, functions.len() as u64);
    for function in functions {
        for number in [function.line.into(), function.count, function.name.len() as u64] {
            put(out, number);
        }
        out.extend_from_slice(function.name.as_bytes());
    }
    bytes
}

/// Adds up pieces. What repeats an entry of the first file among them takes no more memory.
#[derive(Default)]
pub struct Unpacker {
    listed_lines: u32,
    lines: List<Line>,
    branches: List<Branch>,
    functions: List<Function>,
}

struct List<T> {
    entries: Vec<T>,
    /// So many at the start are in order.
    sorted: usize,
    bytes: usize,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), sorted: 0, bytes: 0 }
    }
}

impl<T: Entry> List<T> {
    fn add(&mut self, mut new: T) {
        let sorted = &mut self.entries[..self.sorted];
        if sorted.last().is_none_or(|last| last.order(&new) == Ordering::Less) {
            self.sorted += usize::from(self.sorted == self.entries.len());
        } else if let Ok(at) = sorted.binary_search_by(|known| known.order(&new)) {
            return sorted[at].absorb(&mut new);
        }
        self.bytes += new.bytes();
        push(&mut self.entries, new);
    }

    fn normalize(&mut self) {
        if self.sorted < self.entries.len() {
            add_up(&mut self.entries);
            (self.sorted, self.bytes) = (self.entries.len(), self.entries.iter().map(T::bytes).sum());
        }
    }
}

impl Unpacker {
    /// `None` if the bytes are damaged.
    pub fn add(&mut self, mut bytes: &[u8]) -> Option<()> {
        self.add_piece(&mut bytes)?;
        while !bytes.is_empty() {
            self.add_piece(&mut bytes)?;
        }
        Some(())
    }

    fn add_piece(&mut self, bytes: &mut &[u8]) -> Option<()> {
        self.listed_lines = self.listed_lines.max(take_small(bytes)?);
        let lines = take_small(bytes)? as usize;
        if self.lines.entries.is_empty() {
            self.lines.entries.reserve(lines.min(bytes.len()));
        }
        let mut number = 0u32;
        for _ in 0..lines {
            number = number.checked_add(take_small(bytes)?)?;
            self.lines.add(Line { number, count: take(bytes)? });
        }
        let mut line = 0u32;
        for _ in 0..take(bytes)? {
            line = line.checked_add(take_small(bytes)?)?;
            let (block, index, count) = (take_small(bytes)?, take_small(bytes)?, take(bytes)?);
            self.branches.add(Branch { line, block, index, count });
        }
        for _ in 0..take(bytes)? {
            let (line, count, length) = (take_small(bytes)?, take(bytes)?, take_small(bytes)?);
            let name = str::from_utf8(bytes.split_off(..length as usize)?).ok()?.to_owned();
            self.functions.add(Function { name, line, count });
        }
        Some(())
    }

    /// How many lines, branches and functions it holds.
    pub fn entries(&self) -> usize {
        self.lines.entries.len() + self.branches.entries.len() + self.functions.entries.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.lines.bytes + self.branches.bytes + self.functions.bytes
    }

    /// Adds up all repeats, and returns the bytes that are left.
    pub(super) fn normalize(&mut self) -> usize {
        self.lines.normalize();
        self.branches.normalize();
        self.functions.normalize();
        self.bytes()
    }

    pub fn finish(mut self) -> FileCoverage {
        self.normalize();
        let Self { listed_lines, lines, branches, functions } = self;
        FileCoverage {
            lines: lines.entries,
            branches: branches.entries,
            functions: functions.entries,
            listed_lines,
        }
    }
}

fn put(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn take(bytes: &mut &[u8]) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f).checked_shl(shift)?;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}

fn take_small(bytes: &mut &[u8]) -> Option<u32> {
    take(bytes)?.try_into().ok()
}
