//! HWAddressSanitizer.

use super::{Finding, Format, Lines, Weight, asan, crash, sanitizer};
use crate::report::read::scan::{self, after};

pub struct Hwasan;

impl Format for Hwasan {
    fn markers(&self) -> &'static [&'static str] {
        &["HWAddressSanitizer"]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let (start, text) = sanitizer::headline(lines, "HWAddressSanitizer")?;
        let mut report = crash("hwasan", asan::kind(text));
        let body = sanitizer::read_body(&mut report, &lines[start + 1..]);
        report.access = body.iter().find_map(|line| sanitizer::access(line));
        report.address = sanitizer::address(text);
        // Nearly every fault is a `tag-mismatch`; the likeliest cause is listed first.
        report.message = body.iter().find_map(|line| scan::non_empty(after(line, "Cause: ")?));
        Weight::MemoryError.of(report)
    }
}
