//! Wasmtime's traps.

use std::borrow::Cow;

use super::{Finding, Format, Lines, Weight, crash, native_crash_stack};
use crate::report::Frame;
use crate::report::read::layouts::listed;
use crate::report::read::scan::{self, after, before, find_line};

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
        // A function into which the one above was inlined has no number.
        let rows = Vec::from_iter(
            rows.map(|row| row.strip_prefix("- ").map_or(Cow::from(*row), |it| format!("0: {it}").into())),
        );
        let rows = Vec::from_iter(rows.iter().map(Cow::as_ref));
        report.stacks = native_crash_stack(listed::frames(rows.iter(), call));
        Weight::Stop.of(report)
    }
}

/// `module!function`, or `<unknown>!<wasm function 31>` without names.
fn call(text: &str) -> Frame {
    let (module, symbol) =
        text.split_once('!').filter(|(module, _)| !module.contains("::")).unwrap_or(("", text));
    let module = scan::non_empty(module).filter(|module| module != "<unknown>");
    match symbol.strip_prefix("<wasm function ").and_then(scan::number) {
        Some((index, _)) => {
            Frame { function: Some(format!("wasm-function[{index}]")), module, ..Frame::default() }
        }
        None => Frame { module, ..listed::symbol(symbol) },
    }
}
