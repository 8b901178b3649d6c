//! Node.js: uncaught errors and rejections with their causes, and Jazzer.js.

use super::{Finding, Format, Lines, Weight, crash, crash_stack, with_causes};
use crate::report::read::scan::{self, after, before, find_line, starts_with_any};
use crate::report::read::symbol::function_name;
use crate::report::read::{MAX_STACKS, push_frame, runtime};
use crate::report::{Frame, WASM_INDEX};

const FOOTER: &str = "Node.js v";
const REJECTED: &str = "The promise rejected with the reason \"";
/// What fuzzers and older versions put before the error.
const BANNERS: [&str; 3] = ["Uncaught Exception: ", "UnhandledPromiseRejectionWarning: ", "Uncaught "];
const MAX_MESSAGE_LINES: usize = 60;

pub struct Node;

impl Format for Node {
    fn markers(&self) -> &'static [&'static str] {
        &[FOOTER, ".js:", ".mjs:", ".cjs:", ".ts:", "(node:", WASM_INDEX]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        announced(lines).or_else(|| uncaught(lines)).or_else(|| last_trace(lines, Weight::Trace))
    }
}

#[derive(Default)]
pub struct Thrown<'a> {
    pub name: &'a str,
    pub message: &'a str,
    pub frames: Vec<Frame>,
}

fn announced(lines: &[&str]) -> Option<Finding> {
    let (start, text) = find_line(lines, |line| {
        let text = BANNERS.iter().find_map(|banner| after(line, banner))?;
        (line.contains(BANNERS[0]) || named(text).is_some()).then_some(text.trim_start_matches("Jazzer.js: "))
    })?;
    let (mut chain, _) = chain(
        lines,
        start,
        named(text).unwrap_or(Thrown { name: "Error", message: text, ..Thrown::default() }),
    );
    // With `--abort-on-uncaught-exception`, the calls stand bare below a heading.
    let mut below = lines[start..].iter().take(MAX_MESSAGE_LINES);
    if let Some(heading) = below.position(|line| *line == "FROM").filter(|_| chain[0].frames.is_empty()) {
        let calls = lines[start + heading + 1..].iter().map_while(|line| call(line));
        calls.for_each(|frame| push_frame(&mut chain[0].frames, frame));
    }
    finding(Some(chain).filter(|chain| !chain[0].frames.is_empty())?, None, Weight::Panic)
}

/// Node prints the place, the line of source and a caret above what was thrown, and its version below.
fn uncaught(lines: &[&str]) -> Option<Finding> {
    let footer = lines.iter().position(|line| line.strip_prefix(FOOTER).and_then(scan::number).is_some());
    let lines = &lines[..footer.unwrap_or(lines.len())];
    let excerpt = lines.windows(3).enumerate().rev().find_map(|(at, excerpt)| {
        let is_caret = !excerpt[2].is_empty() && excerpt[2].bytes().all(|byte| byte == b'^');
        let place = is_caret.then(|| place(excerpt[0])).filter(|place| place.line.is_some())?;
        Some((at + 3, Frame { code: scan::non_empty(excerpt[1]), ..place }))
    });
    let Some((below, place)) = excerpt else {
        return footer.and_then(|_| last_trace(lines, Weight::Exception));
    };
    let (offset, text) = find_line(&lines[below..], |line| Some(line).filter(|line| !line.is_empty()))?;
    let thrown = named(text).or_else(|| custom(text, &lines[below + offset + 1..]));
    let thrown = thrown.unwrap_or(Thrown { name: "Uncaught", message: text, ..Thrown::default() });
    let (chain, _) = chain(lines, below + offset, thrown);
    // Compilers draw carets too.
    if footer.is_none() && chain[0].frames.is_empty() {
        return None;
    }
    finding(chain, Some(place), Weight::Exception)
}

/// `console.error` prints a handled error in the same way, so it counts only if it ends the log.
pub fn last_trace(lines: &[&str], weight: Weight) -> Option<Finding> {
    let last_frame = lines.iter().rposition(|line| frame(line).is_some())?;
    let (start, thrown) =
        lines[..last_frame].iter().enumerate().rev().find_map(|(at, line)| Some((at, named(line)?)))?;
    let (chain, end) = chain(lines, start, thrown);
    let died =
        weight == Weight::Exception || scan::ends_log(lines, end) && !scan::follows_record(lines, start);
    finding(Some(chain).filter(|chain| died && !chain[0].frames.is_empty())?, None, weight)
}

/// The root cause leads: wrappers look alike for many bugs.
pub fn finding(mut chain: Vec<Thrown>, excerpt: Option<Frame>, weight: Weight) -> Option<Finding> {
    chain.truncate(chain.iter().rposition(|thrown| !thrown.frames.is_empty()).unwrap_or(0) + 1);
    let mut root = chain.pop()?;
    let wasm = root.frames.iter().take_while(|frame| frame.module.is_some()).count();
    runtime::mark_native(&mut root.frames[..wasm]);
    let mut report = crash("node", root.name);
    if wasm > 0 && root.frames.iter().all(|frame| frame.runtime) {
        report.notes.push(
            "The stack ends above the program's own code. Run Node with --stack-trace-limit=50.".into(),
        );
    }
    // Node wraps a rejected value that is no error in advice that is always the same.
    let rejected = after(root.message, REJECTED).and_then(|value| value.strip_suffix("\"."));
    report.message = scan::non_empty(rejected.unwrap_or(root.message));
    let is_passed_on = |place: &Frame| {
        root.frames.iter().any(|frame| !frame.runtime) && (!chain.is_empty() || rethrows(place, &root.frames))
    };
    if let Some(excerpt) = excerpt.filter(|place| !place.runtime && !is_passed_on(place)) {
        match root.frames.first_mut() {
            Some(top) if top.line == excerpt.line && top.file == excerpt.file => top.code = excerpt.code,
            // JavaScript only passes a trap on.
            Some(top) if top.module.is_some() => {}
            _ => report.location = Some(excerpt),
        }
    }
    let wrappers = chain.into_iter().rev().map(|wrapper| (wrapper.name, wrapper.frames));
    report.stacks = with_causes(crash_stack(root.frames), "Rethrown as", wrappers);
    weight.of(report)
}

