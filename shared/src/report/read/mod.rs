//! From bytes to a finished report: decode, split into lines, let each format read, choose, describe.

mod choice;
mod formats;
mod layouts;
mod lines;
mod markers;
mod message;
mod runtime;
mod scan;
mod severity;
mod swift_symbol;
mod symbol;
mod text;
mod title;

pub use message::normalize_message;
pub(crate) use scan::base_name;
pub use symbol::function_name;
pub use text::{readable_text, without_colours};

use crate::logs::Logs;
use crate::report::{Frame, Report};

/// Raise it when the same logs would be read differently: stored reports are then derived again.
pub const PARSER_VERSION: i64 = 9;

/// Of one stack. Sanitizers print no more, and it holds several turns of any likely recursion.
const MAX_FRAMES: usize = 256;
const MAX_STACKS: usize = 16;
/// Of a message, an assertion, a name or a path.
const MAX_TEXT_BYTES: usize = 1000;

/// Never fails: logs that no format knows give a report with `crashed` false.
pub fn parse(logs: Logs) -> Report {
    let mut findings = Vec::new();
    for log in [logs.crashdata, logs.stderr, logs.stdout] {
        if !log.is_empty() {
            let text = readable_text(log);
            // A log that was copied from a web page has no-break spaces.
            let text = if text.contains("\u{a0}") { text.replace('\u{a0}', " ").into() } else { text };
            findings.extend(formats::read(&text));
        }
    }
    finish(choice::choose(findings).unwrap_or_else(|| Report { format: "none".into(), ..Report::default() }))
}

/// The report of a failure that is no crash, such as a wrong result.
pub fn failure(title: &str) -> Report {
    let message = scan::non_empty(title);
    finish(Report { format: "failure".into(), crashed: true, message, ..Report::default() })
}

fn finish(mut report: Report) -> Report {
    apply_limits(&mut report);
    report.title = title::title(&report);
    (report.severity, report.severity_reason) = severity::judge(&report);
    report
}

fn apply_limits(report: &mut Report) {
    report.stacks.retain(|stack| !stack.frames.is_empty());
    if report.stacks.len() > MAX_STACKS {
        report.stacks.truncate(MAX_STACKS);
        report.notes.push(format!("Only the first {MAX_STACKS} stacks are kept."));
    }
    if report.stacks.iter().any(|stack| stack.frames.len() > MAX_FRAMES) {
        report.stacks.iter_mut().for_each(|stack| stack.frames.truncate(MAX_FRAMES));
        report.notes.push(format!("Only the innermost {MAX_FRAMES} frames of a stack are kept."));
    }
}

/// Keeps one frame more than the limit, which tells [`apply_limits`] that some were left out.
fn push_frame(frames: &mut Vec<Frame>, frame: Frame) {
    if frames.len() <= MAX_FRAMES {
        frames.push(frame);
    }
}
