//! The fewest wildcards that make a list of function names match a stack.

use super::Facts;
use super::stack::Entry;

const MAX_INSERTED: usize = 6;
/// A `???` is followed no further down the stack.
const MAX_DEPTH: usize = 128;

const INSERT_COST: u32 = 1;
const REPLACE_COST: u32 = 2;
/// A name that tells something about the crash is worth several inserted wildcards.
const REPLACE_TELLING_COST: u32 = MAX_INSERTED as u32 + 2;

/// An entry of the new list.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Slot {
    /// The old list's entry at this index.
    Kept(usize),
    /// A `?` in place of the old list's entry at this index.
    Replaced(usize),
    /// A `?` for an additional frame.
    Inserted,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Alignment {
    /// Without wildcards at the end, where they mean nothing.
    pub slots: Vec<Slot>,
    /// Losing the end of the list counts as one edit.
    pub edits: u32,
}

/// What to do at one entry and one frame.
#[derive(Clone, Copy)]
struct Move {
    cost: u32,
    slot: Option<Slot>,
    entries: usize,
    frames: usize,
}

/// `None` if no telling frame of the stack would still be named.
pub fn align(entries: &[Entry], facts: &Facts) -> Option<Alignment> {
    let telling: Vec<bool> =
        entries.iter().map(|e| e.name().is_some_and(|n| facts.has_telling_frame(n))).collect();
    if !telling.contains(&true) {
        return None;
    }
    let open_ended = entries.iter().any(|entry| matches!(entry, Entry::Any));
    let depth = facts.frames.len().min(if open_ended { MAX_DEPTH } else { entries.len() + MAX_INSERTED });
    let moves = cheapest_moves(entries, &telling, &facts.frames[..depth]);

    let (mut entry, mut frame) = (0, 0);
    let mut slots = Vec::new();
    let (mut named, mut keeps_telling) = (0, false);
    while entry < entries.len() {
        let step = moves[entry][frame];
        slots.extend(step.slot);
        if step.slot == Some(Slot::Kept(entry)) && entries[entry].name().is_some() {
            named = slots.len();
            keeps_telling |= facts.is_telling(frame);
        }
        entry += step.entries;
        frame += step.frames;
    }
    let loses_end = slots.split_off(named).iter().any(|slot| matches!(slot, Slot::Replaced(_)));
    let count = |wanted: fn(&Slot) -> bool| slots.iter().filter(|slot| wanted(slot)).count();
    let edits = count(|slot| !matches!(slot, Slot::Kept(_))) as u32 + u32::from(loses_end);
    (keeps_telling && count(|slot| *slot == Slot::Inserted) <= MAX_INSERTED)
        .then_some(Alignment { slots, edits })
}

/// The first move of the cheapest way on, for each entry and frame.
fn cheapest_moves(entries: &[Entry], telling: &[bool], frames: &[String]) -> Vec<Vec<Move>> {
    let done = Move { cost: 0, slot: None, entries: 0, frames: 0 };
    let mut moves = vec![vec![done; frames.len() + 1]; entries.len() + 1];
    for (at, entry) in entries.iter().enumerate().rev() {
        let replace_cost = if telling[at] { REPLACE_TELLING_COST } else { REPLACE_COST };
        for frame in (0..=frames.len()).rev() {
            let (kept, replaced) = (Some(Slot::Kept(at)), Some(Slot::Replaced(at)));
            let option = |cost, slot, entries, frames| Move { cost, slot, entries, frames };
            let options: &[Move] = match entry {
                Entry::Optional => &[option(0, kept, 1, 1), option(0, kept, 1, 0)],
                Entry::Any => &[option(0, kept, 1, 0), option(0, None, 0, 1)],
                Entry::Name(name) => {
                    let fits = frames.get(frame).is_some_and(|frame| name.matches(frame));
                    &[
                        if fits { option(0, kept, 1, 1) } else { option(replace_cost, replaced, 1, 1) },
                        option(replace_cost, replaced, 1, 0),
                        option(INSERT_COST, Some(Slot::Inserted), 0, 1),
                    ]
                }
            };
            let totals = options.iter().filter_map(|option| {
                let rest = moves[at + option.entries].get(frame + option.frames)?;
                Some(Move { cost: option.cost + rest.cost, ..*option })
            });
            moves[at][frame] = totals.min_by_key(|option| option.cost).unwrap_or(done);
        }
    }
    moves
}
