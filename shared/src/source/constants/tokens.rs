//! Expressions as tokens, with their literals decoded.

use std::ops::Range;

use super::value::{Notation, Value};
use crate::source::highlight::{Lexer, is_word};
use crate::source::{Language, Token as Colour};

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub bytes: Range<usize>,
    pub literal: Option<Value>,
}

impl Token<'_> {
    pub fn is_name(&self) -> bool {
        self.literal.is_none() && self.text.starts_with(|c: char| c.is_alphabetic() || c == '_')
    }
}

const PAIRS: [&str; 14] =
    ["==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "::", "->", "=>", "..", ":=", "**"];
const STRING_PREFIXES: [&str; 10] = ["b", "c", "r", "f", "u", "l", "u8", "br", "rb", "fr"];

pub fn tokenize(language: Language, text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut at = 0;
    for (start, end, colour) in Lexer::new(language, text) {
        if !matches!(colour, Colour::Comment | Colour::String | Colour::Number) {
            continue;
        }
        split_plain(text, at..start, &mut tokens);
        at = end;
        let (literal, start) = match colour {
            Colour::Number => (number(language, &text[start..end]), start),
            Colour::String => {
                let is_prefix = |last: &mut Token| {
                    last.bytes.end == start && STRING_PREFIXES.contains(&&*last.text.to_ascii_lowercase())
                };
                let start = tokens.pop_if(is_prefix).map_or(start, |prefix| prefix.bytes.start);
                (string(language, &text[start..end]), start)
            }
            _ => continue,
        };
        tokens.push(Token { text: &text[start..end], bytes: start..end, literal });
    }
    split_plain(text, at..text.len(), &mut tokens);
    tokens
}

fn split_plain<'a>(text: &'a str, Range { mut start, end }: Range<usize>, tokens: &mut Vec<Token<'a>>) {
    while start < end {
        let rest = &text[start..end];
        let word = rest.bytes().take_while(|&byte| is_word(byte)).count();
        let length = if PAIRS.iter().any(|pair| rest.starts_with(pair)) { 2 } else { word.max(1) };
        if !rest.starts_with([' ', '\t', '\r', '\n', '\\']) {
            tokens.push(Token { text: &rest[..length], bytes: start..start + length, literal: None });
        }
        start += length;
    }
}

fn number(language: Language, text: &str) -> Option<Value> {
    let text = text.replace(['_', '\''], "").to_ascii_lowercase();
    let (radix, rest) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, &text[2..]),
        [b'0', b'o', ..] => (8, &text[2..]),
        [b'0', b'b', ..] => (2, &text[2..]),
        [b'0', b'0'..=b'7', ..] if language != Language::Rust => (8, &text[1..]),
        _ => (10, &text[..]),
    };
    let (digits, suffix) = rest.split_at(rest.find(|c: char| !c.is_digit(radix)).unwrap_or(rest.len()));
    let notation = if radix == 10 { Notation::Decimal } else { Notation::Hex };
    let is_integer = suffix.is_empty() || suffix.starts_with(['u', 'l', 'i', 'z']);
    Some(Value::Integer(i128::from_str_radix(digits, radix).ok().filter(|_| is_integer)?, notation))
}

fn string(language: Language, text: &str) -> Option<Value> {
    let (prefix, quoted) = text.split_at(text.find(['"', '\'', '`'])?);
    let quote = &quoted[..1];
    let quotes = if quoted.len() >= 6 && quoted.starts_with(&quote.repeat(3)) { 3 } else { 1 };
    let quoted = quoted.trim_end_matches('#');
    let mut inner = quoted.get(quotes..quoted.len().checked_sub(quotes)?)?;
    if language == Language::Cpp && prefix.ends_with('R') {
        inner = inner.get(inner.find('(')? + 1..inner.rfind(')')?)?;
    }
    let is_raw = quote == "`" || prefix.contains(['r', 'R']);
    let bytes = if is_raw { inner.as_bytes().to_vec() } else { unescape(language, inner) };
    if quote != "'" || language == Language::Python {
        return Some(Value::Bytes(bytes));
    }
    let one_character = str::from_utf8(&bytes).ok().and_then(|text| text.parse::<char>().ok());
    Some(match (one_character, bytes.len()) {
        (Some(character), _) => Value::Integer(u32::from(character).into(), Notation::Character),
        // C's `'RIFF'`, and single bytes above 127.
        (None, 1..=8) => Value::Integer(Value::big_endian(&bytes), Notation::Hex),
        _ => return None,
    })
}

fn unescape(language: Language, mut text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some((before, after)) = text.split_once('\\') {
        bytes.extend(before.bytes());
        let mut characters = after.chars();
        let Some(escape) = characters.next() else { return bytes };
        text = characters.as_str();
        let mut digits = |from: usize, radix: u32, most: usize| {
            let length = after[from..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
            text = &after[from + length..];
            u32::from_str_radix(&after[from..from + length], radix).unwrap_or(0)
        };
        let character = match escape {
            'x' => Err(digits(1, 16, 2) as u8),
            '0' if language == Language::Rust => Err(0),
            '0'..='7' => Err(digits(0, 8, 3) as u8),
            'u' if after.starts_with("u{") => {
                let code = digits(2, 16, 6);
                text = text.strip_prefix('}').unwrap_or(text);
                Ok(code)
            }
            'u' => Ok(digits(1, 16, 4)),
            'U' => Ok(digits(1, 16, 8)),
            '\n' | '\r' => continue,
            other => match "abtnvfr".find(other) {
                Some(control) => Err(7 + control as u8),
                None => Ok(other.into()),
            },
        };
        match character {
            Ok(code) => bytes.extend(char::from_u32(code).map(String::from).unwrap_or_default().bytes()),
            Err(byte) => bytes.push(byte),
        }
    }
    bytes.extend(text.bytes());
    bytes
}
