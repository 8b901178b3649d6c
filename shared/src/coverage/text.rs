//! Source files as text.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use crate::api::coverage::SourceStatus;

/// Git looks this far for a NUL before it calls a file binary.
const SNIFFED_BYTES: usize = 8000;

/// The text is empty for a binary file.
pub fn decode_source(bytes: &[u8]) -> (SourceStatus, String) {
    let encoding = match Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding,
        None if bytes[..bytes.len().min(SNIFFED_BYTES)].contains(&0) => {
            return (SourceStatus::Binary, String::new());
        }
        None if str::from_utf8(bytes).is_ok() => UTF_8,
        None => WINDOWS_1252,
    };
    let (text, damaged) = encoding.decode_with_bom_removal(bytes);
    let status = if encoding == UTF_8 && !damaged { SourceStatus::Ok } else { SourceStatus::NotUtf8 };
    // Compilers count a lone CR as a line's end.
    (status, if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") })
}
