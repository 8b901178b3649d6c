//! Failed assertions of C libraries other than glibc, and of large projects' own macros.
//!
//! Each must name its place: programs also print such words for checks that they survive.

use super::{Finding, Format, Lines, Weight, crash, native_crash_stack};
use crate::report::read::scan::{self, after, before, find_line};
use crate::report::read::symbol::function_name;
use crate::report::{Assertion, Frame, Report};

const MOZ_CRASH: &str = "Hit MOZ_CRASH(";
const V8_FATAL: &str = "# Fatal error in ";
const GLOG_FATAL: &str = "*** Check failure stack trace";
/// Lines of a `MOZ_CRASH` message above its place.
const MAX_MESSAGE_LINES: usize = 8;

/// Reads the condition and the place from a line and those below it.
type Layout = for<'a> fn(&[&'a str]) -> Option<(&'a str, Frame)>;

const LAYOUTS: [Layout; 7] = [mozilla, c_library, place_first, logged_check, v8, webkit, qt];

pub struct Assertions;

impl Format for Assertions {
    fn markers(&self) -> &'static [&'static str] {
        &[
            "ssertion fail",
            ": assertion ",
            "failed assertion",
            "\"assert(",
            "heck failed: ",
            "CHECK failed: ",
            "ASSERT",
            MOZ_CRASH,
            V8_FATAL,
            "FATAL:",
            GLOG_FATAL,
        ]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let is_candidate =
            |at: &usize| scan::contains_any(lines[*at], &["ssert", " failed: ", "ASSERT", V8_FATAL]);
        let mut candidates = (0..lines.len()).filter(is_candidate);
        let Some((text, place)) =
            candidates.find_map(|at| LAYOUTS.iter().find_map(|layout| layout(&lines[at..])))
        else {
            return Weight::LastWords.of(moz_crash(lines).or_else(|| fatal_message(lines))?);
        };
        let mut report = crash("assertion", "Assertion");
        report.assertion =
            Some(Assertion { text: scan::kept(text), file: place.file.clone(), line: place.line });
        if place.function.is_some() {
            report.stacks = native_crash_stack(vec![place.clone()]);
        }
        report.location = Some(place);
        Weight::LastWords.of(report)
    }
}

fn located(file: &str, line: &str, function: &str) -> Option<Frame> {
    let line = Some(scan::line_number(line)?);
    Some(Frame { function: function_name(function), file: scan::non_empty(file), line, ..Frame::default() })
}

fn place(text: &str) -> Option<Frame> {
    Some(scan::frame_at(text)).filter(|place| place.line.is_some())
}

fn unwrapped(text: &str) -> &str {
    scan::trailing_group(text).filter(|(start, _)| start.is_empty()).map_or(text, |(_, inside)| inside)
}

/// `Assertion failure: text, at file.cpp:3`
fn mozilla<'a>(lines: &[&'a str]) -> Option<(&'a str, Frame)> {
    let (text, at) = after(lines[0], "Assertion failure: ")?.rsplit_once(", at ")?;
    Some((text, place(at)?))
}

/// macOS and the BSDs: `Assertion failed: (text), function f, file a.c, line 3.` Windows has no function.
/// musl: `Assertion failed: text (a.c: f: 3)`
fn c_library<'a>(lines: &[&'a str]) -> Option<(&'a str, Frame)> {
    let rest = after(lines[0], "Assertion failed: ")?;
    if let Some((rest, line)) = rest.rsplit_once(", line ") {
        let (rest, file) = rest.rsplit_once(", file ")?;
        let (text, function) = rest.rsplit_once(", function ").unwrap_or((rest, ""));
        return Some((unwrapped(text), located(file, line, function)?));
    }
    let (text, origin) = scan::trailing_group(rest)?;
    let (file, rest) = origin.split_once(": ")?;
    let (function, line) = rest.rsplit_once(": ")?;
    Some((text, located(file, line, function)?))
}

/// GLib, Android, libc++ and Skia: `file.c:3:function: assertion failed: (text)` and the like.
fn place_first<'a>(lines: &[&'a str]) -> Option<(&'a str, Frame)> {
    const QUOTES: [(&str, &str); 5] = [
        (": assertion failed", "\n"),
        (": assertion \"", "\" failed"),
        (": failed assertion \"", "\""),
        (": fatal error: \"assert(", ")\""),
        (": assertion ", " failed: "),
    ];
    let (origin, text) = QUOTES.iter().find_map(|(open, close)| {
        let (origin, rest) = lines[0].split_once(open)?;
        let text = if *close == "\n" {
            before(rest.trim_start_matches([':', ' ']), "): (")
        } else {
            rest.rsplit_once(close)?.0
        };
        Some((origin, text))
    })?;
    let origin = after(origin, "ERROR:").unwrap_or(origin);
    let starts_line = |colon: &usize| origin[colon + 1..].starts_with(|c: char| c.is_ascii_digit());
    let (file, rest) = origin.split_at(origin.match_indices(':').map(|(at, _)| at).find(starts_line)?);
    let file = file.rsplit(' ').next().filter(|file| file.contains('.') || file.contains('/'))?;
    let text = if text.starts_with('(') && !text.ends_with(')') { &text[1..] } else { unwrapped(text) };
    Some((text, located(file, &rest[1..], after(&rest[1..], ":").unwrap_or(""))?))
}

