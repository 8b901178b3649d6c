//! Reads a form as a stream, since CovReporter sends a whole collection as one field.

use std::io::{self, BufReader, Bytes, ErrorKind, Read};

use crate::error::{Error, Result};

const BUFFER_BYTES: usize = 64 << 10;
const MAX_TEXT_BYTES: u64 = 64 << 10;

pub struct StreamedForm<R> {
    bytes: Bytes<BufReader<R>>,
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
        Self { bytes: BufReader::with_capacity(BUFFER_BYTES, body).bytes(), state: State::AfterValue }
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

    fn hex_digit(&mut self) -> io::Result<u8> {
        let digit = self.bytes.next().transpose()?.and_then(|byte| char::from(byte).to_digit(16));
        let fault = || io::Error::new(ErrorKind::InvalidData, "a % is not followed by two hex digits");
        digit.map(|digit| digit as u8).ok_or_else(fault)
    }
}

impl<R: Read> Read for StreamedForm<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < out.len() && matches!(self.state, State::InName | State::InValue) {
            match self.bytes.next().transpose()? {
                None => self.state = State::Ended,
                Some(b'&') => self.state = State::AfterValue,
                Some(b'=') if self.state == State::InName => self.state = State::AfterName,
                Some(byte) => {
                    out[filled] = match byte {
                        b'+' => b' ',
                        b'%' => self.hex_digit()? << 4 | self.hex_digit()?,
                        _ => byte,
                    };
                    filled += 1;
                }
            }
        }
        Ok(filled)
    }
}

fn unreadable(error: io::Error) -> Error {
    Error::BadInput(format!("The form cannot be read: {error}"))
}
