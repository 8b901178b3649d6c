//! Mends what tools leave in a stream of JSON and no JSON parser takes: Python's bare `NaN`, and lines of text
//! below a document. Every byte keeps its place, so that errors keep their lines and columns.

use std::io::{self, Read};

/// Of the first line of text, enough to quote it.
const KEPT_BYTES: usize = 100;

#[derive(Clone, Copy)]
enum Within {
    /// Outside all documents.
    Gap,
    Text,
    Structure,
    String,
    Escape,
    /// After the first letter of `NaN`, and after the second.
    N,
    Na,
}

/// Turns each bare `NaN` into `" "`, which is no number, and text outside documents into spaces.
pub struct Mended<'a, R> {
    source: R,
    within: Within,
    /// Objects that are open.
    depth: usize,
    /// The start of the text that was passed over.
    passed: &'a mut Vec<u8>,
}

impl<'a, R> Mended<'a, R> {
    pub fn new(source: R, passed: &'a mut Vec<u8>) -> Self {
        Self { source, within: Within::Gap, depth: 0, passed }
    }

    fn pass_over(&mut self, byte: u8) -> (Within, u8) {
        if self.passed.len() < KEPT_BYTES {
            self.passed.push(byte);
        }
        if matches!(byte, b'\n' | b'\r') { (Within::Gap, byte) } else { (Within::Text, b' ') }
    }
}

impl<R: Read> Read for Mended<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let amount = self.source.read(out)?;
        for byte in &mut out[..amount] {
            (self.within, *byte) = match (self.within, *byte) {
                (Within::Structure, b'"') | (Within::Escape, _) => (Within::String, *byte),
                (Within::String, b'"') => (Within::Structure, *byte),
                (Within::String, b'\\') => (Within::Escape, *byte),
                (Within::Structure | Within::Gap, b'{') => {
                    self.depth += 1;
                    (Within::Structure, *byte)
                }
                (Within::Structure, b'}') => {
                    self.depth = self.depth.saturating_sub(1);
                    (if self.depth == 0 { Within::Gap } else { Within::Structure }, *byte)
                }
                (Within::Structure, b'N') => (Within::N, b'"'),
                (Within::N, b'a') => (Within::Na, b' '),
                (Within::Na, b'N') => (Within::Structure, b'"'),
                // Some other word. No string may hold this byte, so the parser stops here.
                (Within::N | Within::Na, _) => (Within::Structure, 0),
                // Punctuation is the rest of a damaged document, which the parser is to refuse.
                (Within::Gap, b' ' | b'\t' | b'\n' | b'\r' | b',' | b':' | b'"' | b']' | b'}') => continue,
                (Within::Gap | Within::Text, text) => self.pass_over(text),
                unchanged => unchanged,
            };
        }
        Ok(amount)
    }
}
