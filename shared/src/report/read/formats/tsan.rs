//! ThreadSanitizer.

use super::{Finding, Format, Lines, Weight, asan, crash, sanitizer};
use crate::report::StackRole;
use crate::report::read::scan::before;

pub struct Tsan;

impl Format for Tsan {
    fn markers(&self) -> &'static [&'static str] {
        &["ThreadSanitizer"]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let (start, text) = sanitizer::headline(lines, "ThreadSanitizer")?;
        let kind = if lines[start].contains("ERROR: ") { asan::kind(text) } else { before(text, " (") };
        // Warnings about the environment have the same start.
        if kind.starts_with("memory layout") || kind.starts_with("unexpected memory") {
            return None;
        }
        let mut report = crash("tsan", kind);
        let body = sanitizer::read_body(&mut report, &lines[start + 1..]);
        if let Some((line, access)) = body.iter().find_map(|line| Some((line, sanitizer::access(line)?))) {
            (report.address, report.access) = (sanitizer::address(line), Some(access));
        }
        if kind == "heap-use-after-free" {
            let conflicts = report.stacks.iter_mut().filter(|stack| stack.role == StackRole::Conflict);
            conflicts.for_each(|stack| stack.role = StackRole::Free);
        }
        Weight::MemoryError.of(report)
    }
}
