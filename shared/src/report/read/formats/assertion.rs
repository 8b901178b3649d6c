//! Failed assertions of C libraries other than glibc, and of large projects' own macros.
//!
//! Each must name its place: programs also print such words for checks that they survive.

use super::{Finding, Format, Lines, Weight, crash, names_function, native_crash_stack};
use crate::report::read::layouts;
use crate::report::read::scan::{self, after, before, find_line, source_place};
use crate::report::read::symbol::function_name;
use crate::report::{Assertion, Frame, Report};

const MOZ_CRASH: &str = "Hit MOZ_CRASH(";
const UNREACHED: &str = "Code should not be reached";
/// Lines of a `MOZ_CRASH` message above its place.
const MAX_MESSAGE_LINES: usize = 8;

/// Reads the condition and the place from a line and those below it.
type Layout = for<'a> fn(&[&'a str]) -> Option<(&'a str, Frame)>;

const LAYOUTS: [Layout; 8] = [mozilla, c_library, place_first, systemd, android, google, webkit, qt];

pub struct Assertions;

impl Format for Assertions {
    fn markers(&self) -> &'static [&'static str] {
        &[
            "ssertion fail",
            ": assertion ",
            "failed assertion",
            "\"assert(",
            "ASSERT",
            "(). Aborting.",
            " CHECK(",
            " CHECK_",
            MOZ_CRASH,
        ]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let is_candidate =
            |at: &usize| scan::contains_any(lines[*at], &["ssert", "ASSERT", " CHECK", UNREACHED]);
        let mut candidates = (0..lines.len()).filter(is_candidate);
        let found =
            candidates.find_map(|at| Some((at, LAYOUTS.iter().find_map(|layout| layout(&lines[at..]))?)));
        Weight::LastWords.of(match found {
            Some((at, (text, place))) => Report {
                message: explanation(lines[at], text),
                ..failed(text, Some(place), &lines[at + 1..])
            },
            None => moz_crash(lines)?,
        })
    }
}

/// libc++ says in words what the condition means. A sanitizer's first line may follow without a break.
fn explanation(line: &str, condition: &str) -> Option<String> {
    let words = after(line, &format!(": assertion {condition} failed: "))?;
    scan::non_empty(before(words, "AddressSanitizer:"))
}

/// The report of a condition that did not hold, with the stack that the program printed `below` it.
pub fn failed(text: &str, place: Option<Frame>, below: &[&str]) -> Report {
    let (file, line) = place.as_ref().map_or((None, None), |place| (place.file.clone(), place.line));
    let assertion = Some(Assertion { text: scan::kept(text), file, line });
    Report { assertion, ..placed(crash("assertion", "Assertion"), place, below) }
}

/// The same for a fatal message, which has no condition.
pub fn fatal(message: &str, place: Option<Frame>, below: &[&str]) -> Report {
    Report { message: scan::non_empty(message), ..placed(crash("assertion", "Fatal error"), place, below) }
}

fn placed(report: Report, place: Option<Frame>, below: &[&str]) -> Report {
    let mut stacks = native_crash_stack(layouts::stack_below(below));
    if let Some(place) = place.as_ref().filter(|place| place.function.is_some() && !names_function(&stacks)) {
        stacks = native_crash_stack(vec![place.clone()]);
    }
    Report { stacks, location: place.filter(|place| place.file.is_some()), ..report }
}

pub fn located(file: &str, line: &str, function: &str) -> Option<Frame> {
    let line = Some(scan::line_number(line)?);
    Some(Frame { function: function_name(function), file: scan::non_empty(file), line, ..Frame::default() })
}

fn unwrapped(text: &str) -> &str {
    scan::trailing_group(text).filter(|(start, _)| start.is_empty()).map_or(text, |(_, inside)| inside)
}

/// `Assertion failure: text, at file.cpp:3`
fn mozilla<'a>(lines: &[&'a str]) -> Option<(&'a str, Frame)> {
    let (text, at) = after(lines[0], "Assertion failure: ")?.rsplit_once(", at ")?;
    Some((text, source_place(at)?))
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
    // The time of day before it has colons too.
    let mut start = 0;
    let (file, rest) = origin.split(' ').find_map(|word| {
        let at = start;
        start += word.len() + 1;
        let starts_line = |colon: &usize| word[colon + 1..].starts_with(|c: char| c.is_ascii_digit());
        let colon = word.match_indices(':').map(|(at, _)| at).find(starts_line)?;
        word[..colon].contains(['.', '/']).then(|| (&word[..colon], &origin[at + colon..]))
    })?;
    let text = if text.starts_with('(') && !text.ends_with(')') { &text[1..] } else { unwrapped(text) };
    Some((text, located(file, &rest[1..], after(&rest[1..], ":").unwrap_or(""))?))
}

/// systemd: `Assertion 'text' failed at file.c:3, function f(). Aborting.` It survives those that end in `Ignoring.`
fn systemd<'a>(lines: &[&'a str]) -> Option<(&'a str, Frame)> {
    let (claim, origin) = lines[0].rsplit_once("(). Aborting.")?.0.rsplit_once(" at ")?;
    let (at, function) = origin.split_once(", function ")?;
    let text = after(claim, "Assertion '").and_then(|quoted| quoted.strip_suffix("' failed"));
    let text = text.or_else(|| claim.contains(UNREACHED).then_some(UNREACHED))?;
    Some((text, Frame { function: function_name(function), ..source_place(at)? }))
}

/// Android's media code: `file.cpp:3 CHECK_LE(a,b) failed: 9 vs. 5`
fn android<'a>(lines: &[&'a str]) -> Option<(&'a str, Frame)> {
    let (origin, check) = lines[0].split_at(lines[0].find(" CHECK")?);
    let text = &check[1..=check.find(") failed")?];
    Some((text, source_place(origin.rsplit([' ', '\'']).next()?)?))
}

/// Google's `assert`: `assertion failed at file.cc:3 in function: text`
fn google<'a>(lines: &[&'a str]) -> Option<(&'a str, Frame)> {
    let (at, rest) = after(lines[0], "assertion failed at ")?.split_once(" in ")?;
    let (function, text) = rest.split_once(": ")?;
    Some((text, Frame { function: function_name(function), ..source_place(at)? }))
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
    let mut message_lines = lines[start..].iter().take(MAX_MESSAGE_LINES);
    let place = message_lines.find_map(|line| source_place(line.rsplit_once(") at ")?.1));
    let message = scan::non_empty(&format!("MOZ_CRASH({reason})"));
    Some(Report { message, ..placed(crash("assertion", "MOZ_CRASH"), place, &lines[start + 1..]) })
}
