//! Counts a JSON text's values as it arrives, to know what reading it will take.

use crate::error::{Error, Result};

const MAX_VALUES: usize = 1_000_000;
const MAX_OBJECTS: usize = 50_000;
/// In the tree of values and in the request that is made of it, with the slack of their vectors and maps.
const BYTES_PER_VALUE: usize = 128;
const BYTES_PER_OBJECT: usize = 1024;

#[derive(Default)]
pub struct JsonSize {
    /// Without the outermost.
    values: usize,
    objects: usize,
    /// The parser copies a string that has one.
    pub has_escapes: bool,
    place: Place,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Start,
    /// Behind `[` or `{`.
    Opened,
    Between,
    InString,
    Escaped,
    /// The text is no JSON object.
    Other,
}

impl JsonSize {
    pub fn of(text: &[u8]) -> Self {
        let mut size = Self::default();
        size.read(text);
        size
    }

    pub fn read(&mut self, mut text: &[u8]) {
        while let Some((&byte, rest)) = text.split_first() {
            text = rest;
            self.place = match (self.place, byte) {
                (Place::Other, _) => return,
                (Place::InString, b'"') => Place::Between,
                (Place::InString, b'\\') => {
                    self.has_escapes = true;
                    Place::Escaped
                }
                (Place::InString | Place::Escaped, _) => {
                    text = &text[memchr::memchr2(b'"', b'\\', text).unwrap_or(text.len())..];
                    Place::InString
                }
                // The last three are a byte order mark.
                (place, b' ' | b'\t' | b'\r' | b'\n' | 0xef | 0xbb | 0xbf) => place,
                (Place::Start, byte) if byte != b'{' => Place::Other,
                (place, byte) => self.count(place == Place::Opened, byte),
            };
        }
    }

    fn count(&mut self, is_first: bool, byte: u8) -> Place {
        self.values += usize::from(byte == b',' || is_first && !matches!(byte, b']' | b'}'));
        self.objects += usize::from(byte == b'{');
        match byte {
            b'"' => Place::InString,
            b'[' | b'{' => Place::Opened,
            _ => Place::Between,
        }
    }

    pub fn check(&self) -> Result {
        if self.values >= MAX_VALUES || self.objects > MAX_OBJECTS {
            let limits = format!("{MAX_VALUES} values or {MAX_OBJECTS} objects");
            return Err(Error::TooLarge(format!("The body has more than {limits}")));
        }
        Ok(())
    }

    /// Besides that of its strings' text. What is over the limits is refused unread.
    pub fn memory(&self) -> usize {
        self.check().map_or(0, |()| self.values * BYTES_PER_VALUE + self.objects * BYTES_PER_OBJECT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_hide_their_punctuation_wherever_the_text_is_cut() {
        let text = "\u{feff} {\"a,{\": [1, \"\\\"{[,\\\\\", [ ], {}], \"\": {\"b\": null}}".as_bytes();
        for cut in 0..text.len() {
            let mut size = JsonSize::of(&text[..cut]);
            size.read(&text[cut..]);
            assert_eq!((size.values, size.objects), (7, 3), "{cut}");
        }
        assert_eq!(JsonSize::of(b"args={,{,{").memory(), 0);
    }
}
