//! What a report says of the block that was accessed: where it was sized, and how it was freed.

use crate::report::vocabulary::Words;
use crate::report::{Frame, Report, Stack, StackRole};

use super::evidence::Evidence;
use super::places::{Place, clipped};

/// A sanitizer describes the nearest block. So many bytes away, that may be any.
const FAR: u64 = 32;
/// How far out constructors are looked for.
const CONSTRUCTOR_DEPTH: usize = 6;

/// A free that says nothing of the bug.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sweeper<'a> {
    Collector,
    /// What the harness calls when it is done with a whole document.
    Teardown(&'a str),
    /// Without frame pointers, the stack may end within the wrappers that every block goes through.
    Unseen,
}

impl<'a> Sweeper<'a> {
    pub fn of(evidence: &'a Evidence) -> Option<Self> {
        let free = if evidence.moved || evidence.allocation.is_empty() { &[][..] } else { &evidence.related };
        let routines = free.iter().take_while(|place| releases(place)).count();
        if free.iter().take(routines + 2).any(|place| Words::of(&place.function).collects()) {
            return Some(Self::Collector);
        }
        // A function that goes on to use what it freed has the bug itself.
        let is_wrapper = |last: &Place| {
            releases(last) && !evidence.stack.iter().any(|it| it.function == last.function && it != last)
        };
        if routines > 0 && routines == free.len() && evidence.entry.as_ref().is_some_and(is_wrapper) {
            return Some(Self::Unseen);
        }
        let caller =
            free.get(routines).filter(|&caller| routines > 0 && evidence.entry.as_ref() == Some(caller));
        caller.map(|_| Self::Teardown(&free[routines - 1].function))
    }
}

/// Whether the function frees what it is told to. So does all in a file that counts references.
pub fn releases(place: &Place) -> bool {
    Words::of(&place.function).releases() || place.file.to_lowercase().replace('_', "").contains("refcount")
}

/// Whether an access that left its object may have landed anywhere, so that the block described is chance.
pub fn is_wild(report: &Report) -> bool {
    let has_block = report.variable.is_some() || report.stack(StackRole::Allocation).is_some();
    // A copy that is far too long runs into its own source.
    let overlaps = report.kind.as_deref().is_some_and(|kind| kind.ends_with("-param-overlap"));
    !has_block || overlaps || report.distance.is_some_and(|bytes| bytes.unsigned_abs() >= FAR)
}

/// One cast serves many kinds of object, and each that fails it came there by a way of its own.
pub fn actual_type(report: &Report) -> Option<String> {
    let message = report.message.as_deref().filter(|_| report.format == "ubsan")?;
    Some(clipped(message.split_once(" is of type ")?.1))
}

/// Every block goes through the allocator's wrappers, so they say nothing of this one.
pub fn past_wrappers(mut stack: Vec<Place>) -> Vec<Place> {
    let wrappers = stack.iter().take_while(|place| Words::of(&place.function).wraps_allocator()).count();
    stack.drain(..wrappers.min(stack.len().saturating_sub(1)));
    stack
}

/// Whether the free goes through a bare wrapper, such as `xfree`, whose caller is no destructor.
pub fn is_freed_directly(free: &[Place], allocation: &[Place]) -> bool {
    let is_bare = |words: &Words| {
        words.only_frees() || allocation.iter().any(|place| words.frees_for(&Words::of(&place.function)))
    };
    let wrappers = free.iter().map(|place| Words::of(&place.function)).take_while(is_bare).count();
    wrappers > 0 && !free.get(wrappers).is_some_and(releases)
}

/// What an object was is said by the outermost constructor, and by who called that.
pub fn from_constructor(mut stack: Vec<Place>) -> Vec<Place> {
    let makes = |place: &Place| Words::of(&place.function).allocates();
    stack.drain(..stack.iter().take(CONSTRUCTOR_DEPTH).rposition(makes).unwrap_or(0));
    stack
}

pub fn is_of_vector(allocation: &Stack) -> bool {
    let library = allocation.frames.iter().take_while(|frame| frame.runtime);
    library.filter_map(|frame| frame.function.as_deref()).any(|name| name.contains("::vector<"))
}

/// Whether the block was freed by being moved to a larger one.
pub fn was_moved(free: &Stack) -> bool {
    fn name(frame: &Frame) -> &str {
        frame.function.as_deref().unwrap_or_default()
    }
    let inner =
        free.frames.iter().take_while(|it| it.runtime || Words::of(name(it)).wraps_allocator()).count();
    let (allocator, callers) = free.frames.split_at(inner);
    // Some programs free with `realloc(block, 0)`.
    allocator.iter().any(|frame| name(frame).to_lowercase().contains("realloc"))
        && callers.first().is_none_or(|caller| !name(caller).to_lowercase().contains("free"))
}
