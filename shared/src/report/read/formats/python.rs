//! Python: tracebacks with their chains and groups, Atheris, and `faulthandler`.

use super::{CUT_OFF, Finding, Format, Lines, Weight, crash, crash_stack, with_causes};
use crate::report::read::scan::{self, after, before, contains_any, find_line, starts_with_any};
use crate::report::read::{MAX_FRAMES, MAX_STACKS, push_frame, runtime};
use crate::report::{Assertion, Frame, Report};

const TRACEBACK: &str = "Traceback (most recent call last):";
const FATAL: &str = "Fatal Python error: ";
const WAITING: [&str; 2] = ["threading.py\"", "futures/thread.py\""];
const ATHERIS: &str = "Uncaught Python exception";
const MAX_BANNER_LINES: usize = 40;
pub const CHAINS: [&str; 2] =
    ["The above exception was the direct cause", "During handling of the above exception"];

pub struct Python;

impl Format for Python {
    fn markers(&self) -> &'static [&'static str] {
        &[TRACEBACK, FATAL, "Windows fatal exception: ", "(most recent call first)"]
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
    /// It is the first member of the group that was raised last, and stands for it.
    leads: bool,
    raised: Option<(&'a str, &'a str)>,
}

/// `faulthandler`'s dump.
fn fault(lines: &[&str]) -> Option<Finding> {
    let (start, text) = find_line(lines, |line| {
        let timeout = (line.starts_with("Timeout (") && line.ends_with(")!")).then_some("Timeout");
        after(line, FATAL).or_else(|| after(line, "Windows fatal exception: ")).or(timeout)
    })?;
    let below = &lines[start + 1..];
    let dump = below.iter().position(is_thread_heading).unwrap_or(below.len());
    let length = below[dump..].iter().take_while(|line| !contains_any(line, &[TRACEBACK, FATAL])).count();
    let below = &below[..dump + length];
    let mut frames = Vec::new();
    faulting_thread(below).iter().filter_map(|line| frame(line)).for_each(|it| push_frame(&mut frames, it));
    let (kind, message) =
        text.split_once(": ").map_or((text, None), |(_, message)| ("Fatal Python error", Some(message)));
    let mut report = crash("python", kind);
    report.message = message.and_then(scan::non_empty);
    report.stacks = crash_stack(frames);
    Weight::Panic.of(report)
}

fn is_thread_heading(line: &&str) -> bool {
    line.ends_with("(most recent call first):")
}

/// Without a current one it is the main thread, which comes last, unless that only waits for another.
fn faulting_thread<'s, 'a>(dump: &'s [&'a str]) -> &'s [&'a str] {
    let threads = dump.chunk_by(|_, line| !is_thread_heading(line));
    let threads = Vec::from_iter(threads.filter(|thread| is_thread_heading(&thread[0])));
    let is_busy = |thread: &&&[&str]| {
        thread.iter().find(|line| line.starts_with("File ")).is_none_or(|top| !contains_any(top, &WAITING))
    };
    let current = threads.iter().find(|thread| thread[0].starts_with("Current thread "));
    let busy = || threads.last().into_iter().chain(&threads).find(is_busy);
    current.or_else(busy).or(threads.last()).map_or(dump, |thread| thread)
}

