//! Making one report of all that the formats found in a crash's logs.

use super::formats::{Finding, Weight, names_function};
use super::scan::{base_name, contains_any, starts_with_any};
use crate::report::vocabulary::Words;
use crate::report::{FOLDED_ABORT_LINES, Frame, Report, Stack, StackRole};

/// The weightiest finding leads, the first among equals. The others add what it lacks.
pub fn choose(mut findings: Vec<Finding>) -> Option<Report> {
    if let Some(warning) = outlived_warning(&findings) {
        findings[warning].weight = Weight::Recoverable;
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.weight));
    let lead = cause_of_stop(&findings).unwrap_or(0);
    findings.get(lead).filter(|finding| finding.weight > Weight::Aside)?;
    let Finding { mut report, weight } = findings.remove(lead);
    for other in findings {
        match other.weight {
            Weight::Stop if weight != Weight::MemoryError => borrow_stack(&mut report, other.report.stacks),
            Weight::Aside if other.report.format == "java" && weight == Weight::Stop => {
                borrow_stack(&mut report, other.report.stacks);
            }
            Weight::Aside if is_deliberate(&report) && is_heeded(&report, &other.report) => {
                add_last_words(&mut report, other.report)
            }
            Weight::Remark if is_deliberate(&report) && stops_at(&report, &other.report) => {
                add_last_words(&mut report, other.report)
            }
            Weight::LastWords if weight != Weight::MemoryError => add_last_words(&mut report, other.report),
            Weight::Recoverable | Weight::Leak | Weight::MemoryError
                if other.report.format != report.format || may_go_on(&other.report) =>
            {
                let (format, kind) = (other.report.format, other.report.kind.unwrap_or_default());
                report.notes.push(format!("The log also holds a report by {format}: {kind}."));
            }
            _ => {}
        }
    }
    Some(report)
}

fn may_go_on(report: &Report) -> bool {
    matches!(report.format.as_str(), "tsan" | "msan") && report.kind.as_deref() != Some("heap-use-after-free")
}

/// A race or an uninitialised value, if the program then died in a function that the report does not name.
fn outlived_warning(findings: &[Finding]) -> Option<usize> {
    let at = findings.iter().position(|it| it.weight == Weight::MemoryError && may_go_on(&it.report))?;
    let named = || findings[at].report.stacks.iter().flat_map(|stack| &stack.frames);
    let is_elsewhere = |death: &Report| {
        let top =
            death.cleaned_frames().next().or(death.location.as_ref()).and_then(|it| it.function.as_ref());
        top.is_some() && named().all(|frame| frame.function.as_ref() != top)
    };
    let is_death = |it: &Finding| {
        it.weight == Weight::LastWords || it.weight == Weight::Stop && !is_deliberate(&it.report)
    };
    findings.iter().any(|it| is_death(it) && is_elsewhere(&it.report)).then_some(at)
}

/// A fuzzer or a debugger sees only the signal with which a panic or a failed check ends.
fn cause_of_stop(findings: &[Finding]) -> Option<usize> {
    let stop = &findings.first().filter(|first| first.weight == Weight::Stop)?.report;
    let kind = stop.kind.as_deref().unwrap_or("");
    let deliberate = is_deliberate(stop);
    let in_ubsan = passes_through(stop, &["__ubsan_handle"]);
    findings.iter().position(|finding| match finding.weight {
        Weight::Panic => deliberate || stop.stacks.is_empty(),
        Weight::Exception => kind == "fuzz target exited",
        Weight::Recoverable => {
            in_ubsan
                || stop.format == "signal" && same_function(stop, &finding.report)
                || stop.format == finding.report.format && same_line(stop, &finding.report)
        }
        _ => false,
    })
}

fn passes_through(report: &Report, prefixes: &[&str]) -> bool {
    let frames = report.stacks.iter().flat_map(|stack| &stack.frames);
    frames.filter_map(|frame| frame.function.as_deref()).any(|function| starts_with_any(function, prefixes))
}

