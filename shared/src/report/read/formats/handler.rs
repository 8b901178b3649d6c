//! A program's own signal handler that prints a stack: those of Chromium, V8, glog, Abseil and folly, and the like.

use super::{Finding, Format, Lines, Weight, crash, handler_stack, signal};
use crate::report::read::layouts::{self, rows};
use crate::report::read::runtime;
use crate::report::read::scan::{self, after, contains_any, find_line};
use crate::report::{Frame, Stack};

const NUMBERED: [&str; 4] = ["eceived signal ", "aught signal ", "got signal ", "rror: signal "];
const STARRED: [&str; 2] = [" received by PID ", " received at time="];

pub struct Handler;

impl Format for Handler {
    fn markers(&self) -> &'static [&'static str] {
        &[NUMBERED[0], NUMBERED[1], NUMBERED[2], NUMBERED[3], STARRED[0], STARRED[1]]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let (start, (kind, address)) = find_line(lines, |line| numbered(line).or_else(|| starred(line)))?;
        // Chromium's handler recognises the trap of a build without diagnostics.
        let is_cfi = lines.get(start + 1).is_some_and(|line| line.starts_with("CFI: "));
        let mut report = crash("signal", if is_cfi { "control flow integrity check" } else { kind });
        report.address = address.filter(|_| signal::has_address(kind));
        report.stacks = handler_stack(layouts::stack_below(&lines[start + 1..]));
        let mut near = lines.iter().skip(start.saturating_sub(1)).take(3);
        let counter = near.find_map(|line| rows::glog(after(line, "PC: ")?));
        match (report.stacks.first_mut(), counter) {
            (Some(stack), Some(counter)) => put_on_top(stack, counter),
            (Some(_), None) => {}
            (None, Some(counter)) if counter.function.is_some() => {
                report.stacks = handler_stack(vec![counter])
            }
            (None, _) => return Weight::Exit.of(report),
        }
        Weight::Stop.of(report)
    }
}

/// `Received signal 11 SEGV_MAPERR 000000000020`
fn numbered(line: &str) -> Option<(&'static str, Option<u64>)> {
    let (number, rest) = scan::number(NUMBERED.iter().find_map(|words| after(line, words))?)?;
    let has_code = contains_any(rest, &["SEGV_", "BUS_"]);
    let address = rest.split_whitespace().nth(1).filter(|_| has_code).and_then(scan::hex);
    Some((signal::fatal(&number.to_string())?, address))
}

/// `*** SIGSEGV (@0x8) received by PID 310`, or `*** Signal 11 (SIGSEGV) (0x8) received by PID 310`
fn starred(line: &str) -> Option<(&'static str, Option<u64>)> {
    let (cause, _) = STARRED.iter().find_map(|words| after(line, "*** ")?.split_once(words))?;
    Some((cause.split([' ', '(', ')']).find_map(signal::fatal)?, after(cause, "0x").and_then(scan::hex)))
}

/// Unwinding by frame pointers skips the function that was interrupted.
fn put_on_top(stack: &mut Stack, counter: Frame) {
    let top = stack.frames.iter().position(|frame| !frame.runtime).unwrap_or(stack.frames.len());
    let mut counter = [counter];
    runtime::mark_native(&mut counter);
    let is_listed = stack.frames.get(top).is_some_and(|frame| frame.function == counter[0].function);
    if counter[0].function.is_some() && !is_listed {
        stack.frames.splice(top..top, counter);
    }
}
