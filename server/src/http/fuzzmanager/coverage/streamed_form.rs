//! Reads a form as a stream, since CovReporter sends a whole collection as one field.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use crate::error::{Error, Result};
use crate::http::fuzzmanager::escapes::{before_cut_escape, unescape};

const BUFFER_BYTES: usize = if cfg!(test) { 4 } else { 64 << 10 };
const MAX_TEXT_BYTES: u64 = 64 << 10;

pub struct StreamedForm<R> {
    body: BufReader<R>,
    /// Taken from the body and not yet decoded.
    escaped: Vec<u8>,
    decoded: Cursor<Vec<u8>>,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    InName,
    InValue,
    AfterName,
    AfterValue,
    Ended,
}

impl<R: Read> StreamedForm<R> {
    pub fn new(body: R) -> Self {
        let body = BufReader::with_capacity(BUFFER_BYTES, body);
        Self { body, escaped: Vec::new(), decoded: Cursor::default(), state: State::AfterValue }
    }

    /// Passes over what is left of the value before. Reading then gives this field's value.
    pub fn next_name(&mut self) -> Result<Option<String>> {
        io::copy(self, &mut io::sink()).map_err(unreadable)?;
        if self.state == State::Ended {
            return Ok(None);
        }
        self.state = State::InName;
        let name = self.text("a field's name")?;
        if self.state == State::AfterName {
            self.state = State::InValue;
        }
        Ok(Some(name))
    }

    /// For a short value.
    pub fn text(&mut self, field: &str) -> Result<String> {
        let mut bytes = Vec::new();
        self.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            return Err(Error::field(field, format!("is over {} KiB", MAX_TEXT_BYTES >> 10)));
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn is_within_text(&self) -> bool {
        matches!(self.state, State::InName | State::InValue)
    }

    fn decode_more(&mut self) -> io::Result<()> {
        let block = self.body.fill_buf()?;
        let end = memchr::memchr2(b'&', if self.state == State::InName { b'=' } else { b'&' }, block);
        self.escaped.extend(&block[..end.unwrap_or(block.len())]);
        self.state = match end.map(|end| block[end]) {
            Some(b'&') => State::AfterValue,
            Some(_) => State::AfterName,
            None if block.is_empty() => State::Ended,
            None => self.state,
        };
        let taken = end.map_or(block.len(), |end| end + 1);
        self.body.consume(taken);
        let whole = if self.is_within_text() { before_cut_escape(&self.escaped) } else { self.escaped.len() };
        self.decoded = Cursor::new(unescape(self.escaped.drain(..whole).as_slice()));
        Ok(())
    }
}

impl<R: Read> Read for StreamedForm<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty() && self.is_within_text() {
            self.decode_more()?;
        }
        self.decoded.read(out)
    }
}

fn unreadable(error: io::Error) -> Error {
    Error::BadInput(format!("The form cannot be read: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_gives_the_fields_that_the_whole_form_has() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let body: Vec<u8> =
                (0..random.usize(..40)).filter_map(|_| random.choice(*b"x+%%2b4&=")).collect();
            let (mut form, mut fields) = (StreamedForm::new(&body[..]), Vec::new());
            while let Some(name) = form.next_name().unwrap() {
                fields.push((name, form.text("it").unwrap()));
            }
            let mut expected: Vec<(String, String)> = serde_urlencoded::from_bytes(&body).unwrap();
            for all in [&mut fields, &mut expected] {
                all.retain(|(name, value)| !name.is_empty() || !value.is_empty());
            }
            assert_eq!(fields, expected);
        }
    }
}
