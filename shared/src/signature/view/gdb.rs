//! The signature view of a GDB session.

use super::View;
use super::instruction::Registers;
use super::names::normalise;
use crate::signature::lines::{is_blank, lines};
use crate::signature::number::hex;

/// No real frame is wrapped over more lines; without a limit, joining them takes quadratic time.
const MAX_WRAPPED_LINES: usize = 100;

pub fn read(log: &str, view: &mut View) -> Option<()> {
    let mut registers = Registers::default();
    let mut wrapped: Vec<&str> = Vec::new();
    for line in lines(log) {
        let starts_frame = regex!(r"^\s*#[0-9].").is_match(line);
        if wrapped.is_empty() {
            read_state(line, &mut registers, view);
            // The register dump ends the stack.
            if !starts_frame || !registers.is_empty() {
                continue;
            }
        } else if starts_frame || wrapped.len() > MAX_WRAPPED_LINES {
            return None;
        }
        wrapped.push(line);
        let Some((number, name)) = parse_frame(&wrapped.concat()) else { continue };
        wrapped.clear();
        if number != view.frames.len() {
            if number != 0 {
                return None;
            }
            // On loading a core file GDB prints frame 0 once more.
            view.frames.remove(0);
        }
        view.frames.push(name);
    }
    if view.address.is_none() {
        view.address = registers.address_touched_by(view.instruction.as_ref()?);
    }
    Some(())
}

fn read_state(line: &str, registers: &mut Registers, view: &mut View) {
    if !line.contains("0x") || registers.read(line) {
        return;
    }
    if let Some(found) = regex!(r"Crash Address:\s+(0x[0-9a-f]+)").captures(line) {
        view.address = hex(&found[1]);
    } else if let Some(found) = regex!(r"=> 0x[0-9a-f]+(?: <.+>)?:\s+(.*)").captures(line) {
        let instruction = match regex!(r"\s+<.+>\s*$").find(&found[1]) {
            Some(target) => found[1].replace(target.as_str(), ""),
            None => found[1].to_owned(),
        };
        view.instruction = Some(instruction.trim_matches(is_blank).to_owned());
    }
}

fn parse_frame(text: &str) -> Option<(usize, String)> {
    let found = regex!(r"#([0-9]+)\s+0x[0-9a-f]+ in (.+?) \(.*?\)")
        .captures(text)
        .or_else(|| regex!(r"#([0-9]+)\s+(.+?) \(.*?\)").captures(text))
        .or_else(|| regex!(r"#([0-9]+)\s+(<signal handler called>)").captures(text))?;
    let mut name = &found[2];
    if let Some(own_error) = name.find(" (/build/buildd/gdb").filter(|&at| at > 0) {
        name = &name[..own_error];
    }
    // With debug information that it cannot read, GDB prints the parameter list twice.
    let doubled = text.contains("unknown type in") && text.contains("CU 0x");
    Some((found[1].parse().unwrap_or(usize::MAX), if doubled { normalise(name) } else { name.to_owned() }))
}
