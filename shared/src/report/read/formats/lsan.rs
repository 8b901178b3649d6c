//! LeakSanitizer, alone or inside AddressSanitizer.

use super::{Finding, Format, Lines, Weight, asan, crash, crash_stack, note_further_reports, sanitizer};

const LEAKS: &str = "detected memory leaks";

pub struct Lsan;

impl Format for Lsan {
    fn markers(&self) -> &'static [&'static str] {
        &["LeakSanitizer"]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let (start, text) = sanitizer::headline(lines, "LeakSanitizer")?;
        let below = &lines[start + 1..];
        if !text.starts_with(LEAKS) {
            let mut report = crash("lsan", asan::kind(text));
            sanitizer::read_body(&mut report, below);
            return Weight::Stop.of(report);
        }
        // An indirect leak is a consequence of a direct one.
        let leaks = &below[below.iter().position(|line| line.contains("Direct leak of ")).unwrap_or(0)..];
        let mut report = crash("lsan", LEAKS);
        sanitizer::read_body(&mut report, leaks);
        let first = std::mem::take(&mut report.stacks).into_iter().next();
        report.stacks = crash_stack(first.map(|stack| stack.frames).unwrap_or_default());
        let count = below.iter().filter(|line| line.contains("irect leak of ")).count();
        note_further_reports(&mut report, count.saturating_sub(1));
        Weight::Leak.of(report)
    }
}
