//! Turns a report's bytes into a stream of UTF-8: unzips, decodes, counts lines and bounds sizes.

use std::cell::Cell;
use std::io::{self, BufRead, Cursor, ErrorKind, Read};

use encoding_rs::{Decoder, UTF_8};
use flate2::read::MultiGzDecoder;
use memchr::{memchr_iter, memchr2, memchr2_iter};

use super::number::excerpt;
use super::{CUT_OFF, Fault, ReadError, foreign};
use crate::coverage::limits::{MAX_ITEM_BYTES, MAX_REPORT_BYTES};

const CHUNK_BYTES: usize = 64 << 10;

/// Counts the bytes read since the last complete item, which bounds what a parser may buffer.
#[derive(Default)]
pub struct Budget(Cell<u64>);

impl Budget {
    pub fn item_done(&self) {
        self.0.set(0);
    }
}

pub struct Input<'a> {
    source: Box<dyn Read + 'a>,
    decoder: Decoder,
    budget: &'a Budget,
    raw: Vec<u8>,
    text: String,
    consumed: usize,
    /// Line ends before `text`.
    lines: u64,
    total: u64,
    ended: bool,
    /// Met after the bytes that are in `raw`, and reported once those are read.
    failure: Option<io::Error>,
}

impl<'a> Input<'a> {
    pub fn open(mut source: impl Read + 'a, budget: &'a Budget) -> Result<Self, ReadError> {
        let at_start = |error: io::Error| ReadError::At { line: 1, cause: describe(&error) };
        let mut magic = Vec::new();
        source.by_ref().take(2).read_to_end(&mut magic).map_err(at_start)?;
        let gzipped = magic == [0x1f, 0x8b];
        let source = Cursor::new(magic).chain(source);
        let mut input = Self {
            source: if gzipped { Box::new(MultiGzDecoder::new(source)) } else { Box::new(source) },
            decoder: UTF_8.new_decoder(),
            budget,
            raw: Vec::with_capacity(CHUNK_BYTES),
            text: String::new(),
            consumed: 0,
            lines: 0,
            total: 0,
            ended: false,
            failure: None,
        };
        input.read_chunk();
        if let Some(refusal) = foreign::raw_file(&input.raw) {
            return Err(refusal);
        }
        input.decode();
        match input.failure.take_if(|_| input.text.len() < 16) {
            Some(error) => Err(at_start(error)),
            None => Ok(input),
        }
    }

    /// The start of the text, without leading space.
    pub fn head(&self) -> &str {
        self.text.trim_start()
    }

    /// Whether the head is all of the text.
    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Blanks the head above the first line from which `opens` takes the rest. Returns the first line of that.
    pub fn skip_to_line(&mut self, opens: fn(&str) -> bool) -> Option<String> {
        let mut starts = memchr2_iter(b'\n', b'\r', self.text.as_bytes()).map(|end| end + 1);
        let start = starts.find(|start| opens(&self.text[*start..]))?;
        let first = self.head().lines().next().map(excerpt);
        let blanks = "\n".repeat(line_ends(&self.text.as_bytes()[..start]) as usize);
        self.text.replace_range(..start, &blanks);
        first
    }

    pub fn error(&self, cause: Fault) -> ReadError {
        ReadError::At { line: self.lines + line_ends(&self.text.as_bytes()[..self.consumed]) + 1, cause }
    }

    /// Calls `each` with every line that is not blank, trimmed. Returns the last one's number.
    pub fn each_line(&mut self, mut each: impl FnMut(&str) -> Result<(), Fault>) -> Result<u64, ReadError> {
        let (mut started, mut number, mut last) = (String::new(), 1, 1);
        loop {
            let at = |cause| ReadError::At { line: number, cause };
            let ended = self.fill_buf().map_err(|error| at(describe(&error)))?.is_empty();
            let rest = &self.text[self.consumed..];
            let end = memchr2(b'\n', b'\r', rest.as_bytes());
            let mut line = &rest[..end.unwrap_or(rest.len())];
            self.consumed += end.map_or(rest.len(), |end| end + 1);
            if end.is_none() || !started.is_empty() {
                started.push_str(line);
                line = &started;
            }
            if end.is_none() && !ended {
                continue;
            }
            // Files joined with cat keep their byte order marks.
            let line = line.trim_start_matches('\u{feff}').trim_ascii();
            if !line.is_empty() {
                each(line).map_err(|cause| at(if ended { format!("{CUT_OFF}: {cause}") } else { cause }))?;
                last = number;
            }
            let Some(end) = end else { return Ok(last) };
            number += u64::from(rest.as_bytes()[end] == b'\n');
            started.clear();
            self.budget.item_done();
        }
    }

    fn read_chunk(&mut self) {
        self.raw.clear();
        let outcome = self.source.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut self.raw);
        self.ended = self.raw.len() < CHUNK_BYTES || outcome.is_err();
        self.failure = outcome.err();
        self.total += self.raw.len() as u64;
        self.budget.0.update(|spent| spent + self.raw.len() as u64);
    }

    fn decode(&mut self) {
        self.lines += line_ends(self.text.as_bytes());
        self.text.clear();
        self.consumed = 0;
        self.text.reserve(self.decoder.max_utf8_buffer_length(self.raw.len()).unwrap_or_default());
        // With that much room, all of the chunk is decoded.
        let _ = self.decoder.decode_to_string(&self.raw, &mut self.text, self.ended);
    }
}

impl BufRead for Input<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.consumed == self.text.len() {
            if self.ended {
                return self.failure.take().map_or(Ok(&[]), Err);
            } else if self.total > MAX_REPORT_BYTES {
                return Err(io::Error::other(format!("the report is over {} GiB", MAX_REPORT_BYTES >> 30)));
            } else if self.budget.0.get() > MAX_ITEM_BYTES {
                return Err(io::Error::other(format!("one record is over {} MiB", MAX_ITEM_BYTES >> 20)));
            }
            self.read_chunk();
            self.decode();
        }
        Ok(&self.text.as_bytes()[self.consumed..])
    }

    fn consume(&mut self, amount: usize) {
        self.consumed += amount;
    }
}

impl Read for Input<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let amount = self.fill_buf()?.read(out)?;
        self.consume(amount);
        Ok(amount)
    }
}

pub fn describe(error: &io::Error) -> Fault {
    match error.kind() {
        ErrorKind::UnexpectedEof => CUT_OFF.to_owned(),
        _ => error.to_string(),
    }
}

fn line_ends(text: &[u8]) -> u64 {
    memchr_iter(b'\n', text).count() as u64
}
