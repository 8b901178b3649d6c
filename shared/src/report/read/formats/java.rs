//! Java and the other JVM languages: uncaught exceptions with their causes, and Jazzer.

use super::{Finding, Format, Lines, Weight, crash, crash_stack, hs_err, with_causes};
use crate::report::read::scan::{self, after, before, contains_any, find_line};
use crate::report::read::{MAX_FRAMES, push_frame, runtime};
use crate::report::{Frame, Report};

const JAZZER: &str = "== Java Exception: ";
const UNCAUGHT: &str = "Exception in thread \"";
const THREAD_DUMP: &str = "Stack traces of all JVM threads";
/// Of a message or of other output, in a row, inside a trace.
const MAX_FOREIGN_LINES: usize = 40;

const MAX_CAUSES: usize = 64;

pub struct Java;

impl Format for Java {
    fn markers(&self) -> &'static [&'static str] {
        &[JAZZER, UNCAUGHT, hs_err::HEADLINE, "FATAL EXCEPTION", ".java:", ".kt:", ".scala:"]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        hs_err::read(lines)
            .or_else(|| uncaught(lines))
            .or_else(|| thread_dump(lines))
            .or_else(|| printed(lines))
    }
}

struct Thrown<'a> {
    class: &'a str,
    message: &'a str,
    frames: Vec<Frame>,
}

fn uncaught(lines: &Lines) -> Option<Finding> {
    let (banner, _) = find_line(lines, |line| after(line, JAZZER)).or_else(|| {
        find_line(lines, |line| after(line, UNCAUGHT).or_else(|| after(line, "FATAL EXCEPTION")))
    })?;
    let named =
        find_line(&lines[banner..], |line| after(line, JAZZER).map_or_else(|| in_thread(line), throwable));
    let (offset, thrown) = named.or_else(|| {
        let text = after(lines[banner], JAZZER).or_else(|| after(after(lines[banner], UNCAUGHT)?, "\" "))?;
        lines[banner..].iter().take(MAX_FOREIGN_LINES).find_map(|line| frame(line))?;
        Some((0, unnamed(text)))
    })?;
    let weight = if lines[banner].contains(JAZZER) { Weight::Panic } else { Weight::Exception };
    finding(chain(lines, banner + offset, thrown).0, weight)
}

/// A thread's name may hold quotes, and another thread's output may push the exception to a line of its own.
fn in_thread(line: &str) -> Option<Thrown<'_>> {
    let Some((_, rest)) = after(line, UNCAUGHT).and_then(|text| text.split_once("\" ")) else {
        return throwable(line).filter(is_conventional);
    };
    let past_quotes =
        || rest.rsplit_once("\" ").and_then(|(_, text)| throwable(text)).filter(is_conventional);
    throwable(rest).or_else(past_quotes)
}

/// A class with its own `toString` need not give its name.
fn unnamed(text: &str) -> Thrown<'_> {
    Thrown { class: "java.lang.Throwable", message: text, frames: Vec::new() }
}

/// `printStackTrace` looks the same for a handled exception, so it counts only if it ends the log or fails a test.
fn printed(lines: &Lines) -> Option<Finding> {
    let mut found = None;
    let mut at = 0;
    while let Some((offset, thrown)) = find_line(&lines[at..], |line| throwable(line).filter(is_conventional))
    {
        let start = at + offset;
        let (chain, end) = chain(lines, start, thrown);
        let above = start.checked_sub(1).map_or("", |above| lines[above]);
        let fails_test = contains_any(above, &[" FAILED", "<<< ERROR!", "<<< FAILURE!"])
            || scan::number(above).is_some_and(|(_, rest)| rest.starts_with(") "));
        if !chain[0].frames.is_empty()
            && (fails_test || scan::ends_log(lines, end) && !scan::follows_record(lines, start))
        {
            found = Some(chain);
            break;
        }
        at = end;
    }
    finding(found?, Weight::Trace)
}

/// At a timeout or a signal, Jazzer lists all threads. The fuzz target runs on the main one.
fn thread_dump(lines: &[&str]) -> Option<Finding> {
    let start = lines.iter().position(|line| line.starts_with(THREAD_DUMP))?;
    let is_main = |line: &str| line.starts_with("Thread[") && contains_any(line, &["[main,", ",main,"]);
    let rows = lines[start..].iter().skip_while(|line| !is_main(line)).skip(1);
    let mut frames = Vec::new();
    let rows = rows.take_while(|line| !line.is_empty() && !line.starts_with("Thread["));
    rows.filter_map(|line| frame(line)).for_each(|frame| push_frame(&mut frames, frame));
    Weight::Aside.of(Report { stacks: crash_stack(frames), ..crash("java", "thread dump") })
}

