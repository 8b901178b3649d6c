//! `go test -fuzz`: a fuzz test that fails without a panic, or whose worker dies.

use super::{Finding, Format, Lines, TEST_FAILURE, Weight, crash, crash_stack};
use crate::report::Frame;
use crate::report::read::scan::{self, after, before, find_line, first_word};

const FAIL: &str = "--- FAIL: ";
const WORKER_DIED: &str = "fuzzing process hung or terminated unexpectedly";

pub struct GoFuzz;

impl Format for GoFuzz {
    fn markers(&self) -> &'static [&'static str] {
        &["--- FAIL: Fuzz"]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let (start, name) =
            find_line(lines, |line| after(line, FAIL).filter(|name| name.starts_with("Fuzz")))?;
        let function = scan::non_empty(before(first_word(name), "/"));
        let below = &lines[start + 1..];
        let ends =
            |line: &&str| line.starts_with("Failing input") || *line == "FAIL" || line.starts_with("=== RUN");
        let block = &below[..below.iter().position(ends).unwrap_or(below.len())];
        let mut report = crash("go", TEST_FAILURE);
        let mut place = Frame::default();
        if let Some((_, status)) = find_line(block, |line| after(line, WORKER_DIED)) {
            report = crash("go", WORKER_DIED);
            report.message = after(status, ": ").and_then(scan::non_empty);
        // `t.Log` looks like `t.Fatal`, which comes last. With `-v` they are above the verdict.
        } else if let Some((at, message)) =
            block.iter().rev().chain(lines[..start].iter().rev()).find_map(|line| logged(line))
        {
            (place, report.message) = (at, scan::non_empty(message));
        }
        report.stacks = crash_stack(vec![Frame { function, ..place }]);
        Weight::Trace.of(report)
    }
}

/// `file_test.go:48: text`
fn logged(line: &str) -> Option<(Frame, &str)> {
    let (place, text) = line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, "")))?;
    Some((scan::source_place(place).filter(|_| place.contains(".go:") && !place.contains(' '))?, text))
}
