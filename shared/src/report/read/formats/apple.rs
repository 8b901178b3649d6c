//! The crash reports of macOS and iOS, as text.

use super::{Finding, Format, Lines, Weight, crash, native_crash_stack};
use crate::report::Frame;
use crate::report::read::push_frame;
use crate::report::read::scan::{self, after, find_line, first_word};
use crate::report::read::symbol::function_name;

pub struct Apple;

impl Format for Apple {
    fn markers(&self) -> &'static [&'static str] {
        &["Exception Type:"]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let exception =
            |line| after(line, "Exception Type:").filter(|text| text.trim_start().starts_with("EXC_"));
        let (start, text) = find_line(lines, exception)?;
        let signal = scan::trailing_group(text).map(|(_, signal)| signal);
        let mut report = crash("apple", kind(first_word(text), signal));
        let details = lines[start..].iter().take(4);
        report.address =
            details.filter(|line| line.contains("KERN_")).find_map(|line| scan::hex(after(line, " at ")?));
        let is_heading = |line: &str| line.starts_with("Thread ") && line.contains(" Crashed:");
        let rows = lines[start..].iter().skip_while(|line| !is_heading(line)).skip(1);
        let mut frames = Vec::new();
        rows.map_while(|line| frame(line)).for_each(|frame| push_frame(&mut frames, frame));
        report.stacks = native_crash_stack(frames);
        Weight::Stop.of(report)
    }
}

/// `EXC_CRASH` only says that a signal came.
pub fn kind<'a>(exception: &'a str, signal: Option<&'a str>) -> &'a str {
    signal.filter(|_| exception == "EXC_CRASH").unwrap_or(exception)
}

/// `3  module  0x1004b04c4 function + 180 (file.c:50)`. Without symbols, the function is the module's address.
fn frame(line: &str) -> Option<Frame> {
    let (module, rest) = scan::number(line)?.1.split_once("0x")?;
    let call = after(rest, " ").unwrap_or("").trim_end_matches(" [inlined]");
    let (symbol, rest) = call.rsplit_once(" + ").unwrap_or((call, ""));
    let module = scan::non_empty(module).filter(|module| module != "???");
    let place = scan::frame_at(scan::trailing_group(rest).map_or("", |(_, place)| place));
    if symbol.starts_with('0') {
        let offset = scan::number(rest).map(|(offset, _)| offset).filter(|_| module.is_some());
        return Some(Frame { module, offset, ..place });
    }
    Some(Frame { function: function_name(symbol), module, ..place })
}