/// The root cause leads: wrappers look alike for many bugs.
fn finding(mut chain: Vec<Thrown>, weight: Weight) -> Option<Finding> {
    let mut root = chain.pop()?;
    if let Some(wrapper) = chain.last().filter(|_| root.frames.is_empty()) {
        root.frames = wrapper.frames.clone();
    }
    let mut report = crash("java", root.class);
    report.message = scan::non_empty(root.message);
    let wrappers = chain.into_iter().rev().map(|wrapper| (wrapper.class, wrapper.frames));
    report.stacks = with_causes(crash_stack(root.frames), "Rethrown as", wrappers);
    weight.of(report)
}

/// The exception at `start` and its causes, and the index of the line after their last frame.
fn chain<'a>(lines: &Lines<'a>, start: usize, first: Thrown<'a>) -> (Vec<Thrown<'a>>, usize) {
    let mut chain = vec![first];
    let mut end = start + 1;
    let mut suppressed_at = None;
    for (at, line) in lines.iter().enumerate().skip(start + 1) {
        let last = chain.len() - 1;
        if line.starts_with("Suppressed: ") {
            suppressed_at = suppressed_at.or(Some(lines.indent(at)));
        } else if let Some(text) = line.strip_prefix("Caused by: ")
            && let Some(cause) = throwable(text).or_else(|| chain[last].frames.first().map(|_| unnamed(text)))
        {
            // A suppressed exception's own causes are indented like it.
            if suppressed_at.is_none_or(|indent| lines.indent(at) < indent || indent == lines.indent(start)) {
                suppressed_at = None;
                if chain.len() == MAX_CAUSES {
                    break;
                }
                chain.push(cause);
            }
        } else if let Some(frame) = frame(line) {
            if suppressed_at.is_none() {
                push_frame(&mut chain[last].frames, frame);
            }
        } else if let Some((count, _)) = line.strip_prefix("... ").and_then(scan::number) {
            if let ([.., wrapper, cause], None) = (&mut chain[..], suppressed_at)
                && wrapper.frames.len() <= MAX_FRAMES
            {
                let shared = &wrapper.frames[wrapper.frames.len().saturating_sub(count as usize)..];
                let room = (MAX_FRAMES + 1).saturating_sub(cause.frames.len());
                cause.frames.extend(shared.iter().take(room).cloned());
            }
        } else if at - end >= MAX_FOREIGN_LINES || starts_another(line, &chain[last]) {
            break;
        } else {
            continue;
        }
        end = at + 1;
    }
    (chain, end)
}

fn starts_another(line: &str, current: &Thrown) -> bool {
    contains_any(line, &[JAZZER, UNCAUGHT])
        || !current.frames.is_empty()
            && (line.is_empty() || throwable(line).is_some_and(|it| is_conventional(&it)))
}

/// `package.Class: message`
fn throwable(text: &str) -> Option<Thrown<'_>> {
    let (class, message) = text.split_once(": ").unwrap_or((text.trim_end_matches(':'), ""));
    let is_class = class.starts_with(char::is_alphabetic)
        && class.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '$' | '_'));
    is_class.then_some(Thrown { class, message, frames: Vec::new() })
}

fn is_conventional(thrown: &Thrown) -> bool {
    contains_any(thrown.class, &["Exception", "Error", "Throwable", "Failure"]) && thrown.class.contains('.')
}

/// `at loader/module@1.0/package.Class.method(File.java:3) ~[app.jar:1.0]`
fn frame(line: &str) -> Option<Frame> {
    let (path, rest) = line.strip_prefix("at ")?.split_once('(')?;
    let (place, _) = rest.split_once(')')?;
    // A lambda's class ends in `/0x…`, which differs in every run.
    let (path, method) = path.rsplit_once('.').filter(|(path, _)| !path.contains(' '))?;
    let class = before(path, "$$Lambda").rsplit('/').next()?;
    let function = format!("{}.{method}", before(class, "/0x"));
    let runtime = runtime::is_java_runtime(&function) || path.contains("$$Lambda");
    let place = if matches!(place, "Native Method" | "Unknown Source") { "" } else { place };
    Some(Frame { function: scan::non_empty(&function), runtime, ..scan::frame_at(place) })
}
