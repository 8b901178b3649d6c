//! Is a function the bug's own place, or a helper that several callers misuse, each in its own way?
//!
//! The answer comes from the memory, the messages and the calls that the set of crashes shows, and where
//! those leave it open, from the words of the function's name.

use foldhash::{HashMap, HashSet};

use super::crash::{Crash, FunctionId, function_at, path};
use super::fault::Fault;
use super::messages::{MESSAGE_DEPTH, is_about_bounds};
use super::names;
use super::partition::{classes, count_distinct};
use super::vocabulary::{Words, is_accessor};

/// So many callers of one faulty read are likelier to share a bug than to have one each.
const MANY_CALLERS: usize = 5;
/// A function that is seen calling so many others hands work out, to functions that check for themselves.
const DISPATCHER_CALLEES: usize = 3;

/// Who calls whom, in all stacks of the set.
#[derive(Default)]
pub struct CallGraph {
    callees: HashMap<FunctionId, HashSet<FunctionId>>,
    callers: HashMap<FunctionId, HashSet<FunctionId>>,
}

impl CallGraph {
    pub fn of(crashes: &[Crash]) -> Self {
        let mut graph = Self::default();
        for crash in crashes.iter().filter(|crash| crash.fault != Fault::Recursion) {
            for pair in
                [&crash.stack, &crash.allocation, &crash.related].into_iter().flat_map(|it| it.windows(2))
            {
                graph.callees.entry(pair[1].function).or_default().insert(pair[0].function);
                graph.callers.entry(pair[0].function).or_default().insert(pair[1].function);
            }
        }
        graph
    }

    fn callee_count(&self, function: FunctionId) -> usize {
        self.callees.get(&function).map_or(0, HashSet::len)
    }

    fn caller_count(&self, function: FunctionId) -> usize {
        self.callers.get(&function).map_or(0, HashSet::len)
    }
}

/// Crashes of one fault whose sites agree down to `depth`.
pub struct Suspect<'s, 'a> {
    pub crashes: Vec<&'s Crash<'a>>,
    pub depth: usize,
    pub graph: &'s CallGraph,
}

impl Suspect<'_, '_> {
    pub fn is_helper(&self) -> bool {
        let (first, depth) = (self.crashes[0], self.depth);
        let words = Words::of(self.name());
        let unknown = self.name().contains("+0x");
        match first.fault {
            Fault::Bounds => depth < 2 && self.is_lent_its_bounds(&words),
            Fault::Null => depth == 0 && (self.is_indirect() && !words.works() || self.is_accessor()),
            Fault::Freed => {
                let general = words.releases() || words.allocates() || unknown && depth == 0;
                depth < 3
                    && !self.any(|crash| holds_pointer(crash, depth))
                    && (general || self.caller_uses_it())
            }
            Fault::Leak | Fault::Exhaustion => depth < 3 && (words.allocates() || unknown && depth == 0),
            Fault::Error | Fault::Assertion | Fault::Abort if words.only_checks() => true,
            // A silent failure routine, then perhaps the one check that uses it.
            Fault::Abort if !self.any(|crash| !crash.template.is_empty()) => {
                let top_is_shared = self.graph.caller_count(first.stack[0].function) > 1;
                !words.works() && (depth == 0 || depth == 1 && !top_is_shared)
            }
            Fault::Assertion => depth < 2 && self.is_accessor(),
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
        is_accessor(self.name()) && self.callers().len() < MANY_CALLERS
    }

    fn is_indirect(&self) -> bool {
        self.any(|crash| crash.evidence.indirect)
    }

    fn callers(&self) -> HashSet<FunctionId> {
        self.crashes.iter().filter_map(|crash| self.caller(crash)).collect()
    }

    /// Each caller has the memory freed, and then uses it itself.
    fn caller_uses_it(&self) -> bool {
        self.crashes.iter().all(|crash| self.caller(crash) == function_at(&crash.stack, 0))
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
    fn is_lent_its_bounds(&self, words: &Words) -> bool {
        let function = self.crashes[0].site()[self.depth].function;
        if self.any(|crash| crash.allocation.iter().any(|call| call.function == function)) {
            return false;
        }
        if self.is_accessor() {
            return true;
        }
        let writes = self.any(|crash| crash.evidence.write == Some(true));
        let indirect = self.is_indirect();
        if words.works() {
            return writes && self.callers_bring_their_own_memory();
        }
        if self.depth > 0 {
            return writes && indirect && self.callers_bring_their_own_memory();
        }
        if self.belongs_to_the_memory() {
            return false;
        }
        if indirect {
            return !writes || !self.has_one_object();
        }
        self.callers_bring_their_own_memory() || !writes && self.reads_input() && !self.looks_like_a_parser()
    }

    /// A method of the type that allocated the memory, or an index into an array of known size.
    fn belongs_to_the_memory(&self) -> bool {
        let family = names::family(self.name());
        let related = |name: &str| names::family(name) == family;
        let callers_too =
            self.any(|crash| crash.stack.get(1).is_some_and(|call| related(&call.place.function)));
        let allocates =
            |crash: &Crash| crash.allocation.iter().take(2).any(|call| related(&call.place.function));
        !family.is_empty() && !callers_too && self.any(allocates)
            || self.any(|crash| crash.evidence.kind.contains("out of bounds"))
    }

    fn has_one_object(&self) -> bool {
        self.crashes.iter().all(|crash| crash.object().is_some())
            && count_distinct(self.crashes.iter().map(|crash| crash.object())) == 1
    }

    /// There are several objects, and no two callers reach the same.
    fn callers_bring_their_own_memory(&self) -> bool {
        let objects = classes(0..self.crashes.len(), |index| self.crashes[index].object());
        let callers =
            |same: &Vec<usize>| count_distinct(same.iter().map(|&index| self.caller(self.crashes[index])));
        objects.len() > 1 && objects.iter().all(|same_object| callers(same_object) == 1)
    }

    /// Bytes, or memory that the harness made, as opposed to the elements of a table.
    fn reads_input(&self) -> bool {
        self.any(|crash| {
            let evidence = crash.evidence;
            evidence.size.is_some()
                && !evidence.kind.contains("global")
                && (evidence.size == Some(1) || evidence.variable.is_none() && crash.allocation.len() <= 1)
        })
    }

    /// An accessor calls nothing, and is not what a dispatcher hands a whole construct to.
    fn looks_like_a_parser(&self) -> bool {
        let callers = self.callers();
        self.graph.callee_count(self.crashes[0].stack[0].function) > 0
            || callers.len() >= MANY_CALLERS
            || callers.iter().any(|&caller| self.graph.callee_count(caller) >= DISPATCHER_CALLEES)
    }
}

/// Whether the function at `depth` of the freeing stack went on to use the memory, itself or through calls.
fn holds_pointer(crash: &Crash, depth: usize) -> bool {
    let (freed, shared) = (crash.related[depth], crash.shared_with_free());
    if depth < shared {
        return crash.stack[depth].place.line > freed.place.line;
    }
    crash.stack[shared..].iter().any(|call| call.function == freed.function)
}
