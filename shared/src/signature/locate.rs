//! Finding a value's place in JSON text, for error messages.

use serde::de::{DeserializeOwned, IgnoredAny};

#[derive(Clone, Copy)]
pub enum Step {
    Key(&'static str),
    Index(usize),
    /// Of a string's value, after escapes are read.
    Character(usize),
}

/// The byte offset that `path` leads to in valid JSON, or the nearest one before it.
pub fn locate(json: &str, path: &[Step]) -> usize {
    let mut at = json.len() - json.trim_start().len();
    for step in path {
        let inside = &json[at..];
        let rest = match *step {
            Step::Key(key) => member(inside, key),
            Step::Index(index) => (0..index).try_fold(past_punctuation(inside), |rest, _| {
                Some(past_punctuation(read::<IgnoredAny>(rest)?.1))
            }),
            Step::Character(index) => (0..index).try_fold(&inside[1..], |rest, _| past_character(rest)),
        };
        at = rest.map_or(at, |rest| json.len() - rest.len());
    }
    at
}

/// From 1; the column counts characters.
pub fn line_and_column(text: &str, offset: usize) -> (u32, u32) {
    let before = &text[..text.floor_char_boundary(offset)];
    let line = before.rsplit('\n').next().unwrap_or_default();
    (before.matches('\n').count() as u32 + 1, line.chars().count() as u32 + 1)
}

/// The last member of that name, which is the one that counts.
fn member<'a>(object: &'a str, wanted: &str) -> Option<&'a str> {
    let mut found = None;
    let mut rest = object;
    while !rest.trim_start().starts_with('}') {
        let (key, after_key) = read::<String>(past_punctuation(rest))?;
        let value = past_punctuation(after_key);
        if key == wanted {
            found = Some(value);
        }
        rest = read::<IgnoredAny>(value)?.1;
    }
    found
}

fn read<T: DeserializeOwned>(text: &str) -> Option<(T, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    let value = values.next()?.ok()?;
    Some((value, &text[values.byte_offset()..]))
}

fn past_punctuation(text: &str) -> &str {
    text.trim_start().get(1..).unwrap_or_default().trim_start()
}

fn past_character(string: &str) -> Option<&str> {
    string.get(
        match string.as_bytes() {
            [b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', ..] => 12,
            [b'\\', b'u', ..] => 6,
            [b'\\', ..] => 2,
            _ => string.chars().next()?.len_utf8(),
        }..,
    )
}
