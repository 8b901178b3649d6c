//! The families of faults. Each has its own idea of where a bug is.

use serde::{Deserialize, Serialize};

use crate::report::{AddressClass, Report, StackRole};

/// A bare segmentation fault under this many frames is a stack overflow.
const EXHAUSTED_STACK: usize = 200;
pub const FORTIFIED: &str = "buffer overflow detected";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fault {
    /// An access outside its object, wherever it landed.
    Bounds,
    Null,
    /// A use after free or a second free.
    Freed,
    Uninitialised,
    Race,
    Recursion,
    Hang,
    /// An allocation that is too large.
    Exhaustion,
    Leak,
    Assertion,
    /// The program or the C library gave up, for a reason that the top frame may not hold.
    Abort,
    /// A panic, an exception or undefined behaviour, reported at the very expression.
    Error,
}

/// Words in a report's kind, in lower case. The first match counts.
const BY_KIND: &[(Fault, &[&str])] = &[
    (Fault::Recursion, &["stack-overflow", "stack overflow", "stackoverflow", "recursionerror"]),
    (Fault::Recursion, &["systemstackerror", "call stack exhausted"]),
    (Fault::Hang, &["timeout", "task hung", "soft lockup", "rcu stall"]),
    (Fault::Leak, &["leak", "definitely lost"]),
    (Fault::Race, &["data race", "data-race"]),
    (Fault::Uninitialised, &["uninitiali", "uninit-value"]),
    (
        Fault::Exhaustion,
        &["out-of-memory", "out of memory", "allocation-size", "allocation size", "alloc-over"],
    ),
    (Fault::Null, &["null pointer", "null-deref", "null-ptr-deref"]),
    (Fault::Bounds, &["buffer-", "container-", "-param", "unknown-crash", "use-after-", "tag-mismatch"]),
    (Fault::Bounds, &["invalid read", "invalid write", "out of bounds", "insufficient space"]),
    (Fault::Bounds, &["segv", "segmentation", "sigbus", "bad_access", "access-violation"]),
    (Fault::Bounds, &["-out-of-bounds", "page fault", "general protection fault", "tail-overwritten"]),
    (Fault::Abort, &["abrt", "abort", "deadly signal", "sigill", "sigtrap", "fuzz target exited"]),
    (Fault::Abort, &["breakpoint", "illegal-instruction", "illegal instruction", "bad_instruction"]),
];

/// What runtimes say of a stack overflow under a kind that they also use for other things.
const RECURSION_MESSAGES: &[&str] = &["maximum call stack", "stack overflow", "overflowed its stack"];

impl Fault {
    pub fn of(report: &Report) -> Self {
        let kind = report.kind.as_deref().unwrap_or_default().to_lowercase();
        let message = report.message.as_deref().unwrap_or_default().to_lowercase();
        if report.stack(StackRole::Free).is_some_and(|stack| stack.own_frames().next().is_some()) {
            return Self::Freed;
        }
        if RECURSION_MESSAGES.iter().any(|words| message.contains(words)) {
            return Self::Recursion;
        }
        if is_fortified(report) {
            return Self::Bounds;
        }
        let listed = BY_KIND.iter().find(|(_, words)| words.iter().any(|word| kind.contains(word)));
        let named = match kind.as_str() {
            "bus" => Self::Bounds,
            "ill" | "trap" => Self::Abort,
            _ if matches!(report.format.as_str(), "glibc" | "cxx") => Self::Abort,
            _ => listed.map_or(Self::Error, |&(fault, _)| fault),
        };
        let exception = kind.ends_with("error") || kind.ends_with("exception");
        match named {
            Self::Hang | Self::Leak | Self::Abort | Self::Uninitialised if exception => Self::Error,
            // `assert(ok)` checks what its caller worked out, so its text does not name the bug.
            Self::Abort if report.assertion.as_ref().is_some_and(|it| !is_bare(&it.text)) => Self::Assertion,
            Self::Bounds if report.address_class() == AddressClass::Null => Self::Null,
            Self::Bounds if is_exhausted_stack(report, &kind) => Self::Recursion,
            other => other,
        }
    }

    /// As it is in stored keys.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bounds => "bounds",
            Self::Null => "null",
            Self::Freed => "freed",
            Self::Uninitialised => "uninitialised",
            Self::Race => "race",
            Self::Recursion => "recursion",
            Self::Hang => "hang",
            Self::Exhaustion => "exhaustion",
            Self::Leak => "leak",
            Self::Assertion => "assertion",
            Self::Abort => "abort",
            Self::Error => "error",
        }
    }

    /// Whether the tool names the exact expression, so that another column means another place.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::Error | Self::Assertion | Self::Abort)
    }
}

/// `_FORTIFY_SOURCE` aborts at the very call that a sanitizer would report.
pub fn is_fortified(report: &Report) -> bool {
    [&report.kind, &report.message].into_iter().flatten().any(|text| text == FORTIFIED)
}

fn is_bare(condition: &str) -> bool {
    condition.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// Debuggers and `faulthandler` do not say why the signal came.
fn is_exhausted_stack(report: &Report, kind: &str) -> bool {
    ["sigsegv", "segmentation", "bad_access"].iter().any(|word| kind.contains(word))
        && report.own_frames().count() >= EXHAUSTED_STACK
}
