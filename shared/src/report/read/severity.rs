//! How much a crash may matter to security, from its kind, its access and its address.

use super::scan::contains_any;
use crate::report::Severity::{Critical, High, Low, Medium, Unknown};
use crate::report::{AddressClass, Report, Severity, StackRole};

/// Words of a kind, in lower case, and what they mean. The first row that matches decides.
#[rustfmt::skip]
const BY_KIND: &[(&[&str], Severity, &str)] = &[
    (&["double-free", "double free", "bad-free", "invalid free", "invalid-free", "invalid pointer"], High,
        "Memory is freed twice or was never allocated, which corrupts the heap."),
    (&["stack smashing", "buffer overflow detected", "stack_buffer_overrun", "stack buffer overrun"], High,
        "A write went past a buffer, and a run-time check stopped the program."),
    (&["heap corruption", "heap_corruption"], High, HEAP_IS_CORRUPT),
    (&["negative-size-param"], High, "A negative size is used as a huge one."),
    (&["jump to the invalid address"], Critical, "The program jumps to an address that holds no code."),
    (&["does not point to an object", "incorrect function type", "control flow integrity"], High,
        "An object or a function is used as the wrong type."),
    (&["out of bounds", "insufficient space"], Medium, "An index or a pointer is outside its object."),
    (&["uninitiali"], Medium, "An uninitialised value is used, which may leak or steer the program."),
    (&["data race", "concurrent map"], Medium, "Threads use the same memory without synchronisation."),
    (&["mismatch", "overlap"], Medium, "A memory function is misused, which may corrupt data."),
    (&["fuzzersecurityissuecritical"], Critical, "Jazzer rates this finding critical."),
    (&["fuzzersecurityissuehigh"], High, "Jazzer rates this finding high."),
    (&["fuzzersecurityissuemedium"], Medium, "Jazzer rates this finding medium."),
    (&["leak", " lost"], Low, "A resource is never released."),
    (&["timeout"], Low, "The program hangs or is very slow: a denial of service at most."),
    (&["out-of-memory", "outofmemory", "memoryerror", "allocation", "calloc-overflow", "bad_alloc", "rss"], Low,
        "The program asks for too much memory: a denial of service at most."),
    (&["fpe", "division by zero", "divide", "arithmetic", "floating point", "int_overflow"], Low,
        "An arithmetic fault stops the program."),
    (&["null pointer"], Low, "A null pointer is used, which normally only stops the program."),
];

const HEAP_IS_CORRUPT: &str = "The allocator found the heap corrupted or a bad pointer freed.";
const ORDERLY: &str = "An unhandled error stops the program in an orderly way.";
const BAD_ACCESSES: [&str; 8] = [
    "-overflow",
    "-underflow",
    "use-after-",
    "tag-mismatch",
    "unknown-crash",
    "invalid read",
    "invalid write",
    "wild-",
];
const MEMORY_SIGNALS: [&str; 7] =
    ["access_violation", "segv", "segmentation", "bus", "access-violation", "access violation", "bad_access"];
const HEAP_CHECKS: [&str; 7] =
    ["free(): ", "malloc(): ", "realloc(): ", "munmap_chunk", "corrupt", "malloc_consolidate", "double free"];

pub fn is_stack_exhaustion(report: &Report) -> bool {
    let words = ["stack-overflow", "stack overflow", "Stack overflow", "StackOverflow", "RecursionError"];
    // A debugger does not say why the signal came.
    let is_deep = report.stack(StackRole::Crash).is_some_and(|stack| stack.frames.len() >= super::MAX_FRAMES);
    report.kind.as_deref().is_some_and(|kind| contains_any(kind, &words) || is_deep && kind == "SIGSEGV")
        || report
            .message
            .as_deref()
            .is_some_and(|text| text == "stack overflow" || text.starts_with("Maximum call stack"))
}

pub fn judge(report: &Report) -> (Severity, String) {
    let (severity, reason) = rule(report);
    (severity, reason.into())
}

