//! libFuzzer's own findings: deadly signals, timeouts, memory limits and exits.

use super::{Finding, Format, Lines, Weight, crash, sanitizer};
use crate::report::StackRole;
use crate::report::read::scan::before;

pub struct LibFuzzer;

impl Format for LibFuzzer {
    fn markers(&self) -> &'static [&'static str] {
        &["ERROR: libFuzzer: "]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let (start, text) = sanitizer::headline(lines, "libFuzzer")?;
        let mut report = crash("libfuzzer", before(before(text, " ("), " after "));
        let body = sanitizer::read_body(&mut report, &lines[start + 1..]);
        // Past the limit on resident memory, it lists who holds the most, largest first.
        if body.iter().any(|line| line.starts_with("Live Heap Allocations")) {
            report.stacks.truncate(1);
            for stack in report.stacks.iter_mut().filter(|stack| stack.role == StackRole::Crash) {
                stack.label = "Largest live allocation".into();
            }
        }
        Weight::Stop.of(report)
    }
}