fn exception<'a>(lines: &Lines<'a>) -> Option<Finding> {
    let mut chain = last_chain(lines);
    // A pool of processes raises a worker's exception again, and quotes its real stack above.
    let is_quoted =
        |pair: &[Traceback]| lines.get(pair[0].end..pair[1].start).is_some_and(|it| it.contains(&"\"\"\""));
    let quoted = chain.windows(2).rev().take_while(|pair| is_quoted(pair)).count();
    if let Some(remote) = chain.iter_mut().rev().nth(quoted).filter(|_| quoted > 0) {
        remote.leads = true;
    }
    // A group is raised at one place for all that fails within, as by `asyncio.TaskGroup`.
    let leader = chain.iter().position(|member| member.leads && member.raised.is_some());
    let group = leader.and_then(|leader| {
        let (member, group) = (chain.remove(leader), chain.pop());
        chain.push(member);
        group
    });
    let mut chain = chain.into_iter().rev();
    let last = chain.next()?;
    let (kind, message) = last.raised.unwrap_or(("Traceback", ""));
    let mut report = raised_in(kind, message, last.frames);
    if last.raised.is_none() {
        report.notes.push(CUT_OFF.into());
    }
    let innermost_first = |frames: Vec<Frame>| frames.into_iter().rev().collect();
    let named = |other: Traceback<'a>| {
        (other.raised.map_or("an exception", |(kind, _)| kind), innermost_first(other.frames))
    };
    let relation = if group.is_some() { "Together with" } else { "Caused by" };
    let stacks = with_causes(std::mem::take(&mut report.stacks), "Raised in", group.map(named).into_iter());
    report.stacks = with_causes(stacks, relation, chain.map(named));
    if lines.iter().any(|line| line.contains(ATHERIS)) {
        Weight::Panic.of(report)
    } else if kind.starts_with("subprocess.") || last.raised.is_none() {
        Weight::Trace.of(report)
    } else {
        Weight::Exception.of(report)
    }
}

/// `frames` are outermost first, as printed.
pub fn raised_in(kind: &str, message: &str, mut frames: Vec<Frame>) -> Report {
    frames.reverse();
    let assertion = frames.first().filter(|_| kind == "AssertionError").and_then(|place| {
        let text = scan::kept(place.code.as_deref()?.strip_prefix("assert ")?);
        Some(Assertion { text, file: place.file.clone(), line: place.line })
    });
    Report {
        message: scan::non_empty(message),
        assertion,
        stacks: crash_stack(frames),
        ..crash("python", kind)
    }
}

/// pytest's `___ test_name ___`. Between frames it draws `_ _ _`.
pub fn is_test_heading(line: &str) -> bool {
    line.starts_with('_')
        && line.ends_with('_')
        && !line.starts_with("_ _ ")
        && line.trim_start_matches('_').starts_with(' ')
}

/// Where a line is in pytest's account.
#[derive(Default)]
struct Section {
    is_harmless: bool,
    is_captured: bool,
    tests: usize,
}

impl Section {
    fn enter(&mut self, line: &str) {
        if line.starts_with("===") {
            let is_harmless = contains_any(line, &["= XFAILURES =", "= warnings summary"]);
            *self = Self { is_harmless, ..Self::default() };
        } else if is_test_heading(line) {
            (self.is_captured, self.tests) = (false, self.tests + 1);
        } else if line.starts_with("---") && line.contains("- Captured ") {
            self.is_captured = true;
        }
    }

