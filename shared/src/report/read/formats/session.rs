//! Which of the stops in a debugger's session is the crash.

use super::names_function;
use crate::report::Report;

/// A program may handle a signal and go on, so it is the last that is in its code.
/// It may be shown several times: without its callers, and again below a handler that aborts.
pub fn fatal_stop(mut stops: Vec<Report>) -> Option<Report> {
    // What follows an abort is another run.
    let is_abort = |stop: &Report| stop.kind.as_deref() == Some("SIGABRT");
    let abort = stops.iter().position(is_abort).unwrap_or(stops.len());
    stops.truncate(abort + stops[abort..].iter().take_while(|stop| is_abort(stop)).count());
    let top = |stop: &Report| stop.cleaned_frames().next().map(|it| (it.function.clone(), it.line));
    let last = stops.iter().rev().find(|stop| names_function(&stop.stacks)).map(top);
    let shown = || stops.iter().filter(|stop| last.as_ref().is_none_or(|last| top(stop) == *last));
    let fullest = shown().max_by_key(|stop| stop.stacks.first().map(|stack| stack.frames.len()))?;
    let cause = if last.is_some() { shown().next()? } else { fullest };
    Some(Report { stacks: fullest.stacks.clone(), ..cause.clone() })
}
