//! What a report says about its bug, without what varies from run to run.

use serde::{Deserialize, Serialize};

use crate::report::vocabulary::Words;
use crate::report::{Frame, Report, Stack, StackRole, normalize_message};

use super::IgnoreList;
use super::fault::{Fault, is_fortified};
use super::memory;
use super::names::is_accessor;
use super::places::{self, CYCLE_SIZE, Place, clipped, cycle, folded, own_places, stated_place};

/// Distinct functions kept of the crashing stack, and of each other stack.
const STACK_DEPTH: usize = 8;
const RELATED_DEPTH: usize = 4;
/// Rust's runtime takes ten functions to get from a panic to an abort.
const NAMELESS_ABORT_DEPTH: usize = 14;

/// The instruction by which WebAssembly aborts. Node gives it as the message.
const WASM_ABORT: &str = "unreachable";

/// The format and the kind of a failure that is no crash.
pub(super) const FAILURE: &str = "failure";

/// The parts of a report that grouping uses.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Evidence {
    pub(super) fault: Fault,
    /// The program's own frames, innermost first, each function once. For a stack overflow, its cycle.
    pub(super) stack: Vec<Place>,
    pub(super) kind: String,
    /// The assertion's text, or the message without its values.
    pub(super) message: String,
    pub(super) write: Option<bool>,
    /// Bytes accessed, unless the input chose them.
    pub(super) size: Option<u64>,
    /// The fault is inside a library routine such as `memcpy`.
    pub(super) indirect: bool,
    /// The JVM's own function in which it faulted. The console's account of the crash names no other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) routine: Option<String>,
    /// The stack starts in no known code, as after a call through a bad pointer.
    #[serde(default)]
    pub(super) jumped: bool,
    /// The access may have landed anywhere, so nothing is known of its object.
    #[serde(default)]
    pub(super) wild: bool,
    /// The access is before the start of its block.
    #[serde(default)]
    pub(super) below: bool,
    /// The memory was freed by `realloc` or its like.
    #[serde(default)]
    pub(super) moved: bool,
    /// The memory was freed on purpose: through a bare wrapper of `free`, and not by a destructor.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) freed_directly: bool,
    /// The block is a `std::vector`'s.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) in_vector: bool,
    /// The failed check is of an argument, as GLib's `g_return_if_fail` is, and so blames the caller.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) precondition: bool,
    /// The variable that was overflowed, or the type that an object had when its cast failed.
    pub(super) variable: Option<String>,
    pub(super) allocation: Vec<Place>,
    /// Where the memory was freed, the other side of a race, or where an uninitialised value was made.
    pub(super) related: Vec<Place>,
    /// The outermost frame of the stack that holds the bug. Its line tells builds apart.
    pub(super) entry: Option<Place>,
}

