//! Zig: panics, signals, the debug allocator's findings, and errors that `main` returns.

use super::{Finding, Format, Lines, Weight, crash, crash_stack};
use crate::report::read::scan::{self, after, before};
use crate::report::read::{push_frame, runtime};
use crate::report::{Frame, Report, Stack, StackRole};

const MAX_MESSAGE_LINES: usize = 10;
/// Below a frame: its line of source, a caret, and a little of other output.
const MAX_FOREIGN_LINES: usize = 4;
const FREES: [&str; 2] = ["First free:", "Second free:"];
const SIGNALS: [&str; 5] = [
    "Segmentation fault",
    "Bus error",
    "Illegal instruction",
    "Arithmetic exception",
    "General protection exception",
];

pub struct Zig;

impl Format for Zig {
    fn markers(&self) -> &'static [&'static str] {
        &[".zig:"]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let first = lines.iter().position(|line| frame(line).is_some())?;
        let mut above = lines[..first].iter().rev().take(MAX_MESSAGE_LINES);
        if let Some(finding) = above.clone().find_map(|line| of_allocator(line, &lines[first..])) {
            return Some(finding);
        }
        let report = above.find_map(|line| headline(line))?;
        Weight::Panic.of(Report { stacks: crash_stack(frames(&lines[first..])), ..report })
    }
}

fn frames(lines: &[&str]) -> Vec<Frame> {
    let (mut frames, mut last) = (Vec::new(), 0);
    for (at, line) in lines.iter().enumerate() {
        if let Some(mut frame) = frame(line) {
            let has_caret = lines.get(at + 2).is_some_and(|caret| caret.starts_with(['^', '~']));
            frame.code = lines.get(at + 1).filter(|_| has_caret).and_then(|code| scan::non_empty(code));
            push_frame(&mut frames, frame);
            last = at;
        } else if at - last > MAX_FOREIGN_LINES || line.is_empty() || FREES.contains(line) {
            break;
        }
    }
    frames
}

/// The debug allocator shows first where the block was made.
fn of_allocator(headline: &str, below: &[&str]) -> Option<Finding> {
    let stack = |role, label: &str, frames| Stack { role, label: label.into(), frames };
    if headline.contains("): memory address ") && headline.ends_with(" leaked:") {
        return Weight::Leak.of(Report { stacks: crash_stack(frames(below)), ..crash("zig", "memory leak") });
    }
    after(headline, "): Double free detected")?;
    let [first, second] = FREES.map(|heading| {
        below.iter().position(|line| *line == heading).map_or_else(Vec::new, |at| frames(&below[at + 1..]))
    });
    let mut stacks = crash_stack(second);
    stacks.extend([
        stack(StackRole::Free, "Freed", first),
        stack(StackRole::Allocation, "Allocated", frames(below)),
    ]);
    Weight::MemoryError.of(Report { stacks, ..crash("zig", "double free") })
}

fn headline(line: &str) -> Option<Report> {
    if let Some(message) = after(line, "panic: ") {
        return Some(Report { message: scan::non_empty(message), ..crash("zig", "panic") });
    }
    if let Some(signal) = SIGNALS.into_iter().find(|signal| line.contains(signal)) {
        let address =
            after(line, " at address ").filter(|_| SIGNALS[..2].contains(&signal)).and_then(scan::hex);
        return Some(Report { address, ..crash("zig", signal) });
    }
    let name = after(line, "error: ").filter(|name| !name.contains(' '))?;
    Some(crash("zig", &format!("error.{name}")))
}

/// `file.zig:52:23: 0x1141c2e in function (module)`
fn frame(line: &str) -> Option<Frame> {
    let (place, rest) = line.split_once(": 0x")?;
    let call = rest.trim_start_matches(|c: char| c.is_ascii_hexdigit()).strip_prefix(" in ")?;
    let (name, _) = scan::trailing_group(call)?;
    // Each instance of a generic function has a number, which changes with every build.
    let function = scan::non_empty(before(name, "__anon_")).filter(|name| name != "???");
    let place = scan::source_place(place).unwrap_or_default();
    Some(Frame { function, runtime: place.file.as_deref().is_none_or(runtime::is_zig_runtime), ..place })
}
