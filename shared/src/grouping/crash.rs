//! Evidence seen within its set: functions have numbers, and messages are reduced to their templates.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::report::vocabulary::scope_and_leaf;

use super::evidence::Evidence;
use super::fault::Fault;
use super::memory::Sweeper;
use super::messages;
use super::places::Place;

pub type FunctionId = usize;

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub function: FunctionId,
    pub place: &'a Place,
}

pub struct Crash<'a> {
    pub evidence: &'a Evidence,
    pub fault: Fault,
    pub stack: Vec<Call<'a>>,
    pub allocation: Vec<Call<'a>>,
    pub related: Vec<Call<'a>>,
    /// The part of the message that the input did not choose.
    pub template: &'a str,
    sweeper: Option<Sweeper<'a>>,
}

/// A block of memory, by its variable and the functions that made it.
pub type Object<'a> = (Option<&'a str>, Option<FunctionId>, Option<FunctionId>);

/// Crashes that one rule found to be one bug.
pub struct Finding {
    pub members: Vec<usize>,
    /// Which frame of their [`Crash::site`] is the bug's own place, in the first member.
    pub depth: usize,
}

impl Call<'_> {
    pub fn position(&self) -> (FunctionId, u32) {
        (self.function, self.place.line)
    }
}

impl<'a> Crash<'a> {
    /// The stack that holds the bug. Freed memory is used in many places, and freed too early in one.
    pub fn site(&self) -> &[Call<'a>] {
        if self.fault == Fault::Freed { &self.related } else { &self.stack }
    }

    /// The top of the stack, if the log gives only its file and line.
    pub fn nameless_top(&self) -> Option<&Call<'a>> {
        self.stack.first().filter(|top| top.place.function.is_empty())
    }

    pub fn named_top(&self) -> Option<&Call<'a>> {
        self.stack.first().filter(|top| !top.place.function.is_empty())
    }

    /// The first frame of the site that has a name, if those above it lack symbols.
    pub fn named_caller(&self) -> Option<(usize, &Call<'a>)> {
        let nameless = self.site().iter().take_while(|call| call.place.lacks_symbols()).count();
        Some((nameless, self.site().get(nameless).filter(|_| nameless > 0)?))
    }

    pub fn object(&self) -> Option<Object<'a>> {
        let variable = self.evidence.variable.as_deref();
        // Variables of inlined functions (`name.i`) share stack slots, and clang names any one of them.
        if variable.is_some_and(|name| name.contains(".i")) {
            return None;
        }
        let object = (variable, function_at(&self.allocation, 0), function_at(&self.allocation, 1));
        (object != (None, None, None)).then_some(object)
    }

    /// What freed the memory, if that says nothing of the bug.
    pub fn sweeper(&self) -> Option<Sweeper<'a>> {
        self.sweeper.filter(|_| self.fault == Fault::Freed)
    }

    /// How many innermost functions the crashing and the freeing stack share, as two runs of a destructor do.
    pub fn shared_with_free(&self) -> usize {
        self.stack.iter().zip(&self.related).take_while(|(a, b)| a.function == b.function).count()
    }

    /// The first call that is no part of freeing the memory again.
    pub fn user(&self) -> Option<&Call<'a>> {
        self.stack.get(self.shared_with_free())
    }
}

pub fn function_at(stack: &[Call], depth: usize) -> Option<FunctionId> {
    stack.get(depth).map(|call| call.function)
}

/// Functions and lines of the innermost `depth` frames.
pub fn path(stack: &[Call], depth: usize) -> Vec<(FunctionId, u32)> {
    stack.iter().take(depth).map(Call::position).collect()
}

pub fn resolve<'a>(evidence: &[&'a Evidence]) -> Vec<Crash<'a>> {
    let places = evidence.iter().flat_map(|it| it.stack.iter().chain(&it.allocation).chain(&it.related));
    let numbers = number_functions(places);
    let calls = |stack: &'a [Place]| -> Vec<Call<'a>> {
        stack.iter().map(|place| Call { function: numbers[&spelling(place)], place }).collect()
    };
    let mut crashes: Vec<Crash> = evidence
        .iter()
        .map(|&evidence| Crash {
            evidence,
            fault: evidence.fault,
            stack: calls(&evidence.stack),
            allocation: calls(&evidence.allocation),
            related: calls(&evidence.related),
            template: &evidence.message,
            sweeper: Sweeper::of(evidence),
        })
        .collect();
    messages::reduce_to_templates(&mut crashes);
    crashes
}

fn spelling(place: &Place) -> (&str, &str) {
    (&place.function, &place.file)
}

/// Some builds print a function without its scope or its file. If only one function fits, it is that one.
fn number_functions<'a>(places: impl Iterator<Item = &'a Place>) -> HashMap<(&'a str, &'a str), FunctionId> {
    let mut numbers: HashMap<_, FunctionId> = places.map(|place| (spelling(place), 0)).collect();
    let mut files: HashMap<&str, BTreeSet<&str>> = HashMap::default();
    let mut scopes: HashMap<(&str, &str), BTreeSet<&str>> = HashMap::default();
    for &(function, file) in numbers.keys().filter(|(_, file)| !file.is_empty()) {
        files.entry(function).or_default().insert(file);
        if let (scope, leaf) = scope_and_leaf(function)
            && !scope.is_empty()
        {
            scopes.entry((leaf, file)).or_default().insert(scope);
        }
    }
    let only = |set: Option<&BTreeSet<&'a str>>| set.filter(|set| set.len() == 1)?.first().copied();
    // The numbers are compared and never ordered, so the map's order does no harm.
    let mut identities = HashMap::default();
    for (&(function, file), number) in &mut numbers {
        let file = if file.is_empty() { only(files.get(function)).unwrap_or(file) } else { file };
        let (scope, leaf) = if file.is_empty() { ("", function) } else { scope_and_leaf(function) };
        let scope = if scope.is_empty() { only(scopes.get(&(leaf, file))).unwrap_or(scope) } else { scope };
        let next = identities.len();
        *number = *identities.entry((scope, leaf, file)).or_insert(next);
    }
    numbers
}
