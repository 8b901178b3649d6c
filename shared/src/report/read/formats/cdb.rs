//! CDB and WinDbg, on a live process or a dump.

use std::collections::HashSet;

use super::{Finding, Format, Lines, Weight, crash, native_crash_stack};
use crate::report::read::push_frame;
use crate::report::read::scan::{self, after, find_line};
use crate::report::read::symbol::{EXPORT_REACH, function_name};
use crate::report::{Access, Frame};

pub struct Cdb;

impl Format for Cdb {
    fn markers(&self) -> &'static [&'static str] {
        &["ExceptionCode: ", " - code "]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        lines.chunk_by(|_, line| !line.starts_with("Microsoft (R) Windows Debugger")).find_map(session)
    }
}

fn session(lines: &[&str]) -> Option<Finding> {
    let (event, kind) =
        find_line(lines, analysed).map(|(_, kind)| (0, kind)).or_else(|| last_event(lines))?;
    let unsymbolised = modules_with_only_exports(lines);
    let lines = &lines[event..];
    let mut report = crash("cdb", kind);
    if let Some((_, attempt)) = find_line(lines, |line| line.strip_prefix("Attempt to ")) {
        report.access = Some(Access { write: attempt.starts_with("write"), size: None });
        report.address = after(attempt, "address ").and_then(|address| scan::hex(&address.replace('`', "")));
    }
    // `k` on a dump shows the thread waiting for the dump to be written; `!analyze` shows the fault.
    let frames = ["STACK_TEXT:", " RetAddr"]
        .iter()
        .map(|heading| stack(lines, heading, &unsymbolised))
        .find(|it| !it.is_empty());
    report.stacks = native_crash_stack(frames.unwrap_or_default());
    Weight::Stop.of(report)
}

/// `Defaulted to export symbols for C:\bin\Type-Set.dll -`
fn modules_with_only_exports(lines: &[&str]) -> HashSet<String> {
    let paths = lines.iter().filter_map(|line| after(line, "Defaulted to export symbols for "));
    paths.map(scan::base_name).filter_map(|file| Some(module_key(file.rsplit_once('.')?.0))).collect()
}

/// Stacks name a module after its file, with `_` for what is no letter or digit.
fn module_key(name: &str) -> String {
    name.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "_")
}

fn stack(lines: &[&str], heading: &str, unsymbolised: &HashSet<String>) -> Vec<Frame> {
    let rows = lines.iter().skip_while(|line| !line.contains(heading)).skip(1);
    let rows = rows.filter(|line| !scan::starts_with_any(line, &["WARNING: ", "*** ", "Unable to load"]));
    let mut frames = Vec::new();
    for (row, site) in rows.map_while(|row| Some((row, call_site(row)?))) {
        // Where `!analyze` finds no stack, it makes up a frame whose addresses are zero.
        if !row[..row.len() - site.len()].bytes().all(|byte| matches!(byte, b'0' | b'`' | b' ')) {
            push_frame(&mut frames, frame(site, unsymbolised));
        }
    }
    frames
}

/// `ExceptionCode: c0000005 (Access violation)`
fn analysed(line: &str) -> Option<&str> {
    let code = line.strip_prefix("ExceptionCode: ").filter(|code| scan::hex(code).is_some())?;
    let name = scan::trailing_group(code).map_or(code, |(_, name)| name);
    // The debugger has no name for this one.
    Some(if name == "c0000374" { "Heap corruption" } else { name })
}

/// `(1a2c.9f0): Access violation - code c0000005 (first chance)`
fn last_event<'a>(lines: &[&'a str]) -> Option<(usize, &'a str)> {
    let (at, name) = lines.iter().enumerate().rev().find_map(|(at, line)| {
        let (name, code) = after(line, "): ")?.split_once(" - code ")?;
        (code.contains(" chance") && scan::hex(code).is_some()).then_some((at, name))
    })?;
    // Every process stops once as it is loaded.
    let at_start = lines[at..].iter().take(6).any(|line| line.contains("LdrpDoDebuggerBreak"));
    (!at_start).then_some((at, name))
}

/// What follows a row's columns of addresses and arguments.
fn call_site(row: &str) -> Option<&str> {
    let is_column = |word: &str| {
        matches!(word, "(Inline)" | "(Inline" | "Function)" | ":")
            || word.bytes().all(|byte| byte.is_ascii_hexdigit() || matches!(byte, b'`' | b'-'))
    };
    let (mut rest, mut columns) = (row, 0);
    while let Some((_, after)) = rest.split_once(' ').filter(|(word, _)| is_column(word)) {
        (rest, columns) = (after.trim_start(), columns + 1);
    }
    (columns >= 2).then_some(rest)
}

/// `module!function+0x12 [file.c @ 3]`, `module+0x12` or a bare address.
fn frame(site: &str, unsymbolised: &HashSet<String>) -> Frame {
    let located = site.rsplit_once(" [").and_then(|(call, place)| Some((call, place.split_once(" @ ")?)));
    let (call, (file, line)) = located.unwrap_or((site, ("", "")));
    let place = Frame { file: scan::non_empty(file), line: scan::line_number(line), ..Frame::default() };
    let call = call.trim_start_matches("unknown!");
    let (base, offset) = call.split_once("+0x").map_or((call, None), |(base, it)| (base, scan::hex(it)));
    let (module, symbol) = base.split_once('!').unwrap_or((base, ""));
    let is_far = offset >= Some(EXPORT_REACH) && unsymbolised.contains(&module_key(module));
    match function_name(symbol).filter(|_| !is_far) {
        None if offset.is_none() && symbol.is_empty() => place,
        // The nearest export only says where the offset counts from.
        None => Frame { module: scan::non_empty(base), offset, ..place },
        function => Frame { function, module: scan::non_empty(module), ..place },
    }
}
