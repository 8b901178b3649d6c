//! Python: tracebacks with their chains and groups, Atheris, and `faulthandler`.

use super::{CUT_OFF, Finding, Format, Lines, Weight, crash, crash_stack, with_causes};
use crate::report::read::scan::{self, after, before, find_line, starts_with_any};
use crate::report::read::{MAX_FRAMES, MAX_STACKS, push_frame, runtime};
use crate::report::{Assertion, Frame};

const TRACEBACK: &str = "Traceback (most recent call last):";
const CHAINS: [&str; 2] =
    ["The above exception was the direct cause", "During handling of the above exception"];

pub struct Python;

impl Format for Python {
    fn markers(&self) -> &'static [&'static str] {
        &[TRACEBACK, "Fatal Python error: ", "Windows fatal exception: ", "(most recent call first)"]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        fault(lines).or_else(|| exception(lines))
    }
}

#[derive(Default)]
struct Traceback<'a> {
    start: usize,
    end: usize,
    /// Outermost first, as printed.
    frames: Vec<Frame>,

    raised: Option<(&'a str, &'a str)>,
}

/// `faulthandler`'s dump.
fn fault(lines: &[&str]) -> Option<Finding> {
    let (start, text) = find_line(lines, |line| {
        let timeout = (line.starts_with("Timeout (") && line.ends_with(")!")).then_some("Timeout");
        after(line, "Fatal Python error: ").or_else(|| after(line, "Windows fatal exception: ")).or(timeout)
    })?;
    let below = &lines[start + 1..];
    let current = below.iter().position(|line| line.starts_with("Current thread "));
    let first =
        current.or_else(|| below.iter().rposition(|line| line.ends_with("(most recent call first):")));
    let mut frames = Vec::new();
    for line in below[first.map_or(0, |heading| heading + 1)..]
        .iter()
        .take_while(|line| !line.starts_with("Thread 0x"))
    {
        frame(line).into_iter().for_each(|frame| push_frame(&mut frames, frame));
    }
    let (kind, message) =
        text.split_once(": ").map_or((text, None), |(_, message)| ("Fatal Python error", Some(message)));
    let mut report = crash("python", kind);
    report.message = message.and_then(scan::non_empty);
    report.stacks = crash_stack(frames);
    Weight::Panic.of(report)
}

fn exception(lines: &Lines) -> Option<Finding> {
    let chain = last_chain(lines);
    let mut chain = chain.into_iter().rev();
    let last = chain.next()?;
    let (kind, message) = last.raised.unwrap_or(("Traceback", ""));
    let mut report = crash("python", kind);
    report.message = scan::non_empty(message);
    if last.raised.is_none() {
        report.notes.push(CUT_OFF.into());
    }
    if let Some(place) = last.frames.last().filter(|_| kind == "AssertionError")
        && let Some(text) = place.code.as_deref().and_then(|code| code.strip_prefix("assert "))
    {
        report.assertion =
            Some(Assertion { text: scan::kept(text), file: place.file.clone(), line: place.line });
    }
    let innermost_first = |frames: Vec<Frame>| frames.into_iter().rev().collect();
    let causes = chain
        .map(|cause| (cause.raised.map_or("an exception", |(kind, _)| kind), innermost_first(cause.frames)));
    report.stacks = with_causes(crash_stack(innermost_first(last.frames)), "Caused by", causes);
    if lines.iter().any(|line| line.contains("Uncaught Python exception")) {
        Weight::Panic.of(report)
    } else if kind.starts_with("subprocess.") || last.raised.is_none() {
        Weight::Trace.of(report)
    } else {
        Weight::Exception.of(report)
    }
}

/// The last unhandled exception, after those that led to it.
fn last_chain<'a>(lines: &Lines<'a>) -> Vec<Traceback<'a>> {
    let (mut unhandled, mut chain) = (Vec::new(), Vec::<Traceback>::new());
    let mut close = |chain: Vec<Traceback<'a>>| {
        if chain.first().zip(chain.last()).is_some_and(|(first, last)| !was_handled(lines, first, last)) {
            unhandled = chain;
        }
    };
    let (mut at, mut chained) = (0, false);
    while let Some(line) = lines.get(at) {
        // The members of an exception group are drawn inside its box.
        let member = line.starts_with('|') && !line.contains("Exception Group") && !chain.is_empty();
        if line.ends_with(TRACEBACK) {
            let traceback = traceback(lines, at);
            at = traceback.end;
            if member && !chained || chained && line.starts_with('|') && !line.contains("Exception Group") {
                if chain.len() <= MAX_STACKS {
                    chain.insert(
                        0,
                        Traceback { start: chain.first().map_or(0, |first| first.start), ..traceback },
                    );
                }
            } else {
                if !chained {
                    close(std::mem::take(&mut chain));
                } else if chain.len() > MAX_STACKS {
                    chain.remove(1);
                }
                chain.push(traceback);
            }
            chained = false;
        } else {
            chained |= starts_with_any(unboxed(line), &CHAINS);
            at += 1;
        }
    }
    close(chain);
    unhandled
}

