//! Rust's layout, which Miri and Wasmtime share: `3: function`, and perhaps `at file:line` below it.

use crate::report::Frame;
use crate::report::read::push_frame;
use crate::report::read::scan::{self, after, before};
use crate::report::read::symbol::function_name;

pub fn frames<'a>(lines: impl Iterator<Item = &'a &'a str>) -> Vec<Frame> {
    frames_by(lines, entry, symbol)
}

/// `entry` knows a frame's first line, and `call` reads what follows its address.
pub fn frames_by<'a>(
    lines: impl Iterator<Item = &'a &'a str>,
    entry: fn(&str) -> Option<&str>,
    call: fn(&str) -> Frame,
) -> Vec<Frame> {
    let mut frames = Vec::new();
    let mut awaits_place = false;
    for line in lines {
        if let Some(text) = entry(line) {
            let text = if text.starts_with("0x") { after(text, " - ").unwrap_or("") } else { text };
            let count = frames.len();
            push_frame(&mut frames, call(text));
            awaits_place = frames.len() > count;
        } else if let Some(place) = line.strip_prefix("at ")
            && let Some(frame) = frames.last_mut().filter(|_| awaits_place)
        {
            // Miri adds where the expression ends.
            let place = scan::frame_at(before(place, ": "));
            (frame.file, frame.line, frame.column) = (place.file, place.line, place.column);
            awaits_place = false;
        }
    }
    frames.retain(|frame| frame.function.is_some() || frame.file.is_some());
    frames
}

/// What follows a frame's number.
pub fn entry(line: &str) -> Option<&str> {
    Some(scan::number(line)?.1.strip_prefix(": ")?.trim_start())
}

pub fn symbol(text: &str) -> Frame {
    Frame { function: function_name(text), ..Frame::default() }
}
