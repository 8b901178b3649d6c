//! Source files as text.

use encoding_rs::UTF_8;

use crate::api::coverage::SourceStatus;

/// Git looks this far for a NUL before it calls a file binary.
const SNIFFED_BYTES: usize = 8000;

/// The text is empty for a binary file.
pub fn decode_source(bytes: &[u8]) -> (SourceStatus, String) {
    let (text, encoding, damaged) = UTF_8.decode(bytes);
    if text.bytes().take(SNIFFED_BYTES).any(|byte| byte == 0) {
        return (SourceStatus::Binary, String::new());
    }
    let status = if encoding == UTF_8 && !damaged { SourceStatus::Ok } else { SourceStatus::NotUtf8 };
    // Compilers count a lone CR as a line's end.
    (status, if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") })
}
