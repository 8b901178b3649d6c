//! `minidump_stackwalk`'s output, in its layouts for machines (`-m`) and for people.

use super::{Finding, Format, Lines, Weight, crash, native_crash_stack};
use crate::report::read::push_frame;
use crate::report::read::scan::{self, after, before, find_line};
use crate::report::read::symbol::function_name;
use crate::report::{Access, Frame};

pub struct Minidump;

impl Format for Minidump {
    fn markers(&self) -> &'static [&'static str] {
        &["Crash|", "Crash reason:"]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let (reason, address, frames) = for_machines(lines).or_else(|| for_people(lines))?;
        let kind = before(reason, "/").trim();
        if kind.is_empty() || kind.starts_with("DUMP_REQUESTED") {
            return None;
        }
        let mut report = crash("minidump", kind);
        // For the other signals it is the instruction's address or the sender's pid.
        if scan::contains_any(kind, &["SEGV", "BUS", "ACCESS"]) {
            report.address = scan::hex(address.trim());
        }
        let write = kind.ends_with("_WRITE");
        report.access = (write || kind.ends_with("_READ")).then_some(Access { write, size: None });
        report.stacks = native_crash_stack(frames);
        Weight::Stop.of(report)
    }
}

/// `Crash|reason|address|thread`, then `thread|number|module|function|file|line|offset`.
fn for_machines<'a>(lines: &[&'a str]) -> Option<(&'a str, &'a str, Vec<Frame>)> {
    let (start, text) = find_line(lines, |line| line.strip_prefix("Crash|"))?;
    let mut fields = text.split('|');
    let (reason, address, thread) = (fields.next()?, fields.next()?, fields.next()?);
    scan::number(thread)?;
    let mut frames = Vec::new();
    let dump = lines[start + 1..].iter().take_while(|line| !line.starts_with("Crash|"));
    let of_thread = dump.filter_map(|line| line.strip_prefix(thread)?.strip_prefix('|'));
    of_thread.filter_map(machine_frame).for_each(|frame| push_frame(&mut frames, frame));
    Some((reason, address, frames))
}

fn machine_frame(text: &str) -> Option<Frame> {
    // `operator|` holds the separator.
    let (module, rest) = after(text, "|")?.split_once('|')?;
    let mut fields = rest.rsplitn(4, '|');
    let (offset, line, file, function) = (fields.next()?, fields.next()?, fields.next()?, fields.next()?);
    // Mozilla's symbols name a file as `hg:repository:path:revision`.
    let in_repository = scan::starts_with_any(file, &["hg:", "git:"]);
    let function = function_name(function);
    Some(Frame {
        file: scan::non_empty(if in_repository { file.split(':').nth(2)? } else { file }),
        line: scan::line_number(line),
        module: scan::non_empty(module),
        offset: scan::hex(offset).filter(|_| function.is_none() && !module.is_empty()),
        function,
        ..Frame::default()
    })
}

fn for_people<'a>(lines: &[&'a str]) -> Option<(&'a str, &'a str, Vec<Frame>)> {
    let (_, reason) = find_line(lines, |line| line.strip_prefix("Crash reason:"))?;
    let (_, address) = find_line(lines, |line| line.strip_prefix("Crash address:"))?;
    let below =
        lines.iter().skip_while(|line| !(line.starts_with("Thread ") && line.contains("(crashed)"))).skip(1);
    let mut frames = Vec::new();
    for line in below.take_while(|line| !scan::starts_with_any(line, &["Thread ", "Loaded modules"])) {
        if let Some(text) = scan::number(line).and_then(|(_, rest)| rest.strip_prefix("  ")) {
            push_frame(&mut frames, readable_frame(text));
        }
    }
    Some((reason, address, frames))
}

/// `module!function [file.c : 3 + 0x4]`, `module + 0x12` or a bare address.
fn readable_frame(text: &str) -> Frame {
    let Some((module, call)) = text.split_once('!') else {
        let (module, offset) = text.split_once(" + ").unwrap_or(("", ""));
        return Frame { module: scan::non_empty(module), offset: scan::hex(offset), ..Frame::default() };
    };
    let located =
        call.rsplit_once(" [").and_then(|(function, place)| Some((function, place.split_once(" : ")?)));
    let (function, (file, line)) = located.unwrap_or((before(call, " + 0x"), ("", "")));
    Frame {
        function: function_name(function),
        file: scan::non_empty(file),
        line: scan::line_number(line),
        module: scan::non_empty(module),
        ..Frame::default()
    }
}
