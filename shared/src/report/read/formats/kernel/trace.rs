//! The stacks of a report of the kernel.

use super::headline;
use crate::report::read::layouts::numbered;
use crate::report::read::scan::{self, after, before, contains_any, starts_with_any};
use crate::report::read::symbol::function_name;
use crate::report::read::{MAX_STACKS, push_frame, runtime};
use crate::report::{Frame, Stack, StackRole};

/// What each architecture calls the instruction pointer.
const COUNTERS: [&str; 7] = ["RIP: ", "EIP: ", "EIP is at ", "pc : ", "PC is at ", "epc : ", "NIP "];
/// And the return address, which is all that is left after a jump to a bad address.
const LINKS: [&str; 2] = ["lr : ", "LR is at "];

/// Words of the line above a stack, its role and its label. The first row that matches decides.
#[rustfmt::skip]
const HEADINGS: [(&[&str], StackRole, &str); 7] = [
    (&["Call Trace:", "Call trace:", "Stack Trace:", "acktrace:", "backtrace (crc", "NMI backtrace"], StackRole::Crash, "Crashing stack"),
    (&["Freed by task", "freed by task", "Freed:", "INFO: Freed in"], StackRole::Free, "Freed"),
    (&["llocated by task", "Allocated:", "INFO: Allocated in"], StackRole::Allocation, "Allocated"),
    (&["Uninit was created", "Local variable "], StackRole::Origin, "Uninitialised value created"),
    (&[" bytes by task ", " bytes by interrupt "], StackRole::Conflict, "Other access"),
    (&["Uninit was stored"], StackRole::Other, "Uninitialised value stored"),
    (&["-> #", "work creation:", " at:", "page last ", "page_owner"], StackRole::Other, "Related stack"),
];

/// The function that the headline has `named` stands in for an instruction pointer that is not shown.
pub fn stacks(lines: &[&str], named: Option<Frame>, is_hang: bool) -> Vec<Stack> {
    let mut stacks = vec![new_stack(0)];
    let (mut counter, mut link, mut lock) = (Vec::new(), None, None);
    for line in lines.iter().filter(|line| !line.ends_with("(unreliable)")) {
        let has_trace = stacks.iter().any(|stack| stack.role == StackRole::Crash && !stack.frames.is_empty());
        let open = stacks.len() - 1;
        if let Some(text) = COUNTERS.iter().find_map(|name| line.strip_prefix(name)) {
            // Within a trace, it is where an exception or an interrupt came. Old kernels repeat it last, with `RSP`.
            let frames = if has_trace { &mut stacks[open].frames } else { &mut counter };
            let text = if text.contains("RSP") { "" } else { text };
            frame(text.trim_start_matches("0010:")).into_iter().for_each(|frame| push_frame(frames, frame));
        } else if let Some(text) = LINKS.iter().find_map(|name| line.strip_prefix(name)) {
            link = link.or_else(|| frame(text));
        } else if let Some(text) = after(line, "}, at: ") {
            lock = lock.or_else(|| frame(text));
        } else if let Some(frame) = frame(line).or_else(|| numbered::line(line).filter(|_| open > 0)) {
            // A stall's report may begin with RCU's own thread, which is only waiting.
            if frame.function.as_deref() == Some("rcu_gp_kthread") {
                (stacks[open].role, stacks[open].label) = (StackRole::Other, "RCU's thread".into());
            }
            push_frame(&mut stacks[open].frames, frame);
        } else if has_trace && ends_report(line)
            || !is_hang && (link.is_some() || !counter.is_empty()) && begins_another(line)
        {
            break;
        } else if let Some(row) = HEADINGS.iter().position(|(words, ..)| contains_any(line, words)) {
            match HEADINGS[row].1 {
                StackRole::Crash if has_trace => break,
                // Of a race's two accesses, the first stands for the crash.
                StackRole::Conflict if !has_trace => {}
                // Lockdep lists many stacks before the one that matters.
                _ if stacks.len() == MAX_STACKS => stacks[open] = new_stack(row),
                _ => stacks.push(new_stack(row)),
            }
        }
    }
    stacks.retain(|stack| !stack.frames.is_empty());
    let lacks_trace = stacks.iter().all(|stack| stack.role != StackRole::Crash);
    if counter.is_empty() {
        // Where a lock was taken is no part of a trace, but some reports have nothing else.
        counter.extend(named.or(link).or(lock.filter(|_| lacks_trace)));
    }
    if !counter.is_empty() && lacks_trace {
        stacks.push(new_stack(0));
    }
    stacks.sort_by_key(|stack| stack.role != StackRole::Crash);
    for stack in &mut stacks {
        if stack.role == StackRole::Crash {
            put_on_top(&mut stack.frames, std::mem::take(&mut counter));
        }
        runtime::mark_kernel(&mut stack.frames, is_hang);
    }
    stacks
}

fn new_stack(row: usize) -> Stack {
    let (_, role, label) = HEADINGS[row];
    Stack { role, label: label.into(), frames: Vec::new() }
}

fn ends_report(line: &str) -> bool {
    starts_with_any(
        line,
        &["=====", "---[ end", "------------[ cut", "Kernel panic", "Showing all locks", "Sending NMI"],
    ) || starts_with_any(line, &["BUG: ", "WARNING: ", "unreferenced object"])
        || headline::read(line).is_some()
}

/// Below the registers of a report whose trace is missing. A panic there still prints the same trace.
fn begins_another(line: &str) -> bool {
    line.starts_with("---[ end trace") || headline::read(line).is_some_and(|it| it.message.is_empty())
}

/// Some architectures repeat the faulting function in the trace; on others the trace begins with its caller.
fn put_on_top(frames: &mut Vec<Frame>, counter: Vec<Frame>) {
    let function = counter.last().map(|frame| &frame.function);
    if !frames.iter().any(|frame| Some(&frame.function) == function) {
        let top = runtime::kernel_reporting_frames(frames);
        frames.splice(top..top, counter);
    }
}

/// `[<ffffffff81000000>] function+0x1c4/0x230 file.c:3 [module]`, or `function file.c:3 [inline]`.
/// One behind `?` is a stale word on the stack.
pub fn frame(line: &str) -> Option<Frame> {
    let line =
        ["<IRQ>", "</IRQ>", "<EOI>"].iter().fold(line, |line, tag| line.trim_start_matches(tag)).trim_start();
    // 32-bit Arm names each function together with its caller.
    let call = before(line, " from [<");
    let has_address = starts_with_any(call, &["[<", "#", "([<"]);
    let call = if has_address { call.rsplit(">]").next()? } else { call };
    let call =
        if call.starts_with('[') { call.rsplit("] ").find(|part| part.contains("+0x"))? } else { call };
    let mut words = call.split_whitespace();
    let symbol = words.next()?.trim_matches(['(', ')']);
    let place = words.next().and_then(scan::source_place);
    let (name, is_frame) = match symbol.split_once("+0x") {
        Some((name, distance)) => (name, after(distance, "/0x").is_some()),
        None if call.ends_with(')') && line.contains(" from [<") => (symbol, true),
        None => (symbol, place.is_some() && (line.ends_with("[inline]") || line.contains(" inline "))),
    };
    let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$'));
    (is_frame && is_name).then(|| Frame { function: function_name(name), ..place.unwrap_or_default() })
}
