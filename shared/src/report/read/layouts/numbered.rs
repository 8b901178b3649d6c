//! `#3 0x4005d4 in function file.c:3:9`: the sanitizers' layout, which LLVM, Chromium and systemd vary a little.

use crate::report::Frame;
use crate::report::read::scan::{self, after, before};
use crate::report::read::symbol::{EXPORT_REACH, function_name};

pub fn line(line: &str) -> Option<Frame> {
    split(line).map(|(_, text)| frame(text))
}

/// The number of a frame and the text after its address. libFuzzer's `#12 NEW cov:` is no frame.
pub fn split(line: &str) -> Option<(u64, &str)> {
    let (number, rest) = scan::number(&line[line.find('#')? + 1..])?;
    // Fuchsia numbers inlined frames `#3.1`.
    let rest = rest.strip_prefix('.').and_then(scan::number).map_or(rest, |(_, rest)| rest);
    let rest = rest.strip_prefix(' ')?.trim_start();
    if rest.starts_with("0x") {
        let text = rest.split_once(' ').map_or("", |(_, text)| text.trim_start());
        return Some((number, text.strip_prefix("in ").unwrap_or(if text == "in" { "" } else { text })));
    }
    // ThreadSanitizer prints no address.
    (line.starts_with('#')
        && (rest.ends_with(')') && rest.contains("+0x") || rest.contains(" /") && rest.contains(':')))
    .then_some((number, rest))
}

/// `function file:line:column (module+0x12) (BuildId: 34)`, where every part is optional.
pub fn frame(text: &str) -> Frame {
    let mut frame = Frame::default();
    // All that systemd says of an address in no module.
    let mut text = text.trim_end_matches("(n/a + 0x0)").trim_end_matches("(n/a)").trim_end();
    // Chromium puts the place in square brackets, and Fuchsia the module in angle brackets.
    if let Some((call, place)) = text.strip_suffix(']').and_then(|text| text.rsplit_once(" ["))
        && let Some(place) = scan::source_place(place)
    {
        return Frame { function: function_name(call), ..place };
    } else if text.ends_with(|c: char| c.is_ascii_hexdigit())
        && let Some((rest, offset)) = text.rsplit_once('+')
        && let Some(rest) = rest.strip_suffix('>')
        && let Some((call, module)) = rest.rsplit_once(" <").or_else(|| Some(("", rest.strip_prefix('<')?)))
    {
        (frame.module, frame.offset, text) = (scan::non_empty(module), scan::hex(offset), call);
    }
    while let Some((rest, inside)) = scan::trailing_group(text)
        && (rest.is_empty() || rest.ends_with(' '))
    {
        if let Some((module, offset)) = inside.rsplit_once("+0x").or_else(|| inside.rsplit_once(" + 0x")) {
            frame.module = scan::non_empty(before(before(module, ":x86_64"), ":arm64"));
            frame.offset = scan::hex(offset);
        } else if inside.contains(".so") && !inside.contains(' ') || rest == "n/a " {
            frame.module = scan::non_empty(inside);
        } else if !scan::starts_with_any(inside, &["BuildId: ", "<unknown module>", "discriminator "]) {
            break;
        }
        text = rest.trim_end();
    }
    let (function, place) = split_place(text.strip_suffix(" <null>").unwrap_or(text));
    if let Some(place) = place.filter(|place| !place.starts_with("??") && !place.starts_with("<null>")) {
        let place = scan::frame_at(place);
        (frame.file, frame.line, frame.column) = (place.file, place.line, place.column);
    }
    // For code that it has merged, an optimiser gives the program's function a library's header and no line.
    if frame.line.is_none() && function.contains('(') && !before(function, "(").contains("std::") {
        frame.file = frame.file.filter(|file| !file.contains("/include/c++/"));
    }
    // ClusterFuzz names the library where it has no symbol.
    if function == "[vdso]" || function.contains(".so.") || function.ends_with(".so") {
        frame.module = scan::non_empty(function);
    } else if !is_far_past_export(function, &frame) {
        frame.function = function_name(before(function, "+0x"));
    }
    frame
}

fn is_far_past_export(function: &str, frame: &Frame) -> bool {
    let is_of_windows = |module: &str| {
        module
            .rsplit_once('.')
            .is_some_and(|(_, ending)| ["dll", "exe"].iter().any(|it| ending.eq_ignore_ascii_case(it)))
    };
    frame.file.is_none()
        && frame.module.as_deref().is_some_and(is_of_windows)
        && after(function, "+0x").and_then(scan::hex) >= Some(EXPORT_REACH)
}

/// Both the function and the path may hold spaces.
fn split_place(text: &str) -> (&str, Option<&str>) {
    let bytes = text.as_bytes();
    let starts_path = |&space: &usize| matches!(bytes[space + 1..], [b'/', b'A'..=b'z' | b'.' | b'0'..=b'9', ..] | [b'A'..=b'z', b':', b'\\' | b'/', ..]);
    let is_place = |&space: &usize| {
        let word = &text[space + 1..];
        !word.ends_with([')', '>', ']'])
            && (word.contains('.') && !word.contains("::")
                || scan::file_and_line(word).1.is_some()
                || word.ends_with(":0")
                || matches!(word, "??:?" | "_asan_rtl_"))
    };
    match memchr::memchr_iter(b' ', bytes).find(starts_path).or_else(|| text.rfind(' ').filter(is_place)) {
        Some(space) => (&text[..space], Some(&text[space + 1..])),
        None if text.starts_with('/') => ("", Some(text)),
        None => (text, None),
    }
}