    fn may_hold_first_failure(&self) -> bool {
        !self.is_harmless && !self.is_captured && self.tests <= 1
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
    let (mut at, mut chained, mut section) = (0, false, Section::default());
    while let Some(line) = lines.get(at) {
        section.enter(line);
        // The members of an exception group are drawn inside its box.
        let member = line.starts_with('|') && !chain.is_empty();
        if line.ends_with(TRACEBACK) && section.may_hold_first_failure() {
            let traceback = traceback(lines, at);
            at = traceback.end;
            if member {
                if chain.len() <= MAX_STACKS {
                    let is_group = chain[0].raised.is_some_and(|(kind, _)| kind.ends_with("Group"));
                    let takes_over = (chained || is_group) && std::mem::take(&mut chain[0].leads);
                    let leads = takes_over || !chain.iter().any(|other| other.leads);
                    chain.insert(0, Traceback { start: chain[0].start, leads, ..traceback });
                }
            } else {
                if !chained {
                    close(std::mem::take(&mut chain));
                } else if chain.len() > MAX_STACKS {
                    chain.remove(1);
                }
                chain.iter_mut().for_each(|earlier| earlier.leads = false);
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
    let above = first.start.checked_sub(1).map_or("", |above| lines[above]);
    let (kind, message) = last.raised.unwrap_or_default();
    let no_crash = above.starts_with("Exception ignored ")
        || kind == "KeyboardInterrupt"
        || message.starts_with("No module named 'lldb")
        || last.frames.is_empty() && last.raised.is_none();
    let logged = scan::follows_record(lines, first.start);
    // An unhandled exception has unwound to the top of its script, thread or process.
    let outermost = last.frames.first().and_then(|frame| frame.function.as_deref());
    if matches!(outermost, Some("<module>" | "_run_module_as_main" | "_bootstrap_inner" | "_bootstrap")) {
        return no_crash || logged && lines.get(last.end).is_some_and(|next| scan::is_record(next));
    }
    // Atheris, `unittest` and pytest catch what they report.
    let reported =
        atheris_heading(lines, first.start).is_some() || above.starts_with("-----") || is_test_heading(above);
    no_crash || !reported && (logged || !scan::ends_log(lines, last.end))
}

fn unboxed(line: &str) -> &str {
    line.strip_prefix('|').map_or(line, str::trim_start)
}

fn traceback<'a>(lines: &Lines<'a>, start: usize) -> Traceback<'a> {
    let mut traceback = Traceback { start, end: lines.len(), ..Traceback::default() };
    let mut below_frame = false;
    for (at, line) in lines.iter().enumerate().skip(start + 1) {
        let line = unboxed(line);
        if line.ends_with(TRACEBACK) || line.contains("ERROR: libFuzzer") {
            traceback.end = at;
            break;
        }
        let source = traceback.frames.last().and_then(|frame| frame.code.as_deref()).unwrap_or("");
        let certainty = if below_frame && lines.indent(at) >= lines.indent(at - 1) {
            Certainty::Unlikely
        } else if after(source, "raise ").is_some_and(|class| class.starts_with(before(line, ":"))) {
            Certainty::Sure
        } else {
            Certainty::Likely
        };
        if traceback.frames.len() > 2 * MAX_FRAMES {
            traceback.frames.drain(1..MAX_FRAMES);
        }
        if let Some(frame) = frame(line) {
            traceback.frames.push(frame);
            below_frame = true;
        } else if let Some((count, _)) = after(line, "[Previous line repeated ").and_then(scan::number) {
            let repeated = traceback.frames.last().cloned();
            traceback.frames.extend(repeated.into_iter().cycle().take(count.min(2) as usize));
        } else if let Some(raised) = raised(line, certainty) {
            (traceback.raised, traceback.end) = (Some(raised), at + 1);
            break;
        } else if std::mem::take(&mut below_frame)
            && let Some(frame) = traceback.frames.last_mut()
        {
            frame.code = scan::non_empty(line);
        }
    }
    traceback.raised = traceback.raised.or_else(|| raised(atheris_heading(lines, start)?, Certainty::Sure));
    traceback
}

/// Atheris names the exception above the traceback, below its banner.
fn atheris_heading<'a>(lines: &[&'a str], traceback: usize) -> Option<&'a str> {
    let above = &lines[traceback.saturating_sub(MAX_BANNER_LINES)..traceback];
    Some(above.get(above.iter().rposition(|line| line.contains(ATHERIS))? + 1).unwrap_or(&""))
}

/// How well a line's position fits that of the exception.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Certainty {
    /// Right below a frame, where its source would be.
    Unlikely,
    Likely,
    /// The source above names it.
    Sure,
}

/// `package.NameError: message`
fn raised(line: &str, certainty: Certainty) -> Option<(&str, &str)> {
    let (name, message) = line.split_once(": ").unwrap_or((line.trim_end_matches(':'), ""));
    let class = name.rsplit('.').next().filter(|class| !class.is_empty())?;
    let is_path = name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.' | '<' | '>'));
    let endings = ["Error", "Exception", "Warning", "Exit", "Interrupt", "Iteration", "Group", ".error"];
    // A logger's `INFO: …` is no class.
    let camel_case =
        class.trim_start_matches('_').starts_with(char::is_uppercase) && class.contains(char::is_lowercase);
    let qualified = name.contains('.') && class.starts_with(char::is_alphabetic) && !message.is_empty();
    let needed = if endings.iter().any(|ending| name.ends_with(ending)) || name.contains(".<locals>.") {
        Certainty::Unlikely
    } else if camel_case || qualified {
        Certainty::Likely
    } else {
        Certainty::Sure
    };
    (is_path && certainty >= needed).then_some((name, message))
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
