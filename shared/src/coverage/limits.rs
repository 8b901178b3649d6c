//! Bounds on a report, so that a small hostile file cannot take much memory or time.

/// Of a report's text, after decompression.
pub const MAX_REPORT_BYTES: u64 = 16 << 30;
/// Of one line of text, one XML tag, or one file's JSON object.
pub const MAX_ITEM_BYTES: u64 = 128 << 20;
pub const MAX_FILES: usize = 1_000_000;
pub const MAX_LINE_NUMBER: u32 = 5_000_000;
/// Of one file's lines, branches and functions, by [`FileCoverage::bytes`](super::FileCoverage::bytes).
pub const MAX_FILE_BYTES: usize = 128 << 20;
/// What may come on top of that before repeats are added up.
pub(super) const FILE_SLACK_BYTES: usize = 16 << 20;
/// Of all paths together, which stay in memory.
pub const MAX_ALL_PATH_BYTES: usize = 48 << 20;
/// Of all counts. A line takes about three bytes.
pub const MAX_PACKED_BYTES: usize = 512 << 20;
pub const MAX_PATH_BYTES: usize = 2048;
pub const MAX_PATH_DEPTH: usize = 60;
pub const MAX_DIRECTIVES: usize = 10_000;

pub(super) fn file_too_large(which: &str) -> String {
    format!("the lines, branches and functions of {which} take over {} MiB", MAX_FILE_BYTES >> 20)
}
