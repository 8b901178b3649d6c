//! What an event changed, step by step, so that it can be taken back. It is stored as JSON.

use std::collections::{BTreeMap, BTreeSet};

use crashyard_shared::api::bugs::BugState;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::ids::{BucketId, BugId, CohortId, EventId, VariantId};
use crate::store::bugs::buckets::{BucketRow, Settings};
use crate::store::events::{self, Audience, NewEvent};
use crate::store::fixes::{self, Fix};
use crate::store::notifications::watches;
use crate::store::{Db, bugs};

pub type Journal = Vec<Step>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Standing { bug: BugId, before: Standing, after: Standing },
    Assignee { bug: BugId, before: Option<String>, after: Option<String> },
    Labels { bug: BugId, added: Vec<String>, removed: Vec<String> },
    Title { bug: BugId, before: String, after: String },
    Merge(Merge),
    Split { from: BugId, bug: BugId },
    BucketMade(BucketRow),
    BucketEdited { id: BucketId, before: Settings, after: Settings, strays: Strays },
    BucketDeleted { bucket: BucketRow, strays: Strays },
    IgnoredFrames { product: String, before: Vec<String>, after: Vec<String> },
}

/// A bug's state, with all that goes with it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub state: BugState,
    pub reopens_as: Option<BugState>,
    pub fixes: Vec<Fix>,
}

impl Standing {
    pub fn read(db: &Db, bug: BugId) -> Result<Self> {
        let (state, reopens_as) = bugs::state(db, bug)?;
        Ok(Self { state, reopens_as, fixes: fixes::of_bug(db, bug)? })
    }

    pub fn read_each(db: &Db, bugs: &[BugId]) -> Result<Vec<Self>> {
        let each = bugs::states(db, bugs)?.into_iter().zip(fixes::of_bugs(db, bugs)?);
        Ok(each.map(|((state, reopens_as), fixes)| Self { state, reopens_as, fixes }).collect())
    }

    /// Whether it is `earlier`, or what a regression has made of that.
    pub fn has_come_of(&self, earlier: &Self) -> bool {
        let unbroken: Vec<Fix> = self.fixes.iter().map(Fix::unbroken).collect();
        self == earlier
            || self.state == BugState::Regressed && unbroken != self.fixes && unbroken == earlier.fixes
    }

    pub fn write(&self, db: &Db, bug: BugId) -> Result {
        Self::write_each(db, &[(bug, self)])
    }

