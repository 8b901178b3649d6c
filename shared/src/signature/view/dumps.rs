//! The signature view of minidump text, Apple's crash reports and CDB sessions.

use super::View;
use super::names::normalise;
use crate::signature::lines::{after_words, lines, words};
use crate::signature::number::{hex, integer};

const UNKNOWN: &str = "??";

pub fn read_minidump(log: &str, view: &mut View) -> Option<()> {
    let mut rows = lines(log);
    let crash: Vec<&str> = rows.find(|row| row.starts_with("Crash|"))?.split('|').collect();
    let thread = format!("{}|", integer(crash.get(3)?, 10)?);
    view.address = Some(hex(crash[2])?);
    for row in rows.filter(|row| row.starts_with(&thread)) {
        let columns: Vec<&str> = row.split('|').collect();
        view.frames.push(match (*columns.get(2)?, *columns.get(3)?, columns.get(6).copied().unwrap_or("")) {
            ("", "", _) => UNKNOWN.to_owned(),
            (module, "", "") => normalise(module),
            (module, "", offset) => normalise(&format!("{module}+{offset}")),
            (_, function, _) => normalise(function),
        });
    }
    Some(())
}

pub fn read_apple(log: &str, view: &mut View) -> Option<()> {
    let mut in_stack = false;
    for line in lines(log) {
        if line.starts_with("Exception Codes:")
            && let Some(address) = line.rsplit(' ').next().filter(|word| word.starts_with("0x"))
        {
            view.address = Some(hex(address)?);
        }
        if regex!("^Thread [0-9]+ Crashed:").is_match(line) {
            in_stack = true;
        } else if words(line).next().is_none() {
            in_stack = false;
        } else if in_stack {
            let mut symbol = after_words(line, 3)?;
            let is_address = symbol.starts_with('0');
            for suffix in [regex!(r"^(.*) \(\S+\)"), regex!(r"^(.*) \+ [0-9]")] {
                symbol =
                    suffix.captures(symbol).and_then(|found| found.get(1)).map_or(symbol, |m| m.as_str());
            }
            view.frames.push(if is_address { UNKNOWN.to_owned() } else { normalise(symbol) });
        }
    }
    Some(())
}

pub fn read_cdb(log: &str, view: &mut View) -> Option<()> {
    const AFTER_STACK: [&str; 4] =
        ["STACK_COMMAND", "SYMBOL_NAME", "THREAD_SHA1_HASH_MOD_FUNC", "FAULTING_SOURCE_CODE"];
    let (mut in_registers, mut in_fault, mut in_stack) = (false, false, false);
    let mut counter = None;
    for line in lines(log) {
        if line.starts_with("0:000> .ecxr") || in_registers && line.starts_with("cs=") {
            in_registers = !line.starts_with("cs=");
            continue;
        }
        if in_registers && let Some((_, rest)) = line.split_once("eip=").or(line.split_once("rip=")) {
            counter = words(rest).next();
            view.address = Some(hex(counter?)?);
        }
        if line.starts_with("FAULTING_IP") {
            in_fault = true;
            continue;
        }
        if in_fault && view.instruction.is_none() {
            if line.contains("PROCESS_NAME") {
                in_fault = false;
                continue;
            }
            if counter.is_some_and(|counter| line.replacen('`', "", 1).starts_with(counter)) {
                let fields: Vec<&str> = words(line).collect();
                view.instruction = Some(fields[fields.len().saturating_sub(1).min(2)..].join(" "));
            }
        }
        if line.starts_with("STACK_TEXT:") {
            in_stack = true;
        } else if AFTER_STACK.iter().any(|heading| line.contains(heading)) {
            in_stack = false;
        } else if in_stack && words(line).next().is_some() && !line.contains("Following frames may be wrong.")
        {
            view.frames.push(normalise(cdb_name(line).unwrap_or(UNKNOWN)));
        }
    }
    Some(())
}

fn cdb_name(line: &str) -> Option<&str> {
    let name = line.rsplit('!').next()?.split(['+', '<']).next()?.rsplit(' ').next()?;
    (line.contains("0x") && !name.contains("0x") && !name.contains(".exe")).then_some(name)
}
