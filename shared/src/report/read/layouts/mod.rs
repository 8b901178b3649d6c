//! The ways in which native stacks are printed. Many formats are one of these below a headline of their own.

pub mod listed;
pub mod numbered;
pub mod rows;

use super::push_frame;
use super::scan::{self, contains_any};
use crate::report::Frame;

/// Between a headline and its stack: the rest of a message, registers, a list of modules.
const MAX_LINES_ABOVE: usize = 40;
/// In a row, inside a stack: a wrapped frame, or another thread's output.
const MAX_FOREIGN_LINES: usize = 3;

pub type Layout = fn(&str) -> Option<Frame>;

/// What crash handlers and logging libraries print.
const LAYOUTS: [Layout; 8] = [
    rows::android,
    numbered::line,
    rows::mozilla,
    rows::glog,
    rows::glibc,
    rows::windows,
    rows::darwin,
    rows::node,
];

/// The first stack in `lines`, whatever its layout, unless another tool's report begins above it.
pub fn stack_below(lines: &[&str]) -> Vec<Frame> {
    let is_other_report =
        |line: &str| contains_any(line, &["Sanitizer:", "libFuzzer: ", " signal SIG", "stop reason = "]);
    let above = lines.iter().take(MAX_LINES_ABOVE).take_while(|line| !is_other_report(line));
    let first = above.enumerate().find_map(|(at, line)| {
        LAYOUTS.iter().find(|layout| layout(line).is_some()).map(|layout| (at, layout))
    });
    first.map_or_else(Vec::new, |(at, layout)| stack(&lines[at..], *layout))
}

/// The frames at the start of `lines`, less those of which only the address is known.
pub fn stack(lines: &[&str], layout: Layout) -> Vec<Frame> {
    let mut frames = Vec::new();
    let mut foreign = 0;
    for line in lines {
        if let Some(frame) = layout(line) {
            if foreign > 0 && !frames.is_empty() && scan::starts_with_any(line, &["#0 ", "#00 "]) {
                break;
            } else if frame != Frame::default() {
                push_frame(&mut frames, frame);
            }
            foreign = 0;
        } else if foreign == MAX_FOREIGN_LINES || line.is_empty() || line.ends_with(':') {
            break;
        } else {
            // folly puts the place on a line of its own.
            if let Some(frame) = frames.last_mut().filter(|frame| foreign == 0 && frame.file.is_none())
                && let Some(place) = scan::source_place(line).filter(|_| !line.contains(' '))
            {
                (frame.file, frame.line) = (place.file, place.line);
            }
            foreign += 1;
        }
    }
    frames
}
