//! How much a crash may matter to security, from its kind, its access and its address.

use super::scan::{contains_any, starts_with_any};
use crate::report::Severity::{Critical, High, Low, Medium, Unknown};
use crate::report::{AddressClass, Report, Severity, StackRole};

/// Words of a kind, in lower case, and what they mean. The first row that matches decides.
#[rustfmt::skip]
const BY_KIND: &[(&[&str], Severity, &str)] = &[
    (&["double-free", "double free", "bad-free", "invalid free", "invalid-free", "invalid pointer"], High,
        "Memory is freed twice or was never allocated, which corrupts the heap."),
    (&["stack smashing", "buffer overflow detected", "stack_buffer_overrun", "stack buffer overrun"], High,
        "A write went past a buffer, and a run-time check stopped the program."),
    (&["heap corruption", "heap_corruption", "memory corruption", "poison overwritten", "redzone overwritten"], High, HEAP_IS_CORRUPT),
    (&["command injection", "remote code execution"], Critical, "The input reaches a shell or an interpreter."),
    (&["path traversal", "prototype pollution", "request forgery"], High,
        "The input chooses a file, a host or a property that it should not reach."),
    (&["negative-size-param"], High, "A negative size is used as a huge one."),
    (&["jump to the invalid address"], Critical, "The program jumps to an address that holds no code."),
    (&["does not point to an object", "incorrect function type", "control flow integrity", "bad-cast"], High,
        "An object or a function is used as the wrong type."),
    (&["accessviolation"], Medium, "Native or unsafe code makes a bad memory access."),
    (&["out of bounds", "insufficient space"], Medium, OUTSIDE),
    (&["uninit", "infoleak"], Medium, "An uninitialised value is used, which may leak or steer the program."),
    (&["data race", "data-race", "concurrent map"], Medium, "Threads use the same memory without synchronisation."),
    (&["mismatch", "overlap"], Medium, "A memory function is misused, which may corrupt data."),
    (&["fuzzersecurityissuecritical"], Critical, "Jazzer rates this finding critical."),
    (&["fuzzersecurityissuehigh"], High, "Jazzer rates this finding high."),
    (&["fuzzersecurityissuemedium"], Medium, "Jazzer rates this finding medium."),
    (&["leak", " lost"], Low, "A resource is never released."),
    (&["timeout", "hung", "lockup", "stall", "deadlock"], Low, HANGS),
    (&["out-of-memory", "out of memory", "outofmemory", "memoryerror", "allocation", "calloc-overflow", "bad_alloc", "rss"], Low,
        "The program asks for too much memory: a denial of service at most."),
    (&["fpe", "division by zero", "divide", "arithmetic", "floating point", "int_overflow"], Low,
        "An arithmetic fault stops the program."),
    (&["null pointer", "null-ptr", "null-deref"], Low, "A null pointer is used, which normally only stops the program."),
];

/// Formats whose runtime checks what the program does.
const LANGUAGES: [&str; 13] = [
    "python", "java", "node", "go", "rust", "cxx", "dotnet", "ruby", "php", "lua", "zig", "swift", "wasmtime",
];
/// Overflows of a number, not of a buffer.
const ARITHMETIC: [&str; 6] = ["calloc-", "valloc-", "allocarray-", "integer-", "shift-", "cast-"];
const HEAP_IS_CORRUPT: &str = "The allocator found the heap corrupted or a bad pointer freed.";
const OUTSIDE: &str = "An index or a pointer is outside its object.";
/// How Node words the trap that Wasmtime gives as a kind.
const WASM_BOUNDS: &str = "memory access out of bounds";
const UNDEFINED: &str = "Undefined behaviour, with no sign of a bad memory access.";
const HANGS: &str = "The program hangs or is very slow: a denial of service at most.";
const ORDERLY: &str = "An unhandled error stops the program in an orderly way.";
const BAD_ACCESSES: [&str; 12] = [
    "out-of-bounds",
    "tail-overwritten",
    "invalid-access",
    "user-memory-access",
    "-overflow",
    "-underflow",
    "use-after-",
    "tag-mismatch",
    "unknown-crash",
    "invalid read",
    "invalid write",
    "wild-",
];
const MEMORY_SIGNALS: [&str; 9] = [
    "general protection",
    "page fault",
    "access_violation",
    "segv",
    "segmentation",
    "bus",
    "access-violation",
    "access violation",
    "bad_access",
];
const HEAP_CHECKS: [&str; 8] = [
    "Scudo ERROR: invalid",
    "free(): ",
    "malloc(): ",
    "realloc(): ",
    "munmap_chunk",
    "corrupt",
    "malloc_consolidate",
    "double free",
];

