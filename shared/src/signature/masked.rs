//! Lines in which the parts that differ from run to run are replaced by masks.
//!
//! A mask is one of the characters at which lines are split, so it cannot be mistaken for text.

use regex::Captures;

pub const HEX: char = '\x1c';
pub const MIXED_HEX: char = '\x1d';
/// Two or more digits. Single digits stay, because FuzzManager's proposals name them.
pub const NUMBER: char = '\x1e';
pub const PROCESS: char = '\x0b';
/// The number of a thread other than the main one.
pub const THREAD: char = '\x0c';
/// Whatever is left of the line.
pub const REST: char = '\n';

const MAX_LINE_BYTES: usize = 600;
const DIGITS: &[u8] = b"0123456789";
const HEX_DIGITS: &[u8] = b"0123456789abcdef";
const MIXED_HEX_DIGITS: &[u8] = b"0123456789abcdefABCDEF";
static ANY_BYTE: [u8; 256] = {
    let mut bytes = [0; 256];
    let mut at = 0;
    while at < bytes.len() {
        bytes[at] = at as u8;
        at += 1;
    }
    bytes
};

/// The texts that a mask stands for: one byte of each of `first`, then any number of `then`.
pub struct Meaning {
    pub first: &'static [&'static [u8]],
    pub then: &'static [u8],
}

pub fn meaning(mask: char) -> Option<Meaning> {
    Some(match mask {
        HEX => Meaning { first: &[HEX_DIGITS], then: HEX_DIGITS },
        MIXED_HEX => Meaning { first: &[MIXED_HEX_DIGITS], then: MIXED_HEX_DIGITS },
        NUMBER => Meaning { first: &[DIGITS, DIGITS], then: DIGITS },
        PROCESS => Meaning { first: &[DIGITS], then: DIGITS },
        THREAD => Meaning { first: &[b"123456789"], then: DIGITS },
        REST => Meaning { first: &[], then: &ANY_BYTE },
        _ => return None,
    })
}

pub fn is_mask(c: char) -> bool {
    meaning(c).is_some()
}

/// Masks addresses, process and thread ids and longer numbers.
pub fn mask_line(line: &str) -> String {
    if line.len() > MAX_LINE_BYTES {
        return mask_head(line, line.floor_char_boundary(MAX_LINE_BYTES));
    }
    let mut masked = String::with_capacity(line.len());
    let mut rest = line;
    while let Some(at) = rest.find(|c: char| c.is_ascii_digit()) {
        masked.push_str(&rest[..at]);
        rest = &rest[at..];
        let hex_digits =
            rest.strip_prefix("0x").map_or(0, |r| r.bytes().take_while(u8::is_ascii_hexdigit).count());
        let length =
            if hex_digits > 0 { hex_digits + 2 } else { rest.bytes().take_while(u8::is_ascii_digit).count() };
        let number;
        (number, rest) = rest.split_at(length);
        if hex_digits > 0 {
            masked.push_str("0x");
            masked.push(if number.contains(char::is_uppercase) { MIXED_HEX } else { HEX });
        } else if masked.ends_with("pid=") || masked.ends_with("==") && rest.starts_with("==") {
            masked.push(PROCESS);
        } else if masked.ends_with(" T") && !number.starts_with('0') {
            masked.push(THREAD);
        } else if length > 1 {
            masked.push(NUMBER);
        } else {
            masked.push_str(number);
        }
    }
    masked + rest
}

/// Masks the first `length` bytes as [`mask_line`] does, and the remainder as a whole.
pub fn mask_head(line: &str, length: usize) -> String {
    let mut masked = mask_line(&line[..line.floor_char_boundary(length.min(MAX_LINE_BYTES))]);
    masked.push(REST);
    masked
}

/// Masks only full addresses: the short numbers in an instruction are offsets, which never vary.
pub fn mask_instruction(instruction: &str) -> String {
    regex!("0x[0-9a-f]{8,}").replace_all(instruction, |_: &Captures| format!("0x{HEX}")).into_owned()
}
