//! GDB, on a live process or a core file.

use super::session::fatal_stop;
use super::{Finding, Format, Lines, Weight, crash, native_crash_stack, signal};
use crate::report::read::layouts::rows::offset_in_program;
use crate::report::read::push_frame;
use crate::report::read::runtime::SIGNAL_FRAME;
use crate::report::read::scan::{self, after, before};
use crate::report::read::symbol::function_name;
use crate::report::{Frame, Report};

const CAUGHT: &str = " (signal SIG";
/// GDB names no module for the program's own code.
const PROGRAM: &str = "program";

pub struct Gdb;

impl Format for Gdb {
    fn markers(&self) -> &'static [&'static str] {
        &[" received signal SIG", "Program terminated with signal ", CAUGHT, "#0  "]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let stops =
            lines.chunk_by(|_, line| !line.contains(" received signal ") && stop_signal(line).is_none());
        fatal_stop(stops.filter_map(stop).collect())
            .map_or_else(|| backtrace_alone(lines), |it| Weight::Stop.of(it))
    }
}

/// From the line that names a signal, up to the next such line.
fn stop(lines: &[&str]) -> Option<Report> {
    let (heading, below) = lines.split_first()?;
    let signal = stop_signal(heading)?;
    let current = || below.iter().find_map(|line| after(line, "[Current thread is "));
    let thread = after(heading, "Thread ").or_else(current).and_then(scan::number);
    let mut frames = backtrace(below, thread.map_or(1, |(number, _)| number));
    // `up` prints a caller alone.
    if !below.iter().any(|line| matches!(numbered(line), Some((0, _)))) || frames.is_empty() {
        let mut unnumbered = below.iter().copied().take(4).filter(|line| numbered(line).is_none());
        let stopped_at = unnumbered.find(|line| arguments_start(line).is_some());
        frames.splice(
            ..0,
            after(heading, "), ").filter(|_| heading.contains(CAUGHT)).or(stopped_at).map(frame),
        );
    }
    let mut report = crash("gdb", signal);
    if signal::has_address(signal) {
        report.address = below.iter().find_map(|line| scan::hex(after(line, "si_addr = ")?));
    }
    report.stacks = native_crash_stack(frames);
    Some(report)
}

fn stop_signal(line: &str) -> Option<&str> {
    if line.contains("Catchpoint ")
        && let Some((name, _)) = after(line, " (signal ").and_then(|it| it.split_once("), "))
    {
        return signal::fatal(name);
    }
    let received =
        || after(line, " received signal ").filter(|_| scan::contains_any(line, &["Program ", "Thread "]));
    let (name, _) = after(line, "Program terminated with signal ").or_else(received)?.split_once(',')?;
    signal::fatal(name)
}

/// A pasted backtrace without the line that names the signal.
fn backtrace_alone(lines: &[&str]) -> Option<Finding> {
    let stopped_on_purpose = |line: &&str| {
        line.contains(" received signal ") || after(line, "reakpoint ").and_then(scan::number).is_some()
    };
    let is_first_frame = |line: &&str| line.starts_with("#0  ") && arguments_start(line).is_some();
    if !lines.iter().any(is_first_frame) || lines.iter().any(stopped_on_purpose) {
        return None;
    }
    Weight::Stop.of(signal::stopped("gdb", None, native_crash_stack(backtrace(lines, 1))))
}

/// The longest backtrace of `thread`: loading a core prints its first frame alone.
fn backtrace(lines: &[&str], thread: u64) -> Vec<Frame> {
    let (mut longest, mut frames) = (Vec::new(), Vec::new());
    let (mut heading, mut wanted, mut last) = (None, true, None);
    let mut selected = thread;
    for line in lines {
        if let Some((number, text)) = numbered(line) {
            if number == 0 {
                keep_longer(&mut longest, std::mem::take(&mut frames));
                (wanted, last) = (heading.take().unwrap_or(selected) == thread, None);
            }
            // `frame 3` and `up` print a frame again.
            if wanted && last < Some(number) {
                push_frame(&mut frames, frame(text));
                last = Some(number);
            }
        } else if let Some((number, _)) = after(line, "[Switching to thread ").and_then(scan::number) {
            selected = number;
        } else if let Some((number, rest)) = line.strip_prefix("Thread ").and_then(scan::number) {
            heading = rest.ends_with(':').then_some(number);
        } else if let Some(frame) =
            frames.last_mut().filter(|frame| frame.file.is_none() && frame.module.is_none())
        {
            // GDB wraps a frame at the terminal's width.
            read_place(frame, line);
        }
    }
    keep_longer(&mut longest, frames);
    longest
}

fn keep_longer(longest: &mut Vec<Frame>, frames: Vec<Frame>) {
    if frames.len() > longest.len() {
        *longest = frames;
    }
}

fn numbered(line: &str) -> Option<(u64, &str)> {
    let (number, rest) = scan::number(line.trim_start_matches("(gdb) ").strip_prefix('#')?)?;
    Some((number, rest.strip_prefix(' ')?.trim_start()))
}

/// `0x4005d4 in function (argument=1) at file.c:3`, or `from module`.
fn frame(text: &str) -> Frame {
    if text.starts_with(SIGNAL_FRAME) {
        return Frame { function: Some(SIGNAL_FRAME.into()), ..Frame::default() };
    }
    let address = text.strip_prefix("0x").and_then(scan::hex);
    let text = if text.starts_with("0x") { after(text, " in ").unwrap_or("") } else { text };
    let (function, rest) = text.split_at(arguments_start(text).unwrap_or(text.len()));
    let mut frame = Frame { function: function_name(function), ..Frame::default() };
    read_place(&mut frame, rest);
    if frame.is_unknown_code()
        && let Some(offset) = address.and_then(offset_in_program)
    {
        (frame.module, frame.offset) = (Some(PROGRAM.into()), Some(offset));
    }
    frame
}

/// Names hold parentheses too, but no `name=`.
fn arguments_start(text: &str) -> Option<usize> {
    text.match_indices(" (").map(|(at, _)| at).find(|at| {
        let inside = &text[at + 2..];
        let past_name = inside.trim_start_matches(|c: char| c.is_alphanumeric() || matches!(c, '_' | '#'));
        matches!(inside, "" | ")")
            || scan::starts_with_any(inside, &[") at ", ") from ", "...)"])
            || past_name.starts_with(['=', '@'])
    })
}

fn read_place(frame: &mut Frame, text: &str) {
    let following = |word: &str, separator: &str| {
        text.rsplit_once(separator).map(|(_, rest)| rest).or_else(|| text.strip_prefix(word))
    };
    if let Some(place) = following("at ", ") at ").map(scan::frame_at).filter(|place| place.line.is_some()) {
        (frame.file, frame.line) = (place.file, place.line);
    } else if let Some(module) = following("from ", ") from ").or_else(|| following("at ", ") at ")) {
        frame.module = scan::non_empty(before(module, "\""));
    }
}
