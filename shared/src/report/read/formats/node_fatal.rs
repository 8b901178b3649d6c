//! Node's own fatal errors: a full heap, an addon that misuses V8, or `process.abort`.

use super::{Finding, Format, Lines, Weight, assertion, crash, crash_stack, node};
use crate::report::read::layouts::{self, listed, rows};
use crate::report::read::push_frame;
use crate::report::read::scan::{self, after, find_line};
use crate::report::{Frame, Report};

const FATAL: &str = "FATAL ERROR: ";
const SCRIPT_STACK: &str = "----- JavaScript stack trace -----";
const NATIVE_STACK: &str = "----- Native stack trace -----";
const NO_MEMORY: &str = "Allocation failed - ";
/// From the error's line to its stack.
const MAX_HEADING_LINES: usize = 4;

pub struct NodeFatal;

impl Format for NodeFatal {
    fn markers(&self) -> &'static [&'static str] {
        &[FATAL, SCRIPT_STACK]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let Some((start, text)) = find_line(lines, |line| after(line, FATAL)) else { return abort(lines) };
        let below = &lines[start + 1..];
        match text.split_once(NO_MEMORY).filter(|(_, kind)| kind.ends_with("out of memory")) {
            Some((cause, kind)) => Weight::Panic.of(out_of_memory(kind, cause, below)),
            // Many programs use these words, and go on.
            None if !below.iter().take(MAX_HEADING_LINES).any(|line| rows::node(line).is_some()) => None,
            None => Weight::LastWords.of(assertion::fatal(text, None, below)),
        }
    }
}

/// Node prints its stacks only as it aborts. Any words above them say more.
fn abort(lines: &[&str]) -> Option<Finding> {
    let heading = lines.iter().position(|line| line.ends_with(SCRIPT_STACK))?;
    // A handler may print the error first.
    let native = lines[..heading].iter().rposition(|line| line.ends_with(NATIVE_STACK)).unwrap_or(heading);
    if let Some(error) = node::last_trace(&lines[..native], Weight::Trace) {
        return Weight::Panic.of(error.report);
    }
    let rows = lines[heading + 1..].iter().skip_while(|line| line.is_empty());
    let mut frames = Vec::new();
    rows.map_while(|line| listed::entry(line))
        .filter_map(node::call)
        .for_each(|it| push_frame(&mut frames, it));
    Weight::Trace.of(Report { stacks: crash_stack(frames), ..crash("node", "Aborted") })
}

/// Which allocation finds the heap full is chance, and so is the collector that says so. A size that V8 refuses is not.
fn out_of_memory(kind: &str, cause: &str, below: &[&str]) -> Report {
    let frames = layouts::stack_below(below).into_iter().map(|frame| Frame { runtime: true, ..frame });
    Report {
        message: scan::non_empty(if cause.starts_with("invalid ") { cause } else { "Allocation failed" }),
        stacks: crash_stack(frames.collect()),
        ..crash("node", kind)
    }
}
