//! A log's bytes as text: whatever the encoding, and without what was meant for a terminal.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

const ESCAPE: char = '\x1b';

/// Decodes UTF-8, UTF-16 or Windows-1252, and drops byte order marks and colour codes.
pub fn readable_text(bytes: &[u8]) -> Cow<'_, str> {
    let text = decode(bytes);
    if memchr::memchr(ESCAPE as u8, text.as_bytes()).is_some() { without_escapes(&text).into() } else { text }
}

fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Some((encoding, mark)) = Encoding::for_bom(bytes) {
        return encoding.decode_without_bom_handling(&bytes[mark..]).0;
    }
    if let Some(encoding) = unmarked_utf16(bytes) {
        return encoding.decode_without_bom_handling(bytes).0;
    }
    if let Ok(text) = std::str::from_utf8(bytes) {
        return text.into();
    }
    // A fuzzer's input, echoed into a UTF-8 log, must not garble the rest of it.
    if bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii()) {
        String::from_utf8_lossy(bytes)
    } else {
        WINDOWS_1252.decode_without_bom_handling(bytes).0
    }
}

/// Logs are mostly ASCII, so in UTF-16 every other byte is zero.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    memchr::memchr(0, bytes)?;
    let mostly_ascii = |low: usize| {
        let ascii = bytes.chunks_exact(2).filter(|unit| unit[low] != 0 && unit[1 - low] == 0).count();
        ascii >= 4 && ascii * 10 >= bytes.len() / 2 * 9
    };
    [UTF_16LE, UTF_16BE].into_iter().enumerate().find(|(low, _)| mostly_ascii(*low)).map(|(_, found)| found)
}

fn without_escapes(text: &str) -> String {
    let mut parts = text.split(ESCAPE);
    let mut plain = String::with_capacity(text.len());
    plain.extend(parts.next());
    plain.extend(parts.map(after_sequence));
    plain
}

/// `part` is what follows an escape character, up to the next one.
fn after_sequence(part: &str) -> &str {
    let past_final_byte = |rest| str::strip_prefix(rest, |c| matches!(c, '0'..='~')).unwrap_or(rest);
    if let Some(control) = part.strip_prefix('[') {
        past_final_byte(control.trim_start_matches(|c| matches!(c, '!'..='?')))
    } else if part.starts_with(']') {
        // A window title or a link: it ends at a bell or at the next escape.
        part.find(['\x07', '\n']).map_or("", |end| part[end..].trim_start_matches('\x07'))
    } else {
        part.strip_prefix('\\').or_else(|| part.strip_prefix("(B")).unwrap_or(part)
    }
}
