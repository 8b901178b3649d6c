//! Is a function the bug's own place, or a helper that several callers misuse, each in its own way?
//!
//! The answer comes from the memory, the messages and the calls that the set of crashes shows, and where
//! those leave it open, from the words of the function's name and the file that it is in.

use foldhash::{HashMap, HashSet};

use super::crash::{Call, Crash, FunctionId, function_at, path};
use super::fault::Fault;
use super::memory::releases;
use super::messages::{MESSAGE_DEPTH, is_about_bounds};
use super::names::is_accessor;
use super::partition::count_distinct;
use crate::report::vocabulary::{Words, scope_and_leaf};

/// So many callers of one faulty access are likelier to share a bug than to have one each.
pub const MANY_CALLERS: usize = 3;
/// The same, where the function's name says that it leaves the bounds to them.
const MANY_CALLERS_OF_ACCESSOR: usize = 5;
const HEADERS: [&str; 5] = [".h", ".hh", ".hpp", ".hxx", ".inl"];

/// The functions that the set's stacks show with more than one caller.
pub fn shared_functions(crashes: &[Crash]) -> HashSet<FunctionId> {
    let mut first_callers = HashMap::default();
    let stacks = crashes.iter().filter(|crash| crash.fault != Fault::Recursion).map(|crash| &crash.stack);
    let calls = stacks.flat_map(|stack| stack.windows(2)).map(|pair| (pair[0].function, pair[1].function));
    calls
        .filter(|&(callee, caller)| *first_callers.entry(callee).or_insert(caller) != caller)
        .map(|it| it.0)
        .collect()
}

/// Crashes of one fault whose sites agree down to `depth`.
pub struct Suspect<'s, 'a> {
    pub crashes: Vec<&'s Crash<'a>>,
    pub depth: usize,
    pub shared: &'s HashSet<FunctionId>,
}

impl Suspect<'_, '_> {
    pub fn is_helper(&self) -> bool {
        let (first, depth) = (self.crashes[0], self.depth);
        let words = Words::of(self.name());
        // Without symbols, whatever calls the allocator may be its wrapper.
        let may_wrap = depth == 0 && first.site()[depth].place.lacks_symbols();
        match first.fault {
            _ if first.evidence.hides_its_abort() && first.site()[depth].place.lacks_symbols() => true,
            Fault::Bounds | Fault::Null if depth == 0 && words.wraps_routine() => true,
            Fault::Bounds => depth < 2 && self.is_lent_its_bounds(),
            Fault::Null => depth == 0 && self.passes_pointers_on(),
            // A block that moves leaves stale pointers, whoever asked for the room.
            Fault::Freed => {
                !self.any(|crash| crash.evidence.moved) && (releases(first.site()[depth].place) || may_wrap)
            }
            Fault::Leak | Fault::Exhaustion => depth < 3 && (words.allocates() || may_wrap),
            Fault::Error | Fault::Assertion | Fault::Abort if words.only_checks() => true,
            Fault::Assertion => depth == 0 && self.any(|crash| crash.evidence.precondition),
            Fault::Abort if depth < 2 && words.wraps_allocator() => true,
            // A silent failure routine, then perhaps the one check that uses it.
            Fault::Abort if !self.any(|crash| !crash.template.is_empty()) => {
                depth == 0 || depth == 1 && !self.shared.contains(&first.stack[0].function)
            }
            Fault::Error if depth < 2 && self.is_accessor() && is_about_bounds(first) => true,
            // A library words its complaints by the input.
            Fault::Error if self.is_indirect() => false,
            Fault::Error | Fault::Abort => depth + 1 < MESSAGE_DEPTH && self.is_given_its_message(),
            _ => false,
        }
    }

    fn any(&self, test: impl Fn(&Crash) -> bool) -> bool {
        self.crashes.iter().any(|crash| test(crash))
    }

    fn name(&self) -> &str {
        &self.crashes[0].site()[self.depth].place.function
    }

    fn is_accessor(&self) -> bool {
        is_accessor(self.name()) && self.caller_count() < MANY_CALLERS_OF_ACCESSOR
    }

    /// What a header defines for other files is too small to know where the data ends.
    fn is_inline_reader(&self) -> bool {
        let file = &self.crashes[0].site()[self.depth].place.file;
        let is_used_elsewhere =
            |crash: &Crash| crash.site().get(self.depth + 1).is_some_and(|caller| caller.place.file != *file);
        HEADERS.iter().any(|ending| file.ends_with(ending))
            && self.any(is_used_elsewhere)
            && self.caller_count() < MANY_CALLERS_OF_ACCESSOR
    }

    fn is_indirect(&self) -> bool {
        self.any(|crash| crash.evidence.indirect)
    }

    /// It hands what it was given to `memcpy` or its like.
    fn passes_pointers_on(&self) -> bool {
        self.is_indirect() && self.caller_count() < MANY_CALLERS
    }

    fn caller_count(&self) -> usize {
        count_distinct(self.crashes.iter().filter_map(|crash| self.caller(crash)))
    }

    fn caller(&self, crash: &Crash) -> Option<FunctionId> {
        function_at(crash.site(), self.depth + 1)
    }

    /// There are several messages, and each path of calls has just one.
    fn is_given_its_message(&self) -> bool {
        let paths = || self.crashes.iter().map(|crash| (path(&crash.stack, MESSAGE_DEPTH), crash.template));
        count_distinct(self.crashes.iter().map(|crash| crash.template)) > 1
            && count_distinct(paths()) == count_distinct(paths().map(|(path, _)| path))
    }

    /// Whether it is the callers that know how large the memory is.
    fn is_lent_its_bounds(&self) -> bool {
        let writes = self.any(|crash| crash.evidence.write == Some(true));
        (self.is_accessor() || !writes && self.is_inline_reader()) && !self.is_method_of_the_memory()
            || self.callers_bring_their_own_memory()
            || self.depth == 0 && !writes && self.passes_pointers_on()
    }

    /// The type that allocated the memory knows its size.
    fn is_method_of_the_memory(&self) -> bool {
        let scope = scope_and_leaf(self.name()).0;
        let is_sibling = |call: &Call| scope_and_leaf(&call.place.function).0 == scope;
        !scope.is_empty() && self.any(|crash| crash.allocation.first().is_some_and(is_sibling))
    }

    /// There are several objects, and each caller reaches just one, which no other does.
    fn callers_bring_their_own_memory(&self) -> bool {
        let function = self.crashes[0].site()[self.depth].function;
        if self.any(|crash| crash.allocation.iter().any(|call| call.function == function)) {
            return false;
        }
        let pairs = || self.crashes.iter().filter_map(|crash| Some((crash.object()?, self.caller(crash))));
        let count = count_distinct(pairs());
        count > 1
            && [count_distinct(pairs().map(|it| it.0)), count_distinct(pairs().map(|it| it.1))] == [count; 2]
    }
}