impl Evidence {
    /// `None` if the report is of no crash, or has neither frames nor a message.
    pub fn of(report: &Report, ignored: &IgnoreList) -> Option<Self> {
        if !report.crashed {
            return None;
        }
        let places = |role| report.stack(role).map(|stack| own_places(stack, ignored)).unwrap_or_default();
        let mut fault = Fault::of(report);
        let mut stack = places(StackRole::Crash);
        if let Some(stated) = stated_place(report, ignored).filter(|_| stack.is_empty() || fault.is_exact()) {
            if fault == Fault::Abort {
                places::unfold_abort(&mut stack, &stated);
            }
            places::correct_top(&mut stack, stated);
        }
        let roles = [StackRole::Free, StackRole::Conflict, StackRole::Origin];
        let mut related = roles.into_iter().map(places).find(|stack| !stack.is_empty()).unwrap_or_default();
        let is_far = report.distance.is_some() && memory::is_wild(report);
        if fault == Fault::Freed && (related.is_empty() || is_far) {
            fault = Fault::Bounds;
        }
        let wild = fault == Fault::Bounds && memory::is_wild(report) && !is_fortified(report);
        match fault {
            Fault::Freed => related = memory::past_wrappers(related),
            Fault::Bounds if !stack.is_empty() => related.clear(),
            _ => {}
        }
        let allocation = places(StackRole::Allocation);
        let freed_directly = fault == Fault::Freed && memory::is_freed_directly(&related, &allocation);
        let allocation = match memory::past_wrappers(allocation) {
            _ if wild => Vec::new(),
            stack if fault == Fault::Freed => memory::from_constructor(stack),
            stack => stack,
        };
        let message = match (&report.assertion, &report.message) {
            (Some(assertion), _) if fault == Fault::Assertion => clipped(&assertion.text),
            (_, Some(message)) => clipped(&normalize_message(message)),
            (Some(assertion), None) => clipped(&assertion.text),
            (None, None) => String::new(),
        };
        // Node's ten frames often end within the routines of a panic.
        if stack.is_empty() && related.is_empty() && matches!(&*message, "" | WASM_ABORT) {
            return None;
        }
        let entry = match fault {
            Fault::Recursion => None,
            Fault::Freed => related.last().cloned(),
            _ => stack.last().cloned(),
        };
        let top = report.stack(StackRole::Crash).and_then(|stack| stack.frames.first());
        let indirect = top.is_some_and(is_library_routine);
        // Where such a stack ends, and so what the tool says of it, is chance.
        let sampled = matches!(fault, Fault::Recursion | Fault::Hang) && !stack.is_empty();
        let access = report.access.as_ref().filter(|_| !sampled);
        let kind = report.kind.as_deref().unwrap_or(if report.format == FAILURE { FAILURE } else { "crash" });
        let is_deep = !indirect && is_nameless_abort(fault, kind, &message, &stack);
        let depth = if is_deep { NAMELESS_ABORT_DEPTH } else { STACK_DEPTH };
        Some(Self {
            fault,
            stack: if fault == Fault::Recursion { cycle(stack) } else { folded(stack, depth) },
            kind: kind.into(),
            message: if sampled { String::new() } else { message },
            write: access.map(|access| access.write).or(is_fortified(report).then_some(true)),
            size: access.and_then(|access| access.size).filter(|_| !indirect && fault != Fault::Leak),
            indirect: indirect && !sampled,
            routine: top
                .filter(|top| report.format == "java" && top.runtime && top.module.is_some())
                .and_then(Place::of)
                .map(|place| place.function),
            jumped: !sampled && top.is_some_and(Frame::is_unknown_code),
            wild,
            below: !wild && report.distance.is_some_and(|bytes| bytes < 0),
            moved: fault == Fault::Freed && report.stack(StackRole::Free).is_some_and(memory::was_moved),
            freed_directly,
            in_vector: fault == Fault::Bounds
                && !wild
                && report.stack(StackRole::Allocation).is_some_and(memory::is_of_vector),
            precondition: fault == Fault::Assertion
                && report.stack(StackRole::Crash).is_some_and(is_logged_by_glib),
            variable: report.variable.clone().or_else(|| memory::actual_type(report)),
            allocation: folded(allocation, RELATED_DEPTH),
            related: folded(related, if fault == Fault::Freed { STACK_DEPTH } else { RELATED_DEPTH }),
            entry,
        })
    }

    /// Crashes with equal keys are in one group, whatever else is grouped with them.
    pub fn key(&self) -> String {
        let depth = match self.fault {
            Fault::Recursion => CYCLE_SIZE,
            _ if self.hides_its_abort() => NAMELESS_ABORT_DEPTH,
            Fault::Error | Fault::Assertion => self.leading_helpers() + 1,
            _ => self.leading_helpers().max(2) + 1,
        };
        let places = |stack: &[Place], depth| -> String {
            let each = |it: &Place| {
                format!("{}\t{}\t{}\t{}\t{}\n", it.function, it.file, it.line, it.column, it.code)
            };
            stack.iter().take(depth).map(each).collect()
        };
        let parts = [
            format!("{:?} {}", self.fault, self.kind),
            self.message.clone(),
            self.variable.clone().unwrap_or_default(),
            places(&self.stack, depth),
            places(&self.related, self.related_depth()),
            places(&self.allocation, 2),
            places(self.entry.as_slice(), 1),
        ];
        blake3::hash(parts.join("\0").as_bytes()).to_hex()[..32].to_owned()
    }

    /// How many frames of the related stack may decide the bug.
    pub(super) fn related_depth(&self) -> usize {
        self.related.iter().take_while(|place| memory::releases(place)).count().max(2) + 1
    }

    /// Whether the routines that abort are linked in without names, so that any frame may still be one of them.
    pub(super) fn hides_its_abort(&self) -> bool {
        !self.indirect && is_nameless_abort(self.fault, &self.kind, &self.message, &self.stack)
    }

    pub(super) fn leading_helpers(&self) -> usize {
        let general = |name: &str| name.is_empty() || is_accessor(name) || Words::of(name).only_checks();
        self.stack.iter().take_while(|place| general(&place.function)).count().max(self.precondition.into())
    }
}

/// An assertion states its own place.
fn is_nameless_abort(fault: Fault, kind: &str, message: &str, stack: &[Place]) -> bool {
    let aborts = kind.ends_with("ABRT") || kind.contains(WASM_ABORT) || message == WASM_ABORT;
    aborts && fault != Fault::Assertion && stack.first().is_some_and(Place::lacks_symbols)
}

/// GLib logs a broken precondition, and prints its other assertions itself.
fn is_logged_by_glib(stack: &Stack) -> bool {
    stack
        .frames
        .iter()
        .take_while(|frame| frame.runtime)
        .any(|frame| frame.function.as_deref() == Some("g_log"))
}

/// `memcpy`, `strlen` and their like, as opposed to inlined accessors of a standard library.
fn is_library_routine(frame: &Frame) -> bool {
    frame.runtime && frame.function.as_deref().is_none_or(|name| !name.contains("::"))
}