/// Whether the program stopped itself, rather than faulted.
fn is_deliberate(stop: &Report) -> bool {
    let endings = [
        "ABRT",
        "ILL",
        "TRAP",
        "BREAK",
        "BAD_INSTRUCTION",
        "DEADLY SIGNAL",
        "FUZZ TARGET EXITED",
        "UNREACHABLE",
        "ABNORMAL",
    ];
    contains_any(&stop.kind.as_deref().unwrap_or("").to_ascii_uppercase(), &endings)
        || passes_through(stop, &["core::panicking::", "std::panicking::rust_panic"])
}

/// A complaint that programs may survive was fatal, unless the stack shows that something else was.
fn is_heeded(stop: &Report, complaint: &Report) -> bool {
    !names_function(&stop.stacks)
        || passes_through(stop, &["g_log", "_g_log", "llvm::report_"])
        // An optimiser makes one call of all aborts in a function, so its line says little.
        || aborts_in_file_of(stop, complaint).next().is_some()
}

/// Words that may only tell of progress count if they come from the function that aborts, and not from a caller.
fn stops_at(stop: &Report, words: &Report) -> bool {
    let Some(said) = &words.location else { return false };
    let distance =
        |frame: &Frame| Some(frame.line?.abs_diff(said.line?)).filter(|_| is_in_file_of(frame, said));
    let nearest = stop.cleaned_frames().filter_map(distance).min();
    aborts_in_file_of(stop, words).any(|frame| match distance(frame) {
        // Clang gives a folded abort no line, so one with a column is where it says.
        None => nearest.is_none_or(|lines| lines > 1),
        Some(lines) => {
            Some(lines) == nearest && lines <= if frame.column.is_some() { 1 } else { FOLDED_ABORT_LINES }
        }
    })
}

fn is_in_file_of(frame: &Frame, said: &Frame) -> bool {
    frame.file.as_deref().map(base_name) == said.file.as_deref().map(base_name)
}

/// The frame that aborts, and those that it does so for.
fn aborts_in_file_of<'r>(stop: &'r Report, words: &'r Report) -> impl Iterator<Item = &'r Frame> {
    let is_routine = |frame: &&Frame| Words::of(frame.function.as_deref().unwrap_or("")).aborts_for_caller();
    let routines = stop.cleaned_frames().take_while(is_routine).count();
    let frames = stop.cleaned_frames().take(routines + 1);
    frames.filter(|frame| words.location.as_ref().is_some_and(|said| is_in_file_of(frame, said)))
}

fn same_function(stop: &Report, warning: &Report) -> bool {
    let [stopped, warned] =
        [stop, warning].map(|it| it.cleaned_frames().find_map(|frame| frame.function.as_ref()));
    stopped.is_none() || stopped == warned
}

fn same_line(stop: &Report, warning: &Report) -> bool {
    let line = stop.cleaned_frames().next().and_then(|frame| frame.line);
    // A wrong number stops nothing by itself.
    let is_arithmetic =
        contains_any(warning.kind.as_deref().unwrap_or(""), &["integer overflow", "shift", "conversion"]);
    line.is_none() && (!is_arithmetic || is_deliberate(stop))
        || line == warning.location.as_ref().and_then(|place| place.line)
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
    borrow_stack(report, words.stacks);
}

/// Takes another finding's stack if the report has none, or if the other is better symbolised.
fn borrow_stack(report: &mut Report, stacks: Vec<Stack>) {
    let is_whole = stacks.first().is_some_and(|stack| stack.frames.len() > 1);
    let gains_names = !names_function(&report.stacks) && names_function(&stacks);
    if is_whole && (gains_names || gains_lines(report, &stacks[0])) {
        report.stacks.retain(|stack| stack.role != StackRole::Crash);
    }
    if report.stack(StackRole::Crash).is_none() {
        report.stacks.splice(..0, stacks);
    }
}

/// A program's own backtrace names only the functions that are exported, and a sanitizer then prints the same calls in full.
fn gains_lines(report: &Report, other: &Stack) -> bool {
    let Some(own) = report.stack(StackRole::Crash) else { return false };
    let first_named = own.own_frames().find_map(|frame| frame.function.as_ref());
    first_named.is_some()
        && own.own_frames().all(|frame| frame.line.is_none())
        && other.own_frames().any(|frame| frame.line.is_some() && frame.function.as_ref() == first_named)
}
