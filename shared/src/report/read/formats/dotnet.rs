//! .NET and Mono: unhandled exceptions with their inner ones, and the runtime's fatal errors.

use super::{Finding, Format, Lines, Weight, crash, crash_stack, with_causes};
use crate::report::Frame;
use crate::report::read::scan::{self, after, before, find_line, starts_with_any};
use crate::report::read::{MAX_STACKS, push_frame, runtime};

const UNHANDLED: [&str; 4] =
    ["Unhandled exception.", "Unhandled Exception:", "UNHANDLED EXCEPTION:", "Fatal error."];
const TERMINATED: &str = "Process terminated.";
const OVERFLOW: &str = "Stack overflow.";
const SHARPFUZZ: &str = "at SharpFuzz.";
const INNER: &str = "---> ";
const MAX_MESSAGE_LINES: usize = 40;
/// In a row, between two frames.
const MAX_FOREIGN_LINES: usize = 4;

pub struct DotNet;

impl Format for DotNet {
    fn markers(&self) -> &'static [&'static str] {
        &["Unhandled ", UNHANDLED[2], UNHANDLED[3], TERMINATED, OVERFLOW, ".cs:line ", SHARPFUZZ]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        unhandled(lines).or_else(|| fail_fast(lines)).or_else(|| printed(lines))
    }
}

fn unhandled(lines: &[&str]) -> Option<Finding> {
    let (start, text) = (0..lines.len()).find_map(|at| {
        let rest = UNHANDLED.iter().find_map(|banner| after(lines[at], banner))?.trim_start();
        let (at, text) = if rest.is_empty() { (at + 1, *lines.get(at + 1)?) } else { (at, rest) };
        // Only the first banner is .NET's alone, so that anything may follow it.
        (lines[at].contains(UNHANDLED[0]) || exception(text).is_some()).then_some((at, text))
    })?;
    let below = &lines[start + 1..];
    let (stacks, _) = stacks(below);
    // Other runtimes use these banners too.
    (!stacks.is_empty() || text.starts_with("System.")).then(|| chain(text, below, stacks, Weight::Panic))?
}

/// A harness such as SharpFuzz's prints the exception as a handler would, and then dies.
fn printed(lines: &[&str]) -> Option<Finding> {
    let last_frame = lines
        .iter()
        .rposition(|line| scan::contains_any(line, &[":line ", SHARPFUZZ]) && frame(line).is_some())?;
    let start = lines[..last_frame].iter().rposition(|line| exception(line).is_some())?;
    let below = &lines[start + 1..];
    let (stacks, end) = stacks(below);
    let weight = if below[end..].iter().take(2).any(|line| line.contains("ERROR: libFuzzer")) {
        Weight::Panic
    } else {
        (scan::ends_log(below, end) && !scan::follows_record(lines, start)).then_some(Weight::Trace)?
    };
    chain(lines[start], below, stacks, weight)
}

/// The class and message of each exception that the lines above the frames name, outermost first.
fn thrown<'a>(outermost: &'a str, below: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let heading = below.iter().take(MAX_MESSAGE_LINES).take_while(|line| frame(line).is_none());
    let mut texts = Vec::new();
    for (nth, line) in [&outermost].into_iter().chain(heading).enumerate() {
        let mut parts = line.trim_start_matches(INNER).split(INNER);
        texts.extend(parts.next().filter(|_| nth == 0 || line.starts_with(INNER)));
        // An arrow within a line may be the message's own.
        texts.extend(parts.filter(|text| exception(text).is_some()));
    }
    // A class with its own `ToString` need not give its name.
    texts.into_iter().map(|text| any_class(text).unwrap_or(("System.Exception", text))).collect()
}

