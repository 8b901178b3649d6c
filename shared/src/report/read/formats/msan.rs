//! MemorySanitizer.

use super::{Finding, Format, Lines, Weight, asan, crash, sanitizer};

pub struct Msan;

impl Format for Msan {
    fn markers(&self) -> &'static [&'static str] {
        &["MemorySanitizer"]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let (start, text) = sanitizer::headline(lines, "MemorySanitizer")?;
        let mut report = crash("msan", asan::kind(text));
        sanitizer::read_body(&mut report, &lines[start + 1..]);
        Weight::MemoryError.of(report)
    }
}
