//! Working out the crash address from the faulting instruction and GDB's register dump.

use std::collections::HashMap;

use crate::signature::lines::{after_words, words};
use crate::signature::number::{hex, integer};

const STACK_POINTER: [&str; 3] = ["rsp", "esp", "sp"];
const PROGRAM_COUNTER: [&str; 3] = ["rip", "eip", "pc"];

#[derive(Default)]
pub struct Registers(HashMap<String, u64>);

impl Registers {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the value in a line of `info registers`. False for any other line.
    pub fn read(&mut self, line: &str) -> bool {
        let dump = regex!(concat!(
            r"([er](?:[a-d]x|[sd]i|[bsi]p)|r1[0-5]|r[0-9]|x30|x[12]?[0-9]|sp|lr|pc|cpsr|fpcs?r)",
            r"\s+(0x[0-9a-f]+)"
        ));
        let Some(found) = dump.captures(line) else { return false };
        self.0.insert(found[1].to_owned(), hex(&found[2]).unwrap_or_default());
        true
    }

    pub fn address_touched_by(&self, instruction: &str) -> Option<u64> {
        let mnemonic = words(instruction).next().unwrap_or_default();
        let Some(operands) = after_words(instruction, 1) else {
            return match mnemonic {
                "ret" | "retq" => self.first_of(STACK_POINTER),
                "" | "ud2" | "(bad)" => self.first_of(PROGRAM_COUNTER),
                _ => None,
            };
        };
        // r8 to r12 exist on both, so they say nothing.
        let is_x86 = |name: &String| regex!("^(?:[er][a-z]|r1[3-5])").is_match(name);
        let is_arm = |name: &String| regex!("^(?:[^er]|r[0-7]$)").is_match(name);
        let on_x86 = self.0.keys().any(is_x86).then(|| self.x86_address(mnemonic, operands)).flatten();
        on_x86.or_else(|| self.0.keys().any(is_arm).then(|| self.arm_address(mnemonic, operands))?)
    }

    fn x86_address(&self, mnemonic: &str, operands: &str) -> Option<u64> {
        let in_memory = |operand: &str| operand.contains('(') && operand.contains(')');
        let uses_stack = regex!("^(?:push|pop|call)[lwq]?$").is_match(mnemonic);
        match operands.split(',').collect::<Vec<_>>()[..] {
            [only] if in_memory(only) && (uses_stack || mnemonic.starts_with("set")) => self.based(only),
            [_] if uses_stack => self.first_of(STACK_POINTER),
            [source, target] => match (in_memory(source), in_memory(target)) {
                (true, true) => None,
                (true, false) => self.based(source),
                (false, true) => self.based(target),
                (false, false) => self.absolute(target).or_else(|| self.absolute(source)),
            },
            [_, _, _] => self.indexed(operands),
            [first, _, _, _] if first.contains('(') => self.indexed(operands),
            [first, _, _, _] => self.indexed(&operands[first.len() + 1..]),
            _ => None,
        }
    }

    /// `0x10(%rax)`
    fn based(&self, operand: &str) -> Option<u64> {
        let found = regex!(r"^\*?(-?0x[0-9a-f]+|)\(%([a-z0-9]+)\)").captures(operand)?;
        Some(self.offset(self.value(&found[2])?, integer(&found[1], 16).unwrap_or(0)))
    }

    /// `0x10(%rax,%rbx,8)`
    fn indexed(&self, operand: &str) -> Option<u64> {
        let found = regex!(r"^(-?0x[0-9a-f]+|)\(%([a-z0-9]+),%([a-z0-9]+),([0-9]+)\)").captures(operand)?;
        let scaled = self.value(&found[3])?.wrapping_mul(hex(&found[4])?);
        Some(self.offset(self.value(&found[2])?.wrapping_add(scaled), integer(&found[1], 16).unwrap_or(0)))
    }

    fn absolute(&self, operand: &str) -> Option<u64> {
        let value = integer(&regex!(r"^\$?(-?0x[0-9a-f]+)").captures(operand)?[1], 16)?;
        Some(u64::try_from(value).unwrap_or_else(|_| self.offset(0, value)))
    }

    fn arm_address(&self, mnemonic: &str, operands: &str) -> Option<u64> {
        if !operands.contains(',') {
            let traps = mnemonic == "brk" || mnemonic == ".inst" && operands.ends_with("; undefined");
            return self.first_of(PROGRAM_COUNTER).filter(|_| traps);
        }
        if !mnemonic.starts_with("ldr") && !mnemonic.starts_with("str") {
            return None;
        }
        let found = regex!(r"^[^,]*,\s*\[([^,]*)(?:,([^,]*))?\]$").captures(operands)?;
        let offset = found.get(2).map_or("0".to_owned(), |offset| offset.as_str().replace('#', ""));
        let radix = if offset.trim().starts_with("0x") { 16 } else { 10 };
        Some(self.offset(self.value(&found[1])?, integer(&offset, radix)?))
    }

    /// Adds as the processor does, wrapping at its width.
    fn offset(&self, base: u64, offset: i128) -> u64 {
        let wide = self.0.contains_key("rax") || self.0.contains_key("x0");
        base.wrapping_add(offset as u64) & if wide { u64::MAX } else { u32::MAX.into() }
    }

    fn first_of<const N: usize>(&self, names: [&str; N]) -> Option<u64> {
        names.iter().find_map(|name| self.0.get(*name).copied())
    }

    /// Also of a register that is part of a dumped one, such as `eax` or `ah`.
    fn value(&self, name: &str) -> Option<u64> {
        let low_half = |whole: String| Some(self.first_of([whole.as_str()])? & 0xffff_ffff);
        let word = |letter: char| self.first_of([&format!("e{letter}x"), &format!("r{letter}x")]);
        self.first_of([name]).or_else(|| match name.as_bytes() {
            [b'e', ..] => low_half(format!("r{}", &name[1..])),
            [b'w', ..] => low_half(format!("x{}", &name[1..])),
            &[letter, b'x'] => Some(word(letter.into())? & 0xffff),
            &[letter, b'h'] => Some((word(letter.into())? >> 8) & 0xff),
            &[letter, b'l'] => Some(word(letter.into())? & 0xff),
            _ => None,
        })
    }
}