/// Node shows the last `throw`, which for an error that was caught is the handler's.
fn rethrows(excerpt: &Frame, frames: &[Frame]) -> bool {
    let code = excerpt.code.as_deref().unwrap_or("");
    let depth = frames.iter().position(|frame| (&frame.file, frame.line) == (&excerpt.file, excerpt.line));
    code.contains("throw") && depth.is_none_or(|depth| depth > 0 && code.contains("catch"))
}

/// The frames of the error whose message starts at line `start`.
pub fn frames_below(lines: &[&str], start: usize) -> Vec<Frame> {
    chain(lines, start, Thrown::default()).0.swap_remove(0).frames
}

/// The error at `start` and its causes, and the index of the line after them.
fn chain<'a>(lines: &[&'a str], start: usize, first: Thrown<'a>) -> (Vec<Thrown<'a>>, usize) {
    let mut chain = vec![first];
    let (mut end, mut in_properties) = (start + 1, false);
    for (at, line) in lines.iter().enumerate().skip(start + 1) {
        let (depth, frames) = (chain.len(), &mut chain.last_mut().expect("it starts with one").frames);
        if let Some(cause) = line.strip_prefix("[cause]: ").and_then(named).filter(|_| depth < MAX_STACKS) {
            chain.push(cause);
            in_properties = false;
        } else if let Some(frame) = frame(line).filter(|_| !in_properties) {
            push_frame(frames, frame);
            in_properties = line.ends_with(['{', ',']);
        } else if line.starts_with("Emitted '") {
            in_properties = true;
        } else if at - end >= MAX_MESSAGE_LINES
            || !frames.is_empty() && (line.is_empty() || named(line).is_some())
        {
            break;
        } else if *line != "}" {
            continue;
        }
        end = at + 1;
    }
    (chain, end)
}

/// `TypeError [ERR_CODE]: message`. An error without frames is printed in brackets.
pub fn named(text: &str) -> Option<Thrown<'_>> {
    heading(text)
        .filter(|thrown| ["Error", "Exception", "Rejection"].iter().any(|word| thrown.name.ends_with(word)))
}

/// An error class of any name, known by the frames below its message. `--trace-uncaught` gives any value some.
fn custom<'a>(text: &'a str, below: &[&str]) -> Option<Thrown<'a>> {
    let mut message = below.iter().take(MAX_MESSAGE_LINES).take_while(|line| **line != "Thrown at:");
    message.find_map(|line| frame(line)).and_then(|_| heading(text))
}

pub fn heading(text: &str) -> Option<Thrown<'_>> {
    let text = text.strip_prefix('[').map_or(text, |inside| inside.trim_end_matches([']', '{', ' ']));
    let (name, message) = text.split_once(": ").unwrap_or((text.trim_end_matches(':'), ""));
    let name = before(name, " [");
    let is_name =
        name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_name.then_some(Thrown { name, message, frames: Vec::new() })
}

/// `at async new Type.function [as alias] (file.js:3:9)`, or `at file.js:3:9`.
pub fn frame(line: &str) -> Option<Frame> {
    call(line.strip_prefix("at ")?)
}

pub fn call(text: &str) -> Option<Frame> {
    let text = text.trim_end_matches([' ', '{', ',']).trim_start_matches("async ");
    let (function, location) =
        scan::trailing_group(text).filter(|(name, _)| name.ends_with(' ')).unwrap_or(("", text));
    let location = if location.starts_with("eval at ") { "<anonymous>" } else { location };
    if location.contains(WASM_INDEX) {
        return wasm_frame(function.trim_end(), location);
    }
    let built_in = starts_with_any(location, &["<anonymous>", "native", "index "]);
    let place = if built_in { Frame { runtime: true, ..Frame::default() } } else { place(location) };
    let function = scan::non_empty(before(function.trim_start_matches("new "), " [as "));
    (built_in || place.column.is_some()).then_some(Frame { function, ..place })
}

/// `module.function (wasm://wasm/module-00a41c7e:wasm-function[31]:0x4d2a)`. Without names, only the index is known.
fn wasm_frame(name: &str, location: &str) -> Option<Frame> {
    let (url, call) = location.split_at(location.find(WASM_INDEX)?);
    let module = scan::base_name(url).rsplit_once('-').map_or("wasm", |(module, _hash)| module);
    let name = name.strip_prefix(module).and_then(|name| name.strip_prefix('.')).unwrap_or(name);
    let name = Some(name).filter(|name| !matches!(*name, "<anonymous>" | "null.<anonymous>"));
    Some(Frame {
        function: name.and_then(function_name).or_else(|| scan::non_empty(before(call, ":"))),
        module: scan::non_empty(module),
        offset: after(call, "]:").and_then(scan::hex),
        ..Frame::default()
    })
}

fn place(text: &str) -> Frame {
    let place = scan::frame_at(text.trim_start_matches("file://"));
    Frame { runtime: place.file.as_deref().is_some_and(runtime::is_node_runtime), ..place }
}
