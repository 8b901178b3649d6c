//! A log's bytes as text, without what was meant for a terminal.

use std::borrow::Cow;

const ESCAPE: char = '\x1b';

/// As a byte order mark says, else UTF-8 with replacement. Colour codes are dropped.
pub fn readable_text(bytes: &[u8]) -> Cow<'_, str> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    match without_colours(&text) {
        Cow::Owned(plain) => plain.into(),
        Cow::Borrowed(_) => text,
    }
}

/// Line by line, so that a code which an echoed input leaves open does not swallow the report.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    if !text.contains(ESCAPE) {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    for line in text.split_inclusive(['\n', '\r']) {
        let content = line.trim_end_matches(['\n', '\r']);
        match content.contains(ESCAPE) {
            true => plain.extend(anstream::adapter::strip_str(content)),
            false => plain.push_str(content),
        }
        plain.push_str(&line[content.len()..]);
    }
    plain.into()
}