fn was_handled(lines: &[&str], first: &Traceback, last: &Traceback) -> bool {
    // An unhandled exception has unwound to the top of its script.
    let reached_top = last.frames.first().is_some_and(|frame| {
        matches!(frame.function.as_deref(), Some("<module>" | "_run_module_as_main" | "_bootstrap_inner"))
    });
    let ignored = first.start > 0 && lines[first.start - 1].starts_with("Exception ignored ");
    let interrupted = last.raised.is_some_and(|(kind, _)| kind == "KeyboardInterrupt");
    let debugger_start = last.raised.is_some_and(|(_, message)| message.starts_with("No module named 'lldb"));
    let empty = last.frames.is_empty() && last.raised.is_none();
    ignored
        || interrupted
        || debugger_start
        || empty
        || !reached_top && scan::was_logged(lines, first.start, last.end)
}

fn unboxed(line: &str) -> &str {
    line.strip_prefix('|').map_or(line, str::trim_start)
}

fn traceback<'a>(lines: &Lines<'a>, start: usize) -> Traceback<'a> {
    let mut traceback = Traceback { start, end: lines.len(), ..Traceback::default() };
    let mut below_frame = false;
    for (at, line) in lines.iter().enumerate().skip(start + 1) {
        let line = unboxed(line);
        if line.ends_with(TRACEBACK) {
            traceback.end = at;
            break;
        }
        if let Some(frame) = frame(line) {
            if traceback.frames.len() > 2 * MAX_FRAMES {
                traceback.frames.drain(1..MAX_FRAMES);
            }
            traceback.frames.push(frame);
            below_frame = true;
        } else if let Some((count, _)) = after(line, "[Previous line repeated ").and_then(scan::number) {
            let repeated = traceback.frames.last().cloned();
            traceback.frames.extend(repeated.into_iter().cycle().take(count.min(2) as usize));
        } else if let Some(raised) = raised(line, below_frame && lines.indent(at) >= lines.indent(at - 1)) {
            (traceback.raised, traceback.end) = (Some(raised), at + 1);
            break;
        } else if std::mem::take(&mut below_frame)
            && let Some(frame) = traceback.frames.last_mut()
        {
            frame.code = scan::non_empty(line);
        }
    }
    // Atheris names the exception above the traceback.
    if let Some(banner) = lines[..start]
        .iter()
        .rev()
        .take(MAX_BANNER_LINES)
        .position(|line| line.contains("Uncaught Python exception"))
    {
        let named = lines[start - banner..start].first().and_then(|line| raised(line, false));
        traceback.raised = traceback.raised.or(named);
    }
    traceback
}

const MAX_BANNER_LINES: usize = 8;

/// `package.NameError: message`. Right below a frame, a line is more likely its source.
fn raised(line: &str, below_frame: bool) -> Option<(&str, &str)> {
    let (name, message) = line.split_once(": ").unwrap_or((line.trim_end_matches(':'), ""));
    let class = name.rsplit('.').next()?;
    let is_path = name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.' | '<' | '>'));
    let endings = ["Error", "Exception", "Warning", "Exit", "Interrupt", "Iteration", "Group", ".error"];
    let conventional = endings.iter().any(|ending| name.ends_with(ending));
    // A logger's `INFO: …` is no class.
    let camel_case =
        class.trim_start_matches('_').starts_with(char::is_uppercase) && class.contains(char::is_lowercase);
    let qualified = name.contains('.') && class.starts_with(char::is_alphabetic) && !message.is_empty();
    (is_path && (conventional || !below_frame && (camel_case || qualified))).then_some((name, message))
}

/// `File "a.py", line 3, in f`; `faulthandler` leaves out the second comma.
fn frame(line: &str) -> Option<Frame> {
    let (file, rest) = line.strip_prefix("File \"")?.split_once("\", line ")?;
    Some(Frame {
        function: after(rest, " in ").and_then(|name| scan::non_empty(before(name, " "))),
        file: scan::non_empty(file),
        line: scan::line_number(rest),
        runtime: runtime::is_python_runtime(file),
        ..Frame::default()
    })
}
