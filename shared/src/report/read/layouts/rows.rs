//! Layouts with one frame to a line, each named after where it comes from.

use crate::report::Frame;
use crate::report::read::scan::{self, after, before, first_word};
use crate::report::read::symbol::function_name;

/// Shorter hexadecimal numbers are offsets or values.
const MIN_ADDRESS_DIGITS: usize = 6;

/// What follows the address with which `text` starts.
fn past_address(text: &str) -> Option<&str> {
    let digits = text.strip_prefix("0x").unwrap_or(text);
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_hexdigit());
    (digits.len() - rest.len() >= MIN_ADDRESS_DIGITS).then_some(rest.trim_start())
}

/// `#00 pc 0001c4a8  /lib/module.so (offset 0x1000) (function+40) (BuildId: 5b1c)`
pub fn android(line: &str) -> Option<Frame> {
    let offset = scan::number(line.strip_prefix('#')?)?.1.trim_start().strip_prefix("pc ")?;
    let mut module = past_address(offset)?;
    let mut function = None;
    while let Some((rest, inside)) = scan::trailing_group(module) {
        if inside != "deleted" && !scan::starts_with_any(inside, &["BuildId: ", "offset 0x"]) {
            let distance = inside.rsplit_once('+').filter(|(_, bytes)| scan::number(bytes).is_some());
            function = function_name(distance.map_or(inside, |(symbol, _)| symbol));
        }
        module = rest.trim_end();
    }
    Some(Frame { function, module: scan::non_empty(module), offset: scan::hex(offset), ..Frame::default() })
}

/// `#01: function[module +0x12]`, and once symbolised `#01: function (file:3)` or `[file:3]`.
pub fn mozilla(line: &str) -> Option<Frame> {
    let text = scan::number(line.strip_prefix('#')?)?.1.strip_prefix(": ")?;
    let bracketed = text.strip_suffix(']').and_then(|text| text.rsplit_once('['));
    let (symbol, origin) = bracketed.or_else(|| scan::trailing_group(text))?;
    let origin = match origin.rsplit_once(" +") {
        Some((module, offset)) => {
            Frame { module: scan::non_empty(module), offset: scan::hex(offset.trim()), ..Frame::default() }
        }
        None => scan::source_place(origin)?,
    };
    Some(Frame { function: function_name(symbol), ..origin })
}

/// glog and folly: `@ 0x55c7b0e4417a function`. Abseil has the frame's size before the function.
pub fn glog(line: &str) -> Option<Frame> {
    let text = past_address(line.strip_prefix('@')?.trim_start())?;
    let text = scan::number(text).map_or(text.trim_start_matches("(unknown)"), |(_, rest)| rest).trim_start();
    Some(if text.starts_with("(unknown)") { Frame::default() } else { super::numbered::frame(text) })
}

/// `backtrace_symbols`: `module(function+0x1f) [0x7f5e229b845f]`. Ruby adds `file:3`.
pub fn glibc(line: &str) -> Option<Frame> {
    let (call, place) = match line.split_once("[0x") {
        Some((call, rest)) => (call.trim_end(), past_address(rest)?.strip_prefix(']')?.trim_start()),
        // An inlined function has no address.
        None => line.rsplit_once(' ').filter(|(call, _)| call.starts_with('/') && call.ends_with(')'))?,
    };
    let place = if place.is_empty() { Frame::default() } else { scan::source_place(place)? };
    let (module, symbol) = scan::trailing_group(call).unwrap_or((call, ""));
    if module.contains(' ') && !module.contains('/') {
        return None;
    }
    let (symbol, distance) = symbol.rsplit_once('+').unwrap_or((symbol, ""));
    let function = function_name(symbol).filter(|name| !name.starts_with("0x"));
    let offset = scan::hex(distance).filter(|_| function.is_none());
    Some(Frame { function, module: scan::non_empty(module), offset, ..place })
}

/// Chromium and V8: `function [0x00007FFB113FFCF2+18] (file:3)`
pub fn windows(line: &str) -> Option<Frame> {
    let (symbol, rest) = line.split_once(" [0x")?;
    let (distance, place) = past_address(rest)?.split_once(']')?;
    if symbol == "(No symbol)" {
        return Some(Frame::default());
    }
    let place = scan::trailing_group(place).map_or("", |(_, place)| place);
    distance.starts_with('+').then(|| Frame { function: function_name(symbol), ..scan::frame_at(place) })
}

/// `3  module  0x1004b04c4 function + 180 (file.c:50)`. Without symbols, the function is the module's address.
pub fn darwin(line: &str) -> Option<Frame> {
    let (module, rest) = scan::number(line)?.1.split_once("0x")?;
    let call = past_address(rest).filter(|_| module.starts_with([' ', '\t']))?.trim_end_matches(" [inlined]");
    // KSCrash gives the module's address and the offset first, and then the function in parentheses.
    let named =
        scan::trailing_group(call).filter(|(start, it)| start.starts_with("0x") && it.contains(" + "));
    let call = named.map_or(call, |(_, function)| function);
    let (symbol, rest) = call.rsplit_once(" + ").unwrap_or((call, ""));
    let module = scan::non_empty(module).filter(|module| module != "???");
    let place = scan::frame_at(scan::trailing_group(rest).map_or("", |(_, place)| place));
    if symbol.starts_with('0') || symbol == "<unavailable>" {
        let offset = scan::number(rest).map(|(offset, _)| offset).filter(|_| module.is_some());
        return Some(Frame { module, offset, ..place });
    }
    Some(Frame { function: function_name(symbol), module, ..place })
}

/// `4: 0xb78db3 function(int) [module]`, where the function may be missing.
pub fn node(line: &str) -> Option<Frame> {
    let text = past_address(scan::number(line)?.1.strip_prefix(": ")?)?.strip_suffix(']')?;
    let (symbol, module) = text.rsplit_once('[').filter(|(symbol, _)| !symbol.starts_with("- "))?;
    Some(Frame {
        function: function_name(symbol.trim()),
        module: scan::non_empty(module),
        ..Frame::default()
    })
}

/// `<0x000055555556a1c4> [func:function file:a.c line:3 module:/bin/a]`
pub fn honggfuzz(line: &str) -> Option<Frame> {
    let fields = after(past_address(line.strip_prefix('<')?)?, "[func:")?.strip_suffix(']')?;
    let (symbol, place) = fields.rsplit_once(" file:")?;
    let function = function_name(symbol).filter(|name| name != "UNKNOWN");
    Some(Frame {
        offset: scan::hex(&line[1..]).and_then(offset_in_program).filter(|_| function.is_none()),
        function,
        file: scan::non_empty(before(place, " line:")),
        line: after(place, " line:").map(first_word).and_then(scan::line_number).filter(|line| *line > 0),
        module: after(place, " module:").and_then(scan::non_empty),
        ..Frame::default()
    })
}

/// Two addresses that are further apart are taken to be in different modules.
pub const MAX_PROGRAM_BYTES: u64 = 1 << 28;

/// For a program whose place is not random, as under honggfuzz and GDB. `None` for a library or a wild address.
pub fn offset_in_program(address: u64) -> Option<u64> {
    const LINKED_AT: u64 = 0x40_0000;
    match address {
        LINKED_AT..MAX_PROGRAM_BYTES => Some(address),
        // Where Linux loads it on x86-64 and on Arm.
        _ => [0x5555_5555_4000, 0xaaaa_aaaa_0000]
            .into_iter()
            .find_map(|base| address.checked_sub(base).filter(|it| *it < MAX_PROGRAM_BYTES)),
    }
}
