//! Crashes whose innermost frames are missing: inlined away, or never printed.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::bridges::Bridges;
use super::crash::{Call, Crash, FunctionId};
use super::fault::Fault;
use super::memory::releases;
use super::messages::opening;
use super::partition::classes;

/// How many frames an optimiser is taken to fold into one.
const FOLDED_FRAMES: usize = 3;
const INLINED: &str = "Optimised builds lack the innermost, inlined frame.";

pub fn attach(bridges: &mut Bridges) {
    missing_stacks(bridges);
    lone_frames(bridges);
    stated_places(bridges);
    frames_without_lines(bridges);
    wrappers_of_free(bridges);
}

/// A panic without its frame still names its line, and an assertion its text.
fn missing_stacks<'s>(bridges: &mut Bridges<'s, '_>) {
    let label = |crash: &'s Crash, top: &Call<'s>| match crash.fault {
        Fault::Assertion => (&top.place.file, 0, crash.template),
        _ => (&top.place.file, top.place.line, crash.evidence.kind.as_str()),
    };
    bridges.attach(
        "Some logs lack the frame, but name the same place.",
        |crash| {
            crash
                .nameless_top()
                .filter(|_| crash.stack.len() == 1 || crash.fault == Fault::Assertion)
                .map(|top| label(crash, top))
        },
        |crash| Vec::from_iter(crash.named_top().map(|top| label(crash, top))),
    );
}

/// A log with the faulting frame alone, as a JVM prints it, has neither the callers nor the address.
fn lone_frames<'s>(bridges: &mut Bridges<'s, '_>) {
    let label = |crash: &'s Crash| {
        let top = crash.named_top().filter(|_| matches!(crash.fault, Fault::Bounds | Fault::Null))?;
        Some((&crash.evidence.kind, crash.evidence.routine.as_ref().unwrap_or(&top.place.function)))
    };
    let is_lone =
        |crash: &Crash| crash.evidence.wild && matches!(crash.stack[..], [top] if top.place.line == 0);
    bridges.attach(
        "Some logs have only the frame that faults.",
        |crash| label(crash).filter(|_| is_lone(crash)),
        |crash| Vec::from_iter(label(crash).filter(|_| !is_lone(crash))),
    );
}

/// A failure's file, column, kind and first words, and a function on its way.
type Likeness<'a> = (&'a str, u32, &'a str, &'a str, FunctionId);

fn likeness<'a>(crash: &Crash<'a>, through: &Call) -> Likeness<'a> {
    let top = crash.stack[0].place;
    (&top.file, top.column, &crash.evidence.kind, opening(crash.template, 3), through.function)
}

fn wanted<'a>(crash: &Crash<'a>) -> Option<Likeness<'a>> {
    crash.nameless_top().and(crash.stack.get(1)).map(|through| likeness(crash, through))
}

fn offered<'a>(crash: &Crash<'a>) -> Vec<Likeness<'a>> {
    let frames = if crash.named_top().is_some() && crash.fault.is_exact() { FOLDED_FRAMES + 1 } else { 0 };
    crash.stack.iter().take(frames).map(|through| likeness(crash, through)).collect()
}

/// The report states a line and column, but the function there has no frame.
fn stated_places<'s>(bridges: &mut Bridges<'s, '_>) {
    in_order_of_lines(bridges);
    bridges.attach(
        INLINED,
        |crash| wanted(crash).map(|likeness| (likeness, crash.template)),
        |crash| offered(crash).into_iter().map(|likeness| (likeness, crash.template)).collect(),
    );
}

/// Edits move lines, but keep their order: the first of two like places is the first in every build.
fn in_order_of_lines(bridges: &mut Bridges) {
    let crashes = bridges.crashes;
    let mut named: HashMap<Likeness, Vec<usize>> = HashMap::default();
    for (index, crash) in crashes.iter().enumerate() {
        offered(crash).into_iter().for_each(|likeness| named.entry(likeness).or_default().push(index));
    }
    let by_line = |members: &[usize]| -> Vec<usize> {
        let lines: BTreeMap<u32, usize> =
            members.iter().map(|&i| (crashes[i].stack[0].place.line, i)).collect();
        lines.into_values().collect()
    };
    let build = |index: usize| &crashes[index].evidence.entry;
    let mut orders: HashMap<Likeness, Vec<usize>> = HashMap::default();
    for lost in classes(0..crashes.len(), |index| Some((wanted(&crashes[index])?, build(index)))) {
        let Some(likeness) = wanted(&crashes[lost[0]]) else { continue };
        let order = orders.entry(likeness).or_insert_with(|| {
            let candidates = named.get(&likeness).into_iter().flatten().copied();
            let builds = classes(candidates, |index| Some(build(index)));
            builds.iter().map(|members| by_line(members)).max_by_key(Vec::len).unwrap_or_default()
        });
        let lost = by_line(&lost);
        if lost.len() > 1 && lost.len() == order.len() {
            lost.iter().zip(order).for_each(|(&a, &mut b)| bridges.join(&[a, b], INLINED));
        }
    }
}

/// A wrapper that ends by calling `free` leaves no frame once it is optimised.
fn wrappers_of_free<'s>(bridges: &mut Bridges<'s, '_>) {
    let label = |crash: &'s Crash, is_wrapped: bool| {
        let wrappers = crash.related.iter().take_while(|call| releases(call.place)).count();
        let is_such =
            crash.fault == Fault::Freed && crash.sweeper().is_none() && (wrappers > 0) == is_wrapped;
        let Call { function, place } =
            crash.related.get(wrappers).filter(|call| is_such && call.place.line != 0)?;
        Some((function, place.line, place.column))
    };
    bridges.attach(
        "Optimised builds lack the frame of the function that frees.",
        |crash| label(crash, false),
        |crash| Vec::from_iter(label(crash, true)),
    );
}

/// An optimiser may report a fault of an inlined function in its caller: at no line, at the call, or at the
/// inlined function's own line.
fn frames_without_lines<'s>(bridges: &mut Bridges<'s, '_>) {
    let label = |crash: &'s Crash, function: FunctionId, position: (u32, u32)| {
        let evidence = crash.evidence;
        let object = crash.object().filter(|_| evidence.variable.is_none());
        (
            function,
            position,
            crash.fault,
            &evidence.kind,
            crash.template,
            evidence.write,
            evidence.size,
            evidence.jumped,
            object,
        )
    };
    let usable = |crash: &Crash| !matches!(crash.fault, Fault::Recursion | Fault::Hang | Fault::Freed);
    bridges.attach(
        INLINED,
        |crash| {
            let top = crash.stack.first().filter(|_| usable(crash))?;
            Some(label(crash, top.function, (top.place.line, top.place.column)))
        },
        |crash| {
            // Without debug information no frame has a line.
            let (true, [inlined, caller, ..]) = (usable(crash), &crash.stack[..]) else { return Vec::new() };
            let placed = crash.stack.iter().skip(1).take(FOLDED_FRAMES).filter(|call| call.place.line != 0);
            let mut labels: Vec<_> = placed.map(|call| label(crash, call.function, (0, 0))).collect();
            // A line alone may hold both the call and a fault of its own.
            for place in [caller.place, inlined.place].into_iter().filter(|place| place.column != 0) {
                labels.push(label(crash, caller.function, (place.line, place.column)));
            }
            labels
        },
    );
}
