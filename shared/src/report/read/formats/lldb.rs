//! LLDB, on Linux, macOS or Windows.

use super::gdb::keep_longer;
use super::{Finding, Format, Lines, Weight, crash, native_crash_stack, signal};
use crate::report::Frame;
use crate::report::read::push_frame;
use crate::report::read::scan::{self, after, before, find_line, first_word};
use crate::report::read::symbol::function_name;

const REASON: &str = "stop reason = ";

pub struct Lldb;

impl Format for Lldb {
    fn markers(&self) -> &'static [&'static str] {
        &[REASON]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let (start, kind) = find_line(lines, fault)?;
        let mut report = crash("lldb", kind);
        if matches!(kind, "SIGSEGV" | "SIGBUS" | "EXC_BAD_ACCESS") {
            let address = ["address: ", "address="].iter().find_map(|label| after(lines[start], label));
            report.address = address.and_then(scan::hex);
        }
        report.stacks = native_crash_stack(backtrace(&lines[start..]));
        Weight::Stop.of(report)
    }
}

/// Breakpoints and steps are stop reasons too.
fn fault(line: &str) -> Option<&str> {
    let reason = after(line, REASON)?;
    match first_word(reason.trim_start_matches("signal ")).trim_end_matches(':') {
        "hit" if reason.starts_with("hit program assert") => Some("SIGABRT"),
        "Exception" => Some(before(reason, " encountered")),
        exception if exception.starts_with("EXC_") => Some(exception),
        name => signal::fatal(name),
    }
}

/// The longest under a thread that has a fault: the stop itself prints one frame.
fn backtrace(lines: &[&str]) -> Vec<Frame> {
    let (mut longest, mut frames) = (Vec::new(), Vec::new());
    let (mut wanted, mut last) = (true, None);
    for line in lines {
        let line = line.trim_start_matches("* ");
        if line.starts_with("thread #") {
            keep_longer(&mut longest, std::mem::take(&mut frames));
            (wanted, last) = (fault(line).is_some(), None);
        } else if let Some((number, text)) = line.strip_prefix("frame #").and_then(scan::number)
            && wanted
            && last < Some(number)
        {
            push_frame(&mut frames, frame(text));
            last = Some(number);
        }
    }
    keep_longer(&mut longest, frames);
    longest
}

/// ``: 0x4005d4 module`caller [inlined] function(argument=1) + 12 at file.c:3:9 [opt]``
fn frame(text: &str) -> Frame {
    let text = text.trim_start_matches([':', ' ']);
    let mut text = if text.starts_with("0x") { after(text, " ").unwrap_or("") } else { text };
    while let Some(rest) =
        [" [opt]", " [artificial]", " [inlined]"].iter().find_map(|tag| text.strip_suffix(tag))
    {
        text = rest;
    }
    let (module, call) = text.split_once('`').unwrap_or((text, ""));
    let (call, place) =
        call.rsplit_once(" at ").filter(|(_, place)| !place.ends_with(')')).unwrap_or((call, ""));
    let call = after(call, " [inlined] ").unwrap_or(call);
    Frame {
        function: function_name(before(call, " + ")),
        module: scan::non_empty(module),
        ..scan::frame_at(place)
    }
}
