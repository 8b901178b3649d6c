//! Lua and LuaJIT: an error with its traceback.

use super::{Finding, Format, Lines, Weight, crash, crash_stack};
use crate::report::Frame;
use crate::report::read::push_frame;
use crate::report::read::scan::{self, after, before, contains_any};

const TRACEBACK: &str = "stack traceback:";
const MAX_MESSAGE_LINES: usize = 10;
const MAX_MESSAGE_PARTS: usize = 16;

pub struct Lua;

impl Format for Lua {
    fn markers(&self) -> &'static [&'static str] {
        &[TRACEBACK]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let is_row =
            |line: &&&str| frame(line).is_some() || line.starts_with(['.', '(']) || **line == TRACEBACK;
        // A message that `xpcall` gave a traceback gets another when it is raised again. The first is the fault's.
        let last = lines.iter().rposition(|line| *line == TRACEBACK)?;
        let first_row = last - lines[..last].iter().rev().take_while(is_row).count();
        let heading = first_row + lines[first_row..].iter().position(|line| *line == TRACEBACK)?;
        let above = &lines[heading.saturating_sub(MAX_MESSAGE_LINES)..heading];
        let below = &lines[heading + 1..];
        let length = below.iter().take_while(is_row).count();
        let uncaught = above.iter().rev().find_map(|line| from_interpreter(line));
        // `debug.traceback` prints a handled error in the same way.
        let weight =
            if below[length..].iter().take(2).any(|line| contains_any(line, &["libFuzzer", "Sanitizer"])) {
                Weight::Panic
            } else if uncaught.is_some() {
                Weight::Exception
            } else {
                let is_logged = above.last().is_some_and(|line| scan::is_record(line));
                (scan::ends_log(below, length) && !is_logged).then_some(Weight::Trace)?
            };
        let placed =
            || above.iter().rev().find(|line| without_place(line).is_some()).or(above.last()).copied();
        let text = uncaught.or_else(placed).unwrap_or("");
        let mut report = crash("lua", "error");
        let (origin, message) = first_raised(without_place(text).unwrap_or(text));
        report.message = scan::non_empty(message);
        let calls =
            || below[..length].iter().take_while(|line| **line != TRACEBACK).filter_map(|line| frame(line));
        // After `pcall`, the traceback is the handler's, and only the message names the fault's place.
        let is_left =
            |place: &Frame| calls().all(|call| (&call.file, call.line) != (&place.file, place.line));
        let stated = || scan::source_place(text.strip_suffix(without_place(text)?)?.strip_suffix(": ")?);
        let mut frames = Vec::from_iter(origin.or_else(|| stated().filter(is_left)));
        calls().for_each(|it| push_frame(&mut frames, it));
        report.stacks = crash_stack(frames);
        weight.of(report)
    }
}

/// `/usr/bin/lua5.4: text`
fn from_interpreter(line: &str) -> Option<&str> {
    let (program, text) = line.split_once(": ")?;
    let name = scan::base_name(program).trim_end_matches(".exe");
    matches!(name.trim_end_matches(|c| matches!(c, '0'..='9' | '.' | '-')), "lua" | "luajit").then_some(text)
}

/// `file.lua:3: text`
fn without_place(line: &str) -> Option<&str> {
    let ends_place = |&at: &usize| line[..at].trim_end_matches(|c: char| c.is_ascii_digit()).ends_with(':');
    line.match_indices(": ").map(|(at, _)| at).find(ends_place).map(|at| &line[at + 2..])
}

/// An error that is raised again, as out of a coroutine, keeps its first place only in its message.
fn first_raised(message: &str) -> (Option<Frame>, &str) {
    let innermost = message.rmatch_indices(": ").take(MAX_MESSAGE_PARTS).find_map(|(at, _)| {
        let place = message[..at].rsplit(' ').next().filter(|word| word.contains(".lua:"))?;
        Some((Some(scan::source_place(place)?), &message[at + 2..]))
    });
    innermost.unwrap_or((None, message))
}

/// `file.lua:3: in local 'name'`, `in function <file.lua:2>` for one without a name, or `[C]: in ?`
fn frame(line: &str) -> Option<Frame> {
    let (place, call) =
        line.split_once(": in ").or_else(|| line.split_once(": at 0x")).or_else(|| line.split_once(": ?"))?;
    let name =
        after(call, "'").map_or(if call == "main chunk" { call } else { "" }, |name| before(name, "'"));
    let is_built_in = place == "[C]" || place.starts_with("[builtin");
    let place = if is_built_in { Frame::default() } else { scan::source_place(place)? };
    Some(Frame { function: scan::non_empty(name).filter(|name| name != "?"), runtime: is_built_in, ..place })
}
