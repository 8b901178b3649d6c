//! Keeping the head and the tail of a stream that may never end.

use std::collections::VecDeque;
use std::io::{self, Write};

pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    limit: usize,
    left_out: u64,
}

impl Capture {
    pub fn new(limit: usize) -> Self {
        Self { head: Vec::new(), tail: VecDeque::new(), limit, left_out: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        // Reports come last, so the tail gets the larger share.
        let head_limit = self.limit / 4;
        let (head, tail) = bytes.split_at(bytes.len().min(head_limit - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(self.limit - head_limit);
        self.tail.drain(..excess);
        self.left_out += excess as u64;
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let gap = match self.left_out {
            0 => String::new(),
            count => format!("\n[crashyard: {count} bytes left out]\n"),
        };
        let (older, newer) = self.tail.as_slices();
        [&self.head, gap.as_bytes(), older, newer].concat()
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_fits_is_unchanged_and_a_gap_is_marked() {
        let mut capture = Capture::new(8);
        capture.push(b"abc");
        capture.push(b"defgh");
        assert_eq!(capture.to_bytes(), b"abcdefgh");
        capture.push(b"ijk");
        assert_eq!(capture.to_bytes(), b"ab\n[crashyard: 3 bytes left out]\nfghijk");
    }
}
