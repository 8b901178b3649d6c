//! Making one report of all that the formats found in a crash's logs.

use super::formats::{Finding, Weight};
use super::scan::{contains_any, starts_with_any};
use crate::report::{Report, StackRole};

/// The weightiest finding leads, the first among equals. The others add what it lacks.
pub fn choose(mut findings: Vec<Finding>) -> Option<Report> {
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.weight));
    let lead = cause_of_stop(&findings).unwrap_or(0);
    let Finding { mut report, weight } = (lead < findings.len()).then(|| findings.remove(lead))?;
    for other in findings {
        match other.weight {
            Weight::Stop if report.stack(StackRole::Crash).is_none() && weight != Weight::MemoryError => {
                report.stacks.splice(..0, other.report.stacks);
            }
            Weight::LastWords if weight != Weight::MemoryError => add_last_words(&mut report, other.report),
            Weight::Recoverable | Weight::Leak | Weight::MemoryError
                if other.report.format != report.format =>
            {
                let (format, kind) = (other.report.format, other.report.kind.unwrap_or_default());
                report.notes.push(format!("The log also holds a report by {format}: {kind}."));
            }
            _ => {}
        }
    }
    Some(report)
}

/// A fuzzer or a debugger sees only the signal with which a panic or a failed check ends.
fn cause_of_stop(findings: &[Finding]) -> Option<usize> {
    let stop = &findings.first().filter(|first| first.weight == Weight::Stop)?.report;
    let kind = stop.kind.as_deref().unwrap_or("");
    let passes_through = |prefixes: &[&str]| {
        let mut functions =
            stop.stacks.iter().flat_map(|stack| &stack.frames).filter_map(|frame| frame.function.as_deref());
        functions.any(|function| starts_with_any(function, prefixes))
    };
    let endings = ["ABRT", "ILL", "TRAP", "BREAK", "BAD_INSTRUCTION", "DEADLY SIGNAL", "FUZZ TARGET EXITED"];
    let deliberate = contains_any(&kind.to_ascii_uppercase(), &endings)
        || passes_through(&["core::panicking::", "std::panicking::rust_panic"]);
    let in_ubsan = passes_through(&["__ubsan_handle"]);
    findings.iter().position(|finding| match finding.weight {
        Weight::Panic => deliberate || stop.stacks.is_empty(),
        Weight::Exception => kind == "fuzz target exited",
        Weight::Recoverable => {
            in_ubsan || stop.format == finding.report.format && same_line(stop, &finding.report)
        }
        _ => false,
    })
}

fn same_line(stop: &Report, warning: &Report) -> bool {
    let line = stop.cleaned_frames().next().and_then(|frame| frame.line);
    line.is_none() || line == warning.location.as_ref().and_then(|place| place.line)
}

fn add_last_words(report: &mut Report, words: Report) {
    if report.message.is_some() || report.assertion.is_some() {
        return;
    }
    report.message = match (words.format.as_str(), words.kind, words.message) {
        ("cxx", Some(kind), Some(message)) => Some(format!("uncaught {kind}: {message}")),
        ("cxx", Some(kind), None) if !kind.contains(" called") => Some(format!("uncaught {kind}")),
        (_, kind, message) => message.or(kind),
    };
    report.assertion = words.assertion;
    report.location = report.location.take().or(words.location);
    if report.stack(StackRole::Crash).is_none() {
        report.stacks.splice(..0, words.stacks);
    }
}