/// The innermost exception leads: wrappers look alike for many bugs.
fn chain(outermost: &str, below: &[&str], stacks: Vec<Vec<Frame>>, weight: Weight) -> Option<Finding> {
    let mut thrown = thrown(outermost, below);
    let (class, message) = thrown.pop()?;
    let mut report = crash("dotnet", class);
    report.message = scan::non_empty(message);
    let mut stacks = stacks.into_iter();
    let root = crash_stack(stacks.next().unwrap_or_default());
    report.stacks =
        with_causes(root, "Rethrown as", thrown.iter().rev().map(|(class, _)| *class).zip(stacks));
    weight.of(report)
}

/// `Debug.Assert`, `Environment.FailFast` and a full stack end the process without an exception.
fn fail_fast(lines: &[&str]) -> Option<Finding> {
    let (start, rest) =
        find_line(lines, |line| line.strip_prefix(TERMINATED).or_else(|| line.strip_prefix(OVERFLOW)))?;
    let below = &lines[start + 1..];
    let frames = stacks(below).0.into_iter().next()?;
    let mut report = crash("dotnet", "System.StackOverflowException");
    if lines[start].starts_with(TERMINATED) {
        let said = below.iter().copied().take_while(|line| frame(line).is_none()).take(2);
        let message = [rest].into_iter().chain(said).collect::<Vec<_>>().join(" ");
        report = crash("dotnet", "Fatal error");
        report.message = scan::non_empty(&message);
    }
    report.stacks = crash_stack(frames);
    Weight::Panic.of(report)
}

fn exception(text: &str) -> Option<(&str, &str)> {
    any_class(text).filter(|(class, _)| scan::contains_any(class, &["Exception", "Error"]))
}

/// `Namespace.Name (0x80004005): message`
fn any_class(text: &str) -> Option<(&str, &str)> {
    let (class, message) = text.split_once(": ").unwrap_or((text.trim_end(), ""));
    let class = before(before(class, " ("), "`");
    // The compiler puts a hash before the name of a `file` class.
    let class = after(class, "__").filter(|_| class.contains('<')).unwrap_or(class);
    let is_path = class.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '_' | '+'));
    (is_path && class.starts_with(char::is_alphabetic)).then_some((class, message))
}

/// One for each exception, the innermost's first, and the index of the line after them.
fn stacks(lines: &[&str]) -> (Vec<Vec<Frame>>, usize) {
    let (mut stacks, mut frames, mut end) = (Vec::new(), Vec::new(), 0);
    for (at, line) in lines.iter().enumerate() {
        if let Some(frame) = frame(line) {
            push_frame(&mut frames, frame);
        } else if line.starts_with("--- End of inner exception") && stacks.len() < MAX_STACKS {
            stacks.push(std::mem::take(&mut frames));
        } else if end == 0 && at < MAX_MESSAGE_LINES {
            continue;
        } else if at - end >= MAX_FOREIGN_LINES || line.is_empty() || line.starts_with(INNER) {
            break;
        } else {
            continue;
        }
        end = at + 1;
    }
    stacks.push(frames);
    // An inner exception that was never thrown has no frames.
    stacks.retain(|frames| !frames.is_empty());
    (stacks, end)
}

/// `at Type.Method(Int32 day) in File.cs:line 3`; Mono has `at Type.Method (int) [0x0001a] in File.cs:3`.
fn frame(line: &str) -> Option<Frame> {
    let call = line.strip_prefix("at ")?;
    let is_wrapper = call.starts_with("(wrapper ");
    let (method, rest) = if is_wrapper { after(call, ") ")? } else { call }.split_once('(')?;
    let (_, rest) = rest.split_once(')')?;
    let method = method.trim_end();
    if !method.contains('.') || starts_with_any(after(call, "(")?, &["/", "node:", "file:"]) {
        return None;
    }
    let place = after(rest, " in ").filter(|place| !place.starts_with('<')).unwrap_or("");
    let place = scan::frame_at(&place.replacen(":line ", ":", 1));
    let runtime = is_wrapper || runtime::is_dotnet_runtime(method);
    let generic = method.rfind('[').filter(|_| method.ends_with(']'));
    Some(Frame { function: scan::non_empty(&method[..generic.unwrap_or(method.len())]), runtime, ..place })
}
