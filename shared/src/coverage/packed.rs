//! A file's coverage as bytes, in memory and in the database: LEB128 numbers, with each line
//! number as the distance from the one before. Packed pieces may follow each other, and add up.

use super::{Branch, FileCoverage, Function, Line};

impl FileCoverage {
    /// Appends a normalized file to `out`.
    pub(super) fn pack(&self, out: &mut Vec<u8>) {
        put(out, self.listed_lines.into());
        put(out, self.lines.len() as u64);
        let mut previous = 0;
        for line in &self.lines {
            put(out, u64::from(line.number - previous));
            put(out, line.count);
            previous = line.number;
        }
        put(out, self.branches.len() as u64);
        previous = 0;
        for branch in &self.branches {
            for number in [branch.line - previous, branch.block, branch.index] {
                put(out, number.into());
            }
            put(out, branch.count);
            previous = branch.line;
        }
        put(out, self.functions.len() as u64);
        for function in &self.functions {
            for number in [function.line.into(), function.count, function.name.len() as u64] {
                put(out, number);
            }
            out.extend_from_slice(function.name.as_bytes());
        }
    }

    pub fn to_packed(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.lines.len() * 3 + 3);
        self.pack(&mut bytes);
        bytes
    }

    /// `None` if the bytes are damaged.
    pub fn from_packed(mut bytes: &[u8]) -> Option<Self> {
        let mut file = Self::default();
        file.unpack_piece(&mut bytes)?;
        if !bytes.is_empty() {
            while !bytes.is_empty() {
                file.unpack_piece(&mut bytes)?;
            }
            file.normalize();
        }
        Some(file)
    }

    fn unpack_piece(&mut self, bytes: &mut &[u8]) -> Option<()> {
        self.listed_lines = self.listed_lines.max(take_small(bytes)?);
        let lines = take_small(bytes)? as usize;
        self.lines.reserve(lines.min(bytes.len()));
        let mut number = 0u32;
        for _ in 0..lines {
            number = number.checked_add(take_small(bytes)?)?;
            self.lines.push(Line { number, count: take(bytes)? });
        }
        let mut line = 0u32;
        for _ in 0..take(bytes)? {
            line = line.checked_add(take_small(bytes)?)?;
            let (block, index, count) = (take_small(bytes)?, take_small(bytes)?, take(bytes)?);
            self.branches.push(Branch { line, block, index, count });
        }
        for _ in 0..take(bytes)? {
            let (line, count, length) = (take_small(bytes)?, take(bytes)?, take_small(bytes)?);
            let name = str::from_utf8(bytes.split_off(..length as usize)?).ok()?.to_owned();
            self.functions.push(Function { name, line, count });
        }
        Some(())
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
