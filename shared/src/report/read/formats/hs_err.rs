//! A crash of the JVM: its `hs_err` file, or the head of that, which it also prints.

use super::{Finding, Weight, crash, crash_stack};
use crate::report::Frame;
use crate::report::read::scan::{self, after, before, find_line, first_word};
use crate::report::read::symbol::function_name;
use crate::report::read::{MAX_FRAMES, runtime};

pub const HEADLINE: &str = "A fatal error has been detected by the Java Runtime";

pub fn read(lines: &[&str]) -> Option<Finding> {
    let (start, _) = find_line(lines, |line| after(line, HEADLINE))?;
    let lines = &lines[start + 1..];
    let mut head = lines.iter().filter_map(|line| Some(line.strip_prefix("# ")?.trim_start()));
    let mut report = crash("java", before(head.next().unwrap_or("fatal error"), " ("));
    report.address = lines.iter().find_map(|line| scan::hex(after(line, "si_addr: ")?));
    let rows = lines.iter().skip_while(|line| !line.starts_with("Native frames:")).skip(1);
    let rows = rows.take_while(|line| !line.is_empty() && !line.starts_with("Java frames:"));
    let mut frames: Vec<_> = rows.filter_map(|line| frame(line)).take(MAX_FRAMES + 1).collect();
    if frames.is_empty() {
        frames.extend(head.skip_while(|text| *text != "Problematic frame:").nth(1).and_then(frame));
    }
    mark(&mut frames);
    report.stacks = crash_stack(frames);
    Weight::Panic.of(report)
}

/// The JVM's own frames lead only in a thread without others, such as its collector's.
fn mark(frames: &mut [Frame]) {
    runtime::mark_native(frames);
    for frame in frames.iter_mut().filter(|frame| frame.module.is_none()) {
        frame.runtime = frame.function.as_deref().is_some_and(runtime::is_java_runtime);
    }
    let is_jvm = |frame: &Frame| {
        frame
            .module
            .as_deref()
            .is_some_and(|name| scan::starts_with_any(name, &["libjvm.", "jvm.", "libjli."]))
    };
    if frames.iter().any(|frame| !frame.runtime && !is_jvm(frame)) {
        frames.iter_mut().for_each(|frame| frame.runtime |= is_jvm(frame));
    }
}

/// `C  [libcodec.so+0x1139]  decode+0x10`, `j  a.B.run(I)V+4`, or compiled, `J 52 c2 a.B.run(I)V (9 bytes) @ …`
fn frame(text: &str) -> Option<Frame> {
    let (kind, text) = text.split_once(' ')?;
    if matches!(kind, "j" | "J") {
        let method = before(text, "(").split_whitespace().next_back()?;
        return Some(Frame { function: scan::non_empty(before(method, "$$Lambda")), ..Frame::default() });
    }
    let (place, symbol) = after(text, "[")?.split_once(']')?;
    let (module, offset) = place.rsplit_once('+').unwrap_or((first_word(place), ""));
    let function = function_name(before(symbol, "+0x"));
    Some(Frame { function, module: scan::non_empty(module), offset: scan::hex(offset), ..Frame::default() })
}