pub fn is_stack_exhaustion(report: &Report) -> bool {
    let words = [
        "stack-overflow",
        "stack overflow",
        "Stack overflow",
        "StackOverflow",
        "RecursionError",
        "SystemStackError",
        "call stack exhausted",
    ];
    // A debugger does not say why the signal came.
    let is_deep = report.stack(StackRole::Crash).is_some_and(|stack| stack.frames.len() >= super::MAX_FRAMES);
    report.kind.as_deref().is_some_and(|kind| contains_any(kind, &words) || is_deep && kind == "SIGSEGV")
        || report.message.as_deref().is_some_and(|text| {
            starts_with_any(text, &["stack overflow", "C stack overflow", "Maximum call stack"])
        })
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
    let managed = LANGUAGES.contains(&report.format.as_str());
    let aborted = report.format == "glibc" || contains_any(&kind, &["abrt", "abort", "deadly signal"]);
    if let Some(rated) = jazzer_rating(report) {
        rated
    } else if is_stack_exhaustion(report) {
        (Low, "Recursion uses up the stack: a denial of service at most.")
    } else if report.assertion.is_some() {
        (Low, "An assertion stops the program. Builds without it may go on in a bad state.")
    } else if aborted && contains_any(message, &HEAP_CHECKS) && !message.starts_with("uncaught ") {
        (High, HEAP_IS_CORRUPT)
    } else if kind == "runtimeerror" && message == WASM_BOUNDS {
        (Medium, OUTSIDE)
    } else if managed && is_exception(report, &kind) {
        (Low, ORDERLY)
    } else if kind.starts_with("jump to") && report.address_class() == AddressClass::Null {
        memory_signal(report)
    } else if contains_any(&kind, &BAD_ACCESSES) && !contains_any(&kind, &ARITHMETIC) {
        bad_access(report, &kind)
    } else if contains_any(&kind, &MEMORY_SIGNALS)
        && (!managed || kind.starts_with("sig") || kind.contains(' '))
    {
        memory_signal(report)
    } else if let Some(found) = by_kind(&kind).or_else(|| by_check(message).filter(|_| aborted || managed)) {
        found
    } else if report.format == "miri" && kind == "undefined behavior" {
        in_miri(message)
    } else if report.format == "kernel" {
        (Low, "A check of the kernel fails, with no sign of a bad memory access.")
    } else if report.format == "ubsan" || contains_any(&kind, &ARITHMETIC) {
        (Low, UNDEFINED)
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
        && !contains_any(kind, &["fuzzersecurity", "memoryerror", "bad_alloc", "timeout", "accessviolation"])
}

/// The cause of a rated finding leads the report, and the finding is the label of another stack.
fn jazzer_rating(report: &Report) -> Option<(Severity, &'static str)> {
    let rated = report.stacks.iter().find(|stack| stack.label.contains("FuzzerSecurityIssue"))?;
    by_kind(&rated.label.to_ascii_lowercase())
}

/// Miri has one kind for everything, and does not say whether an access reads or writes.
fn in_miri(message: &str) -> (Severity, &'static str) {
    if contains_any(message, &["has been freed", "got freed"]) {
        (High, "Memory is used after its lifetime.")
    } else if contains_any(message, &["memory access failed", "out-of-bounds"])
        && !message.contains("null pointer")
    {
        (Medium, OUTSIDE)
    } else {
        let known = ["uninitialized", "Data race"].into_iter().find(|words| message.contains(words));
        known.and_then(|words| by_kind(&words.to_ascii_lowercase())).unwrap_or((Low, UNDEFINED))
    }
}

fn stops_itself(report: &Report, kind: &str) -> bool {
    let mut frames = report.stack(StackRole::Crash).into_iter().flat_map(|stack| &stack.frames);
    report.format == "assertion"
        || kind == "deadly signal" && report.message.is_some()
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
