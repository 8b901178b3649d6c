//! honggfuzz's `HONGGFUZZ.REPORT.TXT`.

use super::{Finding, Format, Lines, Weight, asan, crash, native_crash_stack, note_further_reports, signal};
use crate::report::Frame;
use crate::report::read::layouts::{self, rows};
use crate::report::read::scan::{self, after, find_line, first_word};

const HASH: &str = "STACK HASH: ";

pub struct Honggfuzz;

impl Format for Honggfuzz {
    fn markers(&self) -> &'static [&'static str] {
        &[HASH]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let (head, below) = lines.split_at(lines.iter().position(|line| line.starts_with(HASH))? + 1);
        let field = |label| find_line(head, |line| line.strip_prefix(label)).map(|(_, value)| value);
        let signal = first_word(field("SIGNAL: ")?);
        let described = field("DESCRIPTION: ").and_then(|text| after(text, "Sanitizer: ")).map(asan::kind);
        let kind = described.unwrap_or(if signal == "SIGVTALRM" { "timeout" } else { signal });
        let mut report = crash("honggfuzz", kind);
        if described.is_some() || signal::has_address(signal) {
            report.address = field("FAULT ADDRESS: ").and_then(scan::hex);
        }
        let rows = below.get(1..).unwrap_or(&[]);
        let mut frames = layouts::stack(rows, rows::honggfuzz);
        let counter = field("PC: ").and_then(scan::hex).filter(|_| described.is_none());
        frames.splice(..0, counter.and_then(|counter| unlisted_top(counter, rows.first()?)));
        report.stacks = native_crash_stack(frames);
        note_further_reports(&mut report, below.iter().filter(|line| line.starts_with(HASH)).count());
        Weight::Stop.of(report)
    }
}

/// honggfuzz's own unwinder begins with the caller. What faults in another module, such as libc, is left out.
fn unlisted_top(counter: u64, first_row: &str) -> Option<Frame> {
    let distance = counter.abs_diff(scan::hex(first_row.strip_prefix('<')?)?);
    let offset =
        rows::offset_in_program(counter).filter(|_| (2..rows::MAX_PROGRAM_BYTES).contains(&distance))?;
    Some(Frame { module: rows::honggfuzz(first_row)?.module, offset: Some(offset), ..Frame::default() })
}
