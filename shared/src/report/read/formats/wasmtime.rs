//! Wasmtime's traps.

use super::{Finding, Format, Lines, Weight, crash, native_crash_stack};
use crate::report::read::layouts::listed;
use crate::report::read::scan::{self, after, before, find_line};
use crate::report::{Frame, WASM_INDEX};

const TRAP: &str = "wasm trap: ";
const BACKTRACE: &str = "wasm backtrace:";

pub struct Wasmtime;

impl Format for Wasmtime {
    fn markers(&self) -> &'static [&'static str] {
        &[TRAP]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let (at, trap) = find_line(lines, |line| after(line, TRAP))?;
        let heading = lines.iter().position(|line| line.ends_with(BACKTRACE));
        // Harnesses also mention traps that they expect.
        if heading.is_none() && !scan::ends_log(lines, at + 1) {
            return None;
        }
        let mut report = crash("wasmtime", before(trap, ", source location"));
        // The error's causes are numbered like frames, but have neither an address nor a module.
        let is_frame = |text: &str| text.starts_with("0x") || before(text, " ").contains('!');
        let rows = lines[heading.map_or(lines.len(), |at| at + 1)..].iter();
        let rows = rows.take_while(|line| !line.is_empty() && listed::entry(line).is_none_or(is_frame));
        report.stacks = native_crash_stack(listed::frames_by(rows, entry, call));
        Weight::Stop.of(report)
    }
}

/// A function into which the one above was inlined has no number.
fn entry(line: &str) -> Option<&str> {
    listed::entry(line).or_else(|| line.strip_prefix("- "))
}

/// `module!function`, or `<unknown>!<wasm function 31>` without names.
fn call(text: &str) -> Frame {
    let (module, symbol) =
        text.split_once('!').filter(|(module, _)| !module.contains("::")).unwrap_or(("", text));
    let module = scan::non_empty(module).filter(|module| module != "<unknown>");
    match symbol.strip_prefix("<wasm function ").and_then(scan::number) {
        Some((index, _)) => {
            Frame { function: Some(format!("{WASM_INDEX}{index}]")), module, ..Frame::default() }
        }
        None => Frame { module, ..listed::symbol(symbol) },
    }
}