fn rule(report: &Report) -> (Severity, &'static str) {
    if !report.crashed {
        return (Unknown, "The logs hold no crash.");
    }
    let Some(kind) = report.kind.as_deref().map(str::to_ascii_lowercase) else {
        return (Unknown, "The failure is no crash, so its effect cannot be told from the logs.");
    };
    let message = report.message.as_deref().unwrap_or("");
    let managed = matches!(report.format.as_str(), "python" | "java" | "node" | "go" | "rust" | "cxx");
    let aborted = report.format == "glibc" || contains_any(&kind, &["abrt", "abort", "deadly signal"]);
    if is_stack_exhaustion(report) {
        (Low, "Recursion uses up the stack: a denial of service at most.")
    } else if report.assertion.is_some() {
        (Low, "An assertion stops the program. Builds without it may go on in a bad state.")
    } else if aborted && contains_any(message, &HEAP_CHECKS) && !message.starts_with("uncaught ") {
        (High, HEAP_IS_CORRUPT)
    } else if managed && is_exception(report, &kind) {
        (Low, ORDERLY)
    } else if kind.starts_with("jump to") && report.address_class() == AddressClass::Null {
        memory_signal(report)
    } else if contains_any(&kind, &BAD_ACCESSES) && !kind.contains("alloc") {
        bad_access(report, &kind)
    } else if contains_any(&kind, &MEMORY_SIGNALS)
        && (!managed || kind.starts_with("sig") || kind.contains(' '))
    {
        memory_signal(report)
    } else if let Some(found) = by_kind(&kind).or_else(|| by_check(message).filter(|_| aborted || managed)) {
        found
    } else if report.format == "ubsan" {
        (Low, "Undefined behaviour, with no sign of a bad memory access.")
    } else if managed {
        (Low, ORDERLY)
    } else if stops_itself(report, &kind) {
        (Low, "The program stops itself.")
    } else if contains_any(&kind, &["ill", "bad_instruction"]) && kind != "sigkill" {
        (Low, "An illegal instruction is nearly always a trap that a check has placed.")
    } else if matches!(report.format.as_str(), "tsan" | "valgrind") {
        (Medium, "A lock, a thread or a system call is misused.")
    } else {
        (Unknown, "The log does not say enough about the fault. A build with AddressSanitizer would.")
    }
}

/// The name of an exception's class is the programmer's choice, and says nothing of memory.
fn is_exception(report: &Report, kind: &str) -> bool {
    report.format != "go"
        && !kind.contains(' ')
        && !kind.starts_with("sig")
        && !contains_any(kind, &["fuzzersecurity", "memoryerror", "bad_alloc", "timeout"])
}

fn stops_itself(report: &Report, kind: &str) -> bool {
    let mut frames = report.stack(StackRole::Crash).into_iter().flat_map(|stack| &stack.frames);
    report.format == "assertion"
        || contains_any(kind, &["abrt", "abort", "trap", "exited", "break"])
        || frames.any(|frame| {
            frame.runtime && frame.function.as_deref().is_some_and(|name| name.ends_with("abort"))
        })
}

fn by_kind(kind: &str) -> Option<(Severity, &'static str)> {
    BY_KIND
        .iter()
        .find(|(words, ..)| contains_any(kind, words))
        .map(|&(_, severity, reason)| (severity, reason))
}

/// A run-time check that names the fault only in its message.
fn by_check(message: &str) -> Option<(Severity, &'static str)> {
    ["stack smashing", "buffer overflow detected", "concurrent map"]
        .into_iter()
        .find(|check| message.trim_start_matches("*** ").starts_with(check))
        .and_then(by_kind)
}

fn bad_access(report: &Report, kind: &str) -> (Severity, &'static str) {
    let write = report.access.as_ref().is_some_and(|access| access.write);
    let stale =
        kind.contains("use-after-") && !kind.contains("poison") || report.stack(StackRole::Free).is_some();
    match (stale, write) {
        _ if report.address_class() == AddressClass::Null => memory_signal(report),
        (true, true) => {
            (Critical, "A write to memory after its lifetime can change whatever lives there now.")
        }
        (true, false) => (High, "A read of memory after its lifetime takes whatever lives there now."),
        (false, true) => (Critical, "A write outside a buffer can change other data or the flow of control."),
        (false, false) => (Medium, "A read outside a buffer can leak other data."),
    }
}

fn memory_signal(report: &Report) -> (Severity, &'static str) {
    match (report.address_class(), report.access.as_ref().map(|access| access.write)) {
        (AddressClass::Null, _) => (Low, "The address is near null, which normally only stops the program."),
        (AddressClass::Other, Some(true)) => {
            (High, "A write through a wild pointer may be steered to valid memory.")
        }
        (AddressClass::Other, _) => {
            (Medium, "An access through a wild pointer may be steered to valid memory.")
        }
        (AddressClass::None, _) => (Medium, "A bad memory access; the log does not give its address."),
    }
}
