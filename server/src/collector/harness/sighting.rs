//! Telling the crashes of one build apart.

use crashyard_shared::logs::Logs;
use crashyard_shared::report::{self, Frame, Report, normalize_message};

use crate::collector::digest::digest;
use crate::collector::likeness;

const KEYED_FRAMES: usize = 64;
const PATH_FRAMES: usize = 8;

/// Such a crash is caught wherever it happens to be.
fn stops_anywhere(report: &Report) -> bool {
    matches!(report.kind.as_deref(), Some("timeout" | "stack-overflow"))
}

/// The same for crashes that took the same instructions. It needs no symbols, which cost far more than the run.
pub fn key_of(log: &[u8]) -> Option<String> {
    let report = Some(report::parse(Logs::from_stderr(log))).filter(|report| report.crashed)?;
    let frames =
        report.stacks.iter().flat_map(|stack| stack.frames.iter().take(KEYED_FRAMES)).chain(&report.location);
    let mut places = Vec::from_iter(frames.map(|frame| (frame.offset, &frame.function, frame.line)));
    if stops_anywhere(&report) {
        let all = std::mem::take(&mut places);
        // The cycle, or the outer frames of a hang.
        places.extend(
            all.iter()
                .skip(4)
                .filter(|place| report.is_hang() || all.iter().filter(|it| it == place).count() > 2),
        );
        places.sort();
        places.dedup();
    }
    let message = report.message.as_deref().filter(|_| places.is_empty()).map(normalize_message);
    Some(digest(&[format!("{:?} {message:?} {places:?}", report.kind).as_bytes()]))
}

pub fn faulting_function(report: &Report) -> Option<&str> {
    report.cleaned_frames().find_map(|frame| frame.function.as_deref())
}

fn statement(report: &Report) -> Option<(&Option<String>, Option<u32>)> {
    report.cleaned_frames().next().map(|Frame { function, line, .. }| (function, *line))
}

/// On one build: the same statement fails in the same way, whoever called it, or grouping joins the two.
pub fn is_same_fault(one: &Report, other: &Report) -> bool {
    let has_line = statement(one).is_some_and(|it| it.1.is_some());
    one.kind == other.kind && has_line && statement(one) == statement(other) || likeness::alike(one, other)
}

/// On one build: the same fault, reached in the same way.
pub fn is_repeat(first: &Report, again: &Report) -> bool {
    is_same_fault(first, again) && is_same_path(first, again)
}

/// On any two builds: the same fault below the same callers.
pub fn is_same_path(one: &Report, other: &Report) -> bool {
    let callers = |report: &Report| {
        let mut functions = Vec::from_iter(report.cleaned_frames().map(|frame| frame.function.clone()));
        functions.dedup();
        functions.truncate(PATH_FRAMES);
        functions
    };
    match stops_anywhere(one) {
        true => one.kind == other.kind && likeness::alike_across_builds(one, other),
        false => {
            one.kind == other.kind
                && callers(one) == callers(other)
                && likeness::alike_across_builds(one, other)
        }
    }
}
