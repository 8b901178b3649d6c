//! The escapes and character classes of a Python regex.

use super::translate::{Parsed, Parser, Piece};

enum Member {
    Character(char),
    /// Such as the digits, in the target's syntax.
    Set(String),
}

/// Leaves no character with a special meaning, inside a class or out.
fn quoted(c: char) -> String {
    if c.is_alphanumeric() { c.to_string() } else { format!(r"\x{{{:x}}}", u32::from(c)) }
}

impl Parser {
    pub fn literal(&self, c: char) -> Piece {
        let cased = self.flags.ignore_case && c.is_alphabetic();
        if cased && self.flags.ascii && !c.is_ascii() {
            return Piece::of_width(format!("(?-i:{c})"), 1);
        }
        Piece { character: (!cased).then_some(c), ..Piece::of_width(quoted(c), 1) }
    }

    /// Reads on after the backslash at `start`, outside a class.
    pub fn escape(&mut self, start: usize) -> Parsed<Piece> {
        let anchors = match self.flags.ascii {
            true => [("A", r"\A"), ("Z", r"\z"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")],
            false => [("A", r"\A"), ("Z", r"\z"), ("b", r"\b"), ("B", r"\B")],
        };
        if let Some((_, regex)) = anchors.into_iter().find(|(letter, _)| self.eat(letter)) {
            return Ok(Piece::anchor(regex));
        }
        if matches!(self.peek(), Some('1'..='9')) {
            // Three octal digits are a character; other numbers name a group.
            let octal = self.take_while(3, |c| c.is_digit(8)).len() == 3;
            self.at = start + 1;
            if !octal {
                let number = self.take_while(2, |c| c.is_ascii_digit()).parse().unwrap_or(0);
                return self.backreference(number, start);
            }
        }
        Ok(match self.escaped_member(start)? {
            Member::Character(c) => self.literal(c),
            Member::Set(set) => Piece::of_width(set, 1),
        })
    }

    fn escaped_member(&mut self, start: usize) -> Parsed<Member> {
        let Some(letter) = self.take() else { return self.fail(start, "the regex ends in a backslash") };
        let code = match letter {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => return Ok(Member::Set(self.set(letter))),
            'a' => 0x07,
            'b' => 0x08,
            't' => 0x09,
            'n' => 0x0a,
            'v' => 0x0b,
            'f' => 0x0c,
            'r' => 0x0d,
            'x' => self.hex_code(2, start)?,
            'u' => self.hex_code(4, start)?,
            'U' => self.hex_code(8, start)?,
            '0'..='7' => {
                self.at -= 1;
                match u8::from_str_radix(&self.take_while(3, |c| c.is_digit(8)), 8) {
                    Ok(code) => code.into(),
                    Err(_) => return self.fail(start, r"an octal escape must be at most \377"),
                }
            }
            'N' => return self.fail(start, r"\N{…} is not supported; write the character or its \u code"),
            _ if letter.is_ascii_alphanumeric() => {
                return self.fail(start, format!(r"Python has no escape \{letter}"));
            }
            _ => letter.into(),
        };
        char::from_u32(code)
            .map_or_else(|| self.fail(start, "no character has this code"), |c| Ok(Member::Character(c)))
    }

    fn hex_code(&mut self, length: usize, start: usize) -> Parsed<u32> {
        let digits = self.take_while(length, |c| c.is_ascii_hexdigit());
        match u32::from_str_radix(&digits, 16) {
            Ok(code) if digits.len() == length => Ok(code),
            _ => self.fail(start, format!("this escape takes exactly {length} hex digits")),
        }
    }

    fn set(&self, letter: char) -> String {
        let members = match (letter.to_ascii_lowercase(), self.flags.ascii) {
            ('d', true) => "0-9",
            ('d', false) => r"\d",
            ('s', true) => r"\x09-\x0d\x20",
            ('s', false) => r"\s\x1c-\x1f",
            (_, true) => "0-9A-Za-z_",
            (_, false) => r"\p{L}\p{N}_",
        };
        format!("[{}{members}]", if letter.is_uppercase() { "^" } else { "" })
    }

    /// Reads on after the `[` at `start`.
    pub fn class(&mut self, start: usize) -> Parsed<Piece> {
        let negation = if self.eat("^") { "^" } else { "" };
        let mut members = String::new();
        while members.is_empty() || !self.eat("]") {
            let member_start = self.at;
            let first = self.member(start)?;
            let dash = self.at;
            let is_range = self.eat("-") && self.peek() != Some(']');
            let last = if is_range { Some(self.member(start)?) } else { None };
            if !is_range {
                self.at = dash;
            }
            members += &match (first, last) {
                (Member::Character(c), None) => quoted(c),
                (Member::Set(set), None) => set,
                (Member::Character(low), Some(Member::Character(high))) if low <= high => {
                    format!("{}-{}", quoted(low), quoted(high))
                }
                _ => return self.fail(member_start, "bad character range"),
            };
        }
        Ok(Piece::of_width(format!("[{negation}{members}]"), 1))
    }

    fn member(&mut self, class_start: usize) -> Parsed<Member> {
        match self.take() {
            None => self.fail(class_start, "this character class is never closed"),
            Some('\\') => self.escaped_member(self.at - 1),
            Some(c) => Ok(Member::Character(c)),
        }
    }
}
