//! What a report says about its bug, without what varies from run to run.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::report::{Frame, Report, Stack, StackRole, normalize_message};

use super::IgnoreList;
use super::fault::Fault;
use super::names;

/// Distinct functions kept of the crashing stack, and of each other stack.
const STACK_DEPTH: usize = 8;
const RELATED_DEPTH: usize = 4;
/// Innermost frames searched for a cycle, and how often a function of the cycle occurs in them.
const CYCLE_WINDOW: usize = 200;
const CYCLE_REPEATS: usize = 3;
const CYCLE_SIZE: usize = 16;
const TEXT_LENGTH: usize = 200;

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
    pub(super) variable: Option<String>,
    pub(super) allocation: Vec<Place>,
    /// Where the memory was freed, the other side of a race, or where an uninitialised value was made.
    pub(super) related: Vec<Place>,
    /// The outermost frame of the stack that holds the bug. Its line tells builds apart.
    pub(super) entry: Option<Place>,
}

/// A frame. What the log does not give is empty or 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Place {
    /// Module and offset, if the log has no symbols.
    pub function: String,
    /// Without folders, which differ between machines.
    pub file: String,
    pub line: u32,
    pub column: u32,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub code: String,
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
        if stack.is_empty() {
            stack.extend(stated_place(report, ignored));
        }
        let roles = [StackRole::Free, StackRole::Conflict, StackRole::Origin];
        let related = roles.into_iter().map(places).find(|stack| !stack.is_empty()).unwrap_or_default();
        if fault == Fault::Freed && related.is_empty() {
            fault = Fault::Bounds;
        }
        let message = match (&report.assertion, &report.message) {
            (Some(assertion), _) if fault == Fault::Assertion => clipped(&assertion.text),
            (_, Some(message)) => clipped(&normalize_message(message)),
            (Some(assertion), None) => clipped(&assertion.text),
            (None, None) => String::new(),
        };
        if stack.is_empty() && related.is_empty() && message.is_empty() {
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
        Some(Self {
            fault,
            stack: if fault == Fault::Recursion { cycle(stack) } else { folded(stack, STACK_DEPTH) },
            kind: report.kind.clone().unwrap_or_else(|| "crash".into()),
            message: if sampled { String::new() } else { message },
            write: access.map(|access| access.write),
            size: access.and_then(|access| access.size).filter(|_| !indirect && fault != Fault::Leak),
            indirect: indirect && !sampled,
            variable: report.variable.clone(),
            allocation: folded(places(StackRole::Allocation), RELATED_DEPTH),
            related: folded(related, RELATED_DEPTH),
            entry,
        })
    }

    /// Crashes with equal keys are in one group, whatever else is grouped with them.
    pub fn key(&self) -> String {
        let depth = match self.fault {
            Fault::Recursion => CYCLE_SIZE,
            Fault::Error | Fault::Assertion if !self.top_states_width() => 1,
            _ => 3,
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
            places(&self.related, 3),
            places(&self.allocation, 2),
            places(self.entry.as_slice(), 1),
        ];
        blake3::hash(parts.join("\0").as_bytes()).to_hex()[..32].to_owned()
    }

    fn top_states_width(&self) -> bool {
        self.stack.first().is_some_and(|place| names::states_width(&place.function))
    }
}

impl Place {
    fn of(frame: &Frame) -> Option<Self> {
        let file = frame.file.as_deref().map(base_name).unwrap_or_default();
        let function = match (&frame.function, &frame.module, frame.offset) {
            (Some(function), ..) => names::canonical(&clipped_to(function, 4096)),
            (None, Some(module), Some(offset)) if file.is_empty() => {
                format!("{}+{offset:#x}", base_name(module))
            }
            _ if file.is_empty() => return None,
            _ => String::new(),
        };
        Some(Self {
            function: clipped(&function),
            file: clipped(file),
            line: frame.line.unwrap_or(0),
            column: frame.column.unwrap_or(0),
            code: frame.code.as_deref().map(clipped).unwrap_or_default(),
        })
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
fn own_places(stack: &Stack, ignored: &IgnoreList) -> Vec<Place> {
    let mut frames: Vec<&Frame> = stack.own_frames().filter(|frame| !ignored.ignores(frame)).collect();
    if frames.is_empty() {
        frames.extend(stack.own_frames());
    }
    let outermost = frames.split_off(frames.len().min(CYCLE_WINDOW)).pop();
    let mut places: Vec<Place> = frames.into_iter().chain(outermost).filter_map(Place::of).collect();
    for index in (1..places.len()).rev() {
        // A nameless closure is most likely called by the function that holds it.
        if places[index - 1].function.is_empty() && places[index - 1].file == places[index].file {
            places[index - 1].function = places[index].function.clone();
        }
    }
    places
}

fn stated_place(report: &Report, ignored: &IgnoreList) -> Option<Place> {
    let asserted = report.assertion.as_ref().and_then(|assertion| {
        Place::of(&Frame { file: assertion.file.clone(), line: assertion.line, ..Frame::default() })
    });
    report.location.as_ref().filter(|frame| !ignored.ignores(frame)).and_then(Place::of).or(asserted)
}

/// `memcpy`, `strlen` and their like, as opposed to inlined accessors of a standard library.
fn is_library_routine(frame: &Frame) -> bool {
    frame.runtime && frame.function.as_deref().is_none_or(|name| !name.contains("::"))
}

fn folded(stack: Vec<Place>, depth: usize) -> Vec<Place> {
    let mut kept: Vec<Place> = Vec::new();
    for place in stack {
        if kept.len() < depth && !kept.iter().any(|it| it.function == place.function && it.file == place.file)
        {
            kept.push(place);
        }
    }
    kept
}

/// The functions that recur, by name. If none does, one frame is too large for the stack: the top one.
fn cycle(stack: Vec<Place>) -> Vec<Place> {
    let mut counts: HashMap<(&str, &str), usize> = HashMap::new();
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

fn base_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn clipped(text: &str) -> String {
    clipped_to(text.trim(), TEXT_LENGTH)
}

fn clipped_to(text: &str, length: usize) -> String {
    text[..text.floor_char_boundary(length)].to_owned()
}