/// glog, Abseil and Chromium: `F0102 03:04:05.6 7 file.cc:3] Check failed: text (1 vs. 2) detail`
fn logged_check<'a>(lines: &[&'a str]) -> Option<(&'a str, Frame)> {
    let (place, text) = log_record(lines[0])?;
    let checks = ["Check failed: ", "CHECK failed: ", "Assert failed: "];
    Some((condition(checks.iter().find_map(|words| after(text, words))?), place))
}

/// The place that ends a record's header, and its text.
fn log_record(line: &str) -> Option<(Frame, &str)> {
    let (header, text) = line.split_once("] ")?;
    let origin = header.rsplit(' ').next()?;
    let origin = after(origin, "FATAL:").unwrap_or(origin);
    let in_parentheses = scan::trailing_group(origin).and_then(|(file, line)| located(file, line, ""));
    Some((
        in_parentheses
            .or_else(|| place(origin))
            .filter(|_| origin.contains(".c") || origin.contains(".h"))?,
        text,
    ))
}

/// Without the values that were compared, which differ between crashes.
fn condition(text: &str) -> &str {
    let compared = text.split_once(" vs. ").and_then(|(start, _)| start.rsplit_once(" ("));
    before(compared.map_or(text, |(condition, _)| condition), ". ").trim_end_matches('.')
}

/// `# Fatal error in file.cc, line 3`, then `# Check failed: text.`
fn v8<'a>(lines: &[&'a str]) -> Option<(&'a str, Frame)> {
    let (place, text) = v8_fatal(lines)?;
    Some((condition(after(text, "heck failed: ")?), place?))
}

fn v8_fatal<'a>(lines: &[&'a str]) -> Option<(Option<Frame>, &'a str)> {
    let origin = after(lines[0], V8_FATAL)?.rsplit_once(", line ");
    let place = origin.and_then(|(file, line)| located(file, line, "")).filter(|place| place.file.is_some());
    Some((place, lines.get(1)?.trim_start_matches(['#', ' '])))
}

/// `ASSERTION FAILED: text`, then `file.cpp(3) : function`
fn webkit<'a>(lines: &[&'a str]) -> Option<(&'a str, Frame)> {
    let text = after(lines[0], "ASSERTION FAILED: ")?;
    let (origin, function) = lines.iter().skip(1).take(2).find_map(|line| line.split_once(" : "))?;
    let (file, line) = scan::trailing_group(origin)?;
    Some((text, located(file, line, function)?))
}

/// `ASSERT: "text" in file a.cpp, line 3`
fn qt<'a>(lines: &[&'a str]) -> Option<(&'a str, Frame)> {
    let (text, origin) = after(lines[0], "ASSERT: \"")?.rsplit_once("\" in file ")?;
    let (file, line) = origin.rsplit_once(", line ")?;
    Some((text, located(file, line, "")?))
}

/// `Hit MOZ_CRASH(reason) at file.cpp:3`
fn moz_crash(lines: &[&str]) -> Option<Report> {
    let (start, rest) = find_line(lines, |line| after(line, MOZ_CRASH))?;
    let reason = rest.rsplit_once(") at ").map_or(rest, |(reason, _)| reason);
    let mut report = crash("assertion", "MOZ_CRASH");
    report.message = scan::non_empty(&format!("MOZ_CRASH({reason})"));
    report.location =
        lines[start..].iter().take(MAX_MESSAGE_LINES).find_map(|line| place(line.rsplit_once(") at ")?.1));
    Some(report)
}

/// A message at the fatal level of V8, Chromium or glog, which has no condition.
fn fatal_message(lines: &[&str]) -> Option<Report> {
    let (location, message) = (0..lines.len()).find_map(|at| {
        let is_fatal =
            lines[at].contains("FATAL:") || lines.get(at + 1).is_some_and(|next| next.contains(GLOG_FATAL));
        let record = is_fatal.then(|| log_record(lines[at])).flatten();
        record.map(|(place, text)| (Some(place), text)).or_else(|| v8_fatal(&lines[at..]))
    })?;
    Some(Report { message: scan::non_empty(message), location, ..crash("assertion", "Fatal error") })
}