    /// Each bug at most once.
    pub fn write_each(db: &Db, all: &[(BugId, &Self)]) -> Result {
        bugs::set_states(db, all.iter().map(|(bug, it)| (*bug, (it.state, it.reopens_as))))?;
        fixes::set(db, &Vec::from_iter(all.iter().map(|(bug, it)| (*bug, &it.fixes[..]))))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Merge {
    pub into: BugId,
    pub merged: Vec<Merged>,
    /// Variants after this one came later.
    pub last_variant: VariantId,
}

impl Merge {
    /// Those that went into the other.
    pub fn bugs(&self) -> Vec<BugId> {
        self.merged.iter().map(|it| it.bug).collect()
    }
}

/// What a bug brought along.
#[derive(Serialize, Deserialize)]
pub struct Merged {
    pub bug: BugId,
    pub variants: Vec<VariantId>,
    pub buckets: Vec<BucketId>,
    /// Its tracker and key.
    pub ticket: Option<(String, String)>,
    /// It was muted, and the whole is not.
    #[serde(default)]
    pub lost_mute: bool,
}

/// Pairs of a cohort and the other bucket that its crashes went to. Reassigning never takes from
/// another bucket, so an undo needs these to get them back.
#[derive(Default, Serialize, Deserialize)]
pub struct Strays(pub BTreeSet<(CohortId, BucketId)>);

impl Step {
    /// The bug of which it sets one field, if that is all it does.
    pub fn field_of(&self) -> Option<BugId> {
        match self {
            Self::Standing { bug, .. }
            | Self::Assignee { bug, .. }
            | Self::Labels { bug, .. }
            | Self::Title { bug, .. } => Some(*bug),
            _ => None,
        }
    }

    pub fn changes_muting(&self) -> bool {
        let is_muted = |it: &Standing| it.state == BugState::Ignored;
        matches!(self, Self::Standing { before, after, .. } if is_muted(before) != is_muted(after))
    }

    pub fn bucket(&self) -> Option<BucketId> {
        match self {
            Self::BucketMade(bucket) | Self::BucketDeleted { bucket, .. } => Some(bucket.id),
            Self::BucketEdited { id, .. } => Some(*id),
            _ => None,
        }
    }
}

/// The bugs on both sides of the journal's merges.
pub fn merged_bugs(journal: &[Step]) -> Vec<BugId> {
    merges(journal)
        .flat_map(|merge| [merge.into].into_iter().chain(merge.merged.iter().map(|it| it.bug)))
        .collect()
}

pub fn merges(journal: &[Step]) -> impl Iterator<Item = &Merge> {
    journal.iter().filter_map(|step| if let Step::Merge(merge) = step { Some(merge) } else { None })
}

/// Who is to hear of the assignments that these steps, which have been taken, have changed.
pub fn audiences(db: &Db, journal: &[Step]) -> Result<Vec<Audience>> {
    let (merged, mut losers) = (merged_bugs(journal), BTreeMap::<BugId, Vec<String>>::new());
    for step in journal {
        match step {
            // Whoever brings their bug into a merge, and keeps it, has been given nothing.
            Step::Assignee { bug, before, .. } if before.is_some() || !merged.contains(bug) => {
                losers.entry(*bug).or_default().extend(before.clone())
            }
            Step::Merge(merge) => {
                let kept = bugs::get(db, merge.into)?.assignee;
                for part in bugs::themselves(db, &merge.bugs())? {
                    if let Some(name) = part.assignee.filter(|name| Some(name) != kept.as_ref()) {
                        losers.entry(merge.into).or_default().push(name);
                    }
                }
            }
            _ => {}
        }
    }
    watches::circles(db, losers.into_iter().collect())
}

/// "merged bugs 4, 9 into bug 2 (now confirmed)", or nothing.
pub fn merges_in_words(journal: &[Step]) -> Option<String> {
    let words = |merge: &Merge| {
        let unmuted = Vec::from_iter(merge.merged.iter().filter(|it| it.lost_mute).map(|it| it.bug));
        let ending = if unmuted.is_empty() {
            String::new()
        } else {
            format!(", ending the mute of {}", named(&unmuted))
        };
        format!("merged {} into bug {}{ending}", named(&merge.bugs()), merge.into)
    };
    let outcome = |step: &Step| match step {
        Step::Standing { before, after, .. } if before.state != after.state => {
            Some(after.state.as_str().to_owned())
        }
        Step::Assignee { after: Some(name), .. } => Some(format!("assigned to {name}")),
        _ => None,
    };
    let outcomes: Vec<String> =
        journal.iter().skip_while(|step| !matches!(step, Step::Merge(_))).filter_map(outcome).collect();
    let words = merges(journal).map(words).reduce(|first, second| format!("{first}, and {second}"))?;
    Some(if outcomes.is_empty() { words } else { format!("{words} (now {})", outcomes.join(" and ")) })
}

/// "bug 4", "bugs 4, 9", "40 bugs".
pub fn named(bugs: &[BugId]) -> String {
    match bugs {
        [only] => format!("bug {only}"),
        few if few.len() <= 5 => {
            format!("bugs {}", few.iter().map(BugId::to_string).collect::<Vec<_>>().join(", "))
        }
        many => format!("{} bugs", many.len()),
    }
}

/// Records a change of buckets, with the merges that came of it.
pub fn record(db: &Db, mut event: NewEvent, journal: &Journal) -> Result<EventId> {
    event.summary.extend(merges_in_words(journal).map(|words| format!(", which {words}")));
    event.bugs(merged_bugs(journal)).telling(audiences(db, journal)?).undoable(journal).record(db)
}

pub struct StateChange {
    pub before: Standing,
    pub after: Standing,
    /// The bugs that were merged in the same event.
    pub merged: Vec<BugId>,
}

/// The last change of the bug's state after `event`.
pub fn last_state_change(db: &Db, bug: BugId, event: EventId) -> Result<Option<StateChange>> {
    Ok(events::journals::<Journal>(db, &[bug], event)?.iter().rev().find_map(|(_, journal)| {
        journal.iter().rev().find_map(|step| match step {
            Step::Standing { bug: of, before, after } if *of == bug => Some(StateChange {
                before: before.clone(),
                after: after.clone(),
                merged: merges(journal).flat_map(Merge::bugs).collect(),
            }),
            _ => None,
        })
    }))
}

/// The steps of the bug's events after `event` that have not been undone.
pub fn since(db: &Db, bug: BugId, event: EventId) -> Result<Journal> {
    Ok(events::journals::<Journal>(db, &[bug], event)?.into_iter().flat_map(|(_, journal)| journal).collect())
}
