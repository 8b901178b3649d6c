//! LLDB, on Linux, macOS or Windows.

use super::session::fatal_stop;
use super::{Finding, Format, Lines, Weight, crash, native_crash_stack, signal};
use crate::report::read::push_frame;
use crate::report::read::scan::{self, after, before, first_word};
use crate::report::read::symbol::function_name;
use crate::report::{Frame, Report};

const REASON: &str = "stop reason = ";

pub struct Lldb;

impl Format for Lldb {
    fn markers(&self) -> &'static [&'static str] {
        &[REASON]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let threads = lines.chunk_by(|_, line| !starts_thread(line) && fault(line).is_none());
        Weight::Stop.of(fatal_stop(threads.filter_map(stop).collect())?)
    }
}

fn stop(thread: &[&str]) -> Option<Report> {
    let kind = fault(thread[0])?;
    let mut report = crash("lldb", kind);
    if matches!(kind, "SIGSEGV" | "SIGBUS" | "EXC_BAD_ACCESS") {
        let address = ["address: ", "address="].iter().find_map(|label| after(thread[0], label));
        report.address = address.and_then(scan::hex);
    }
    report.stacks = native_crash_stack(backtrace(thread));
    Some(report)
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

fn starts_thread(line: &str) -> bool {
    line.trim_start_matches("* ").starts_with("thread #")
}

fn backtrace(thread: &[&str]) -> Vec<Frame> {
    let (mut frames, mut last) = (Vec::new(), None);
    for line in thread {
        if let Some((number, text)) =
            line.trim_start_matches("* ").strip_prefix("frame #").and_then(scan::number)
            && last < Some(number)
        {
            push_frame(&mut frames, frame(text));
            last = Some(number);
        }
    }
    frames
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
