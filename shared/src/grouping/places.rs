//! From a report's frames to the places that evidence keeps.

use std::collections::BTreeMap;

use foldhash::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::report::vocabulary::Words;
use crate::report::{FOLDED_ABORT_LINES, Frame, Report, Stack, WASM_INDEX, base_name};

use super::{IgnoreList, names};

/// Innermost frames searched for a cycle, and how often a function of the cycle occurs in them.
const CYCLE_WINDOW: usize = 200;
const CYCLE_REPEATS: usize = 3;
pub const CYCLE_SIZE: usize = 16;
const TEXT_LENGTH: usize = 200;
/// How far out a stated place is looked for, and how far from a frame's line it is still that frame's.
const BLAME_DEPTH: usize = 4;
const STATEMENT_LINES: u32 = 2;

/// A frame. What the log does not give is empty or 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    /// Module and offset, if the log has no symbols.
    pub function: String,
    /// Without folders, which differ between machines.
    pub file: String,
    pub line: u32,
    pub column: u32,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub code: String,
}

impl Place {
    pub fn of(frame: &Frame) -> Option<Self> {
        let file = frame.file.as_deref().map(base_name).unwrap_or_default();
        let function = match (&frame.function, &frame.module, frame.offset) {
            (Some(function), ..) if function.starts_with(WASM_INDEX) => function.into(),
            (Some(function), ..) => names::canonical(clipped_to(function, 4096)),
            (None, Some(module), Some(offset)) if file.is_empty() => {
                format!("{}+{offset:#x}", base_name(module)).into()
            }
            _ if file.is_empty() => return None,
            _ => "".into(),
        };
        Some(Self {
            function: clipped(&function),
            file: clipped(file),
            line: frame.line.unwrap_or(0),
            column: frame.column.unwrap_or(0),
            code: frame.code.as_deref().map(clipped).unwrap_or_default(),
        })
    }

    /// It is an offset or an index into a binary, and so another in each build.
    pub fn lacks_symbols(&self) -> bool {
        self.function.contains("+0x") || self.function.starts_with(WASM_INDEX)
    }

    /// `file:line`, as far as the log gives them.
    pub fn position(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.function.is_empty() { f.write_str(&self.position()) } else { f.write_str(&self.function) }
    }
}

/// A list that ignores a whole stack is not applied to it: those crashes would all look alike.
pub fn own_places(stack: &Stack, ignored: &IgnoreList) -> Vec<Place> {
    let mut frames: Vec<&Frame> = stack.own_frames().filter(|frame| !ignored.ignores(frame)).collect();
    if frames.is_empty() {
        frames.extend(stack.own_frames());
    }
    let outermost = frames.split_off(frames.len().min(CYCLE_WINDOW)).pop();
    let mut places: Vec<Place> = frames.into_iter().chain(outermost).filter_map(Place::of).collect();
    for index in (1..places.len()).rev() {
        // A nameless closure is most likely called by the function that holds it. Lua's main chunk holds all.
        if places[index - 1].function.is_empty()
            && places[index].function != "main chunk"
            && places[index - 1].file == places[index].file
        {
            places[index - 1].function = places[index].function.clone();
        }
    }
    places
}

pub fn stated_place(report: &Report, ignored: &IgnoreList) -> Option<Place> {
    let asserted = || {
        let assertion = report.assertion.as_ref()?;
        Some(Frame { file: assertion.file.clone(), line: assertion.line, ..Frame::default() })
    };
    let stated = report.location.clone().or_else(asserted)?;
    let is_there = |frame: &&Frame| frame.line == stated.line || frame.function == stated.function;
    let passed_over = stated.runtime
        || ignored.ignores(&stated)
        || report.cleaned_frames().filter(is_there).any(|frame| ignored.ignores(frame));
    Place::of(&stated).filter(|_| !passed_over || report.cleaned_frames().next().is_none())
}

/// Panics, assertions and UBSan state their place at compile time, which no optimiser blurs.
pub fn correct_top(stack: &mut Vec<Place>, stated: Place) {
    let is_near =
        |place: &Place, lines| place.file == stated.file && place.line.abs_diff(stated.line) <= lines;
    // Rust's `#[track_caller]` passes the blame on to a caller.
    if let Some(depth) = stack.iter().take(BLAME_DEPTH).position(|place| is_near(place, 0)) {
        stack.drain(..depth);
    }
    let has_lines = stack.iter().any(|place| !place.file.is_empty());
    match stack.first_mut() {
        Some(top) if !has_lines || top.line != 0 && is_near(top, STATEMENT_LINES) => {
            let column = if stated.column == 0 { top.column } else { stated.column };
            *top = Place { file: stated.file, line: stated.line, column, ..top.clone() };
        }
        // A macro or generated code names another file.
        Some(top) if top.line != 0 && top.file != stated.file => {}
        _ => stack.insert(0, stated),
    }
}

/// An optimiser makes one call of all aborts in a function, at the line of any of them. The message has the right one.
pub fn unfold_abort(stack: &mut [Place], stated: &Place) {
    let distance = |place: &Place| place.line.abs_diff(stated.line);
    let is_near =
        |place: &Place| place.file == stated.file && place.line != 0 && distance(place) <= FOLDED_ABORT_LINES;
    let routines = stack.iter().take_while(|place| Words::of(&place.function).aborts_for_caller()).count();
    let near = stack.iter_mut().take(routines + 1).filter(|place| is_near(place));
    if let Some(place) = near.min_by_key(|place| distance(place)) {
        place.line = stated.line;
    }
}

pub fn folded(stack: Vec<Place>, depth: usize) -> Vec<Place> {
    let mut kept: Vec<Place> = Vec::with_capacity(depth.min(stack.len()));
    for place in stack {
        if kept.len() < depth && !kept.iter().any(|it| it.function == place.function && it.file == place.file)
        {
            kept.push(place);
        }
    }
    kept
}

/// The functions that recur, by name. If none does, one frame is too large for the stack: the top one.
pub fn cycle(stack: Vec<Place>) -> Vec<Place> {
    let mut counts: HashMap<(&str, &str), usize> = HashMap::default();
    for place in &stack {
        *counts.entry((&place.function, &place.file)).or_default() += 1;
    }
    // Python prints three frames of a direct recursion, and a short log may hold only two turns.
    let repeats = counts.values().copied().max().unwrap_or(0).min(CYCLE_REPEATS);
    let recurring: BTreeMap<_, _> = counts.into_iter().filter(|&(_, count)| count >= repeats).collect();
    let bare = |(function, file): (&str, &str)| Place {
        function: function.into(),
        file: file.into(),
        ..Place::default()
    };
    if repeats < 2 {
        return stack.iter().take(1).map(|place| bare((&place.function, &place.file))).collect();
    }
    recurring.into_keys().take(CYCLE_SIZE).map(bare).collect()
}

pub fn clipped(text: &str) -> String {
    clipped_to(text.trim(), TEXT_LENGTH).to_owned()
}

fn clipped_to(text: &str, length: usize) -> &str {
    &text[..text.floor_char_boundary(length)]
}
