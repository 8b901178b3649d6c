//! Lines and blanks as Python sees them, since clients match signatures line by line.

use aho_corasick::{AhoCorasick, Input};

/// Where `str.splitlines` breaks.
fn is_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

#[inline]
pub fn is_blank(c: char) -> bool {
    !matches!(c, '!'..='~') && (c.is_whitespace() || matches!(c, '\x1c'..='\x1f'))
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_blank).filter(|word| !word.is_empty())
}

/// What follows the first `count` words, if anything does.
pub fn after_words(text: &str, count: usize) -> Option<&str> {
    let mut rest = text.trim_start_matches(is_blank);
    for _ in 0..count {
        rest = rest[rest.find(is_blank)?..].trim_start_matches(is_blank);
    }
    Some(rest).filter(|rest| !rest.is_empty())
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a str,
    pub start: usize,
    /// Where the following line starts.
    pub next: usize,
}

/// The line that holds the byte at `position`.
pub fn line_at(log: &str, position: usize) -> Line<'_> {
    let before = log[..position].char_indices().rev().find(|&(_, c)| is_break(c));
    line_from(log, before.map_or(0, |(at, c)| at + c.len_utf8()))
}

fn line_from(log: &str, start: usize) -> Line<'_> {
    let bytes = log.as_bytes();
    let mut end = start;
    loop {
        end += printable_length(&bytes[end..]);
        let Some(c) = log[end..].chars().next() else {
            return Line { text: &log[start..], start, next: end };
        };
        if is_break(c) {
            let width = if bytes[end..].starts_with(b"\r\n") { 2 } else { c.len_utf8() };
            return Line { text: &log[start..end], start, next: end + width };
        }
        end += c.len_utf8();
    }
}

/// How many bytes at the start are ASCII and no control character.
fn printable_length(bytes: &[u8]) -> usize {
    let printable = |byte: &u8| matches!(byte, b' '..=b'~');
    // Without an early exit, the test of a block is vectorised.
    let whole = |block: &&[u8; 16]| block.iter().fold(true, |all, byte| all & printable(byte));
    let blocks = bytes.as_chunks().0.iter().take_while(whole).count() * 16;
    blocks + bytes[blocks..].iter().take_while(|byte| printable(byte)).count()
}

pub fn lines(log: &str) -> impl Iterator<Item = &str> {
    lines_found(log, Some).map(|line| line.text)
}

/// Each line that holds one of the needles. Far quicker than looking at every line of a long log.
pub fn lines_with<'a>(log: &'a str, needles: &AhoCorasick) -> impl Iterator<Item = Line<'a>> {
    lines_found(log, move |from| Some(needles.find(Input::new(log).range(from..))?.start()))
}

/// The lines that `find` points into. It is given the start of the first line not yet returned.
pub fn lines_found(log: &str, find: impl Fn(usize) -> Option<usize>) -> impl Iterator<Item = Line<'_>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        if from >= log.len() {
            return None;
        }
        let found = find(from)?;
        let line = if found == from { line_from(log, from) } else { line_at(log, found) };
        from = line.next.max(from + 1);
        Some(line)
    })
}

/// Lines as `bytes.splitlines` gives them, which is how testcases are split.
pub fn byte_lines(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let (line, tail) = rest.split_at(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
        rest = tail.strip_prefix(b"\r\n").or(tail.get(1..)).unwrap_or_default();
        Some(line)
    })
}

/// Whether `text` could lie within one line of a log.
pub fn fits_a_line(text: &str) -> bool {
    !text.contains(is_break)
}
