//! Taking back the steps that set a field of a bug, for many bugs at once.

use std::collections::{HashMap, HashSet};
use std::mem::{Discriminant, discriminant};

use super::journal::{Journal, Standing, Step};
use super::states;
use crate::error::{Error, Result};
use crate::ids::{BugId, EventId};
use crate::services::App;
use crate::store::bugs::{self, Bug, triage};
use crate::store::{Db, events};

type Field = (BugId, Discriminant<Step>);

fn field(step: &Step) -> Option<Field> {
    Some((step.field_of()?, discriminant(step)))
}

/// Cuts a journal so that the steps of a piece set different fields. Any other step is a piece by itself.
pub fn runs(journal: &[Step]) -> Vec<&[Step]> {
    let (mut runs, mut rest) = (Vec::new(), journal);
    while !rest.is_empty() {
        let mut met = HashSet::new();
        let length = rest.iter().take_while(|step| field(step).is_some_and(|it| met.insert(it))).count();
        runs.extend(rest.split_off(..length.max(1)));
    }
    runs
}

/// What has become of the bugs that an event's steps are of.
struct Present {
    bugs: HashMap<BugId, (Bug, Standing)>,
    /// The steps since the event.
    later: HashMap<Field, Journal>,
}

impl Present {
    fn read(db: &Db, event: EventId, steps: &[Step]) -> Result<Self> {
        let mut ids = Vec::from_iter(steps.iter().filter_map(Step::field_of));
        ids.dedup();
        let mut later: HashMap<Field, Journal> = HashMap::new();
        for step in events::journals::<Journal>(db, &ids, event)?.into_iter().flat_map(|it| it.1) {
            if let Some(field) = field(&step) {
                later.entry(field).or_default().push(step);
            }
        }
        let each = bugs::themselves(db, &ids)?.into_iter().zip(Standing::read_each(db, &ids)?);
        Ok(Self { bugs: ids.into_iter().zip(each).collect(), later })
    }

    fn later(&self, step: &Step) -> &[Step] {
        field(step).and_then(|field| self.later.get(&field)).map_or(&[], Vec::as_slice)
    }

    /// Why a field cannot be given its old value.
    fn obstacle(&self, step: &Step, gives_way: bool) -> Option<String> {
        let id = step.field_of()?;
        let (bug, now) = &self.bugs[&id];
        if let Some(into) = bug.merged_into.filter(|_| !gives_way) {
            return Some(format!("Bug {id} has been merged into bug {into} since. Undo that first."));
        }
        let (field, is_as_left) = match step {
            Step::Standing { before, after, .. } => (
                "state",
                now == after || (gives_way || names_version(before, after)) && now.has_come_of(after),
            ),
            Step::Assignee { after, .. } => ("assignee", bug.assignee == *after),
            _ => return None,
        };
        let has_changed = !is_as_left || !self.later(step).is_empty();
        has_changed.then(|| format!("The {field} of bug {id} has changed since"))
    }

    /// Those of the step's labels that nobody has added or removed since.
    fn untouched(&self, step: &Step, labels: &[String]) -> Vec<String> {
        let is_in = |step: &Step, label: &String| matches!(step, Step::Labels { added, removed, .. } if added.contains(label) || removed.contains(label));
        labels.iter().filter(|label| !self.later(step).iter().any(|it| is_in(it, label))).cloned().collect()
    }
}

/// A regression goes with the version that a step has named: the fixes from before it are judged again by theirs.
fn names_version(before: &Standing, after: &Standing) -> bool {
    after.fixes.iter().any(|fix| fix.version.is_some() && !before.fixes.contains(fix))
        && before.fixes.iter().all(|fix| fix.version.is_some() || fix.regressed_on.is_some())
}

pub fn is_blocked(db: &Db, event: EventId, steps: &[Step]) -> Result<bool> {
    let present = Present::read(db, event, steps)?;
    Ok(steps.iter().any(|step| present.obstacle(step, false).is_some()))
}

/// For one of [`runs`]. With `gives_way`, a field that was set again since stays as it is.
pub fn restore(app: &App, db: &Db, event: EventId, steps: &[Step], gives_way: bool) -> Result {
    let present = Present::read(db, event, steps)?;
    let (mut standings, mut assignees, mut labels) = (Vec::new(), Vec::new(), Vec::new());
    for step in steps.iter().rev() {
        match (present.obstacle(step, gives_way), step) {
            (Some(_), _) if gives_way => {}
            (Some(why), _) => return Err(Error::Conflict(why)),
            (_, Step::Standing { bug, before, .. }) => standings.push((*bug, before)),
            (_, Step::Assignee { bug, before, .. }) => assignees.push((*bug, before.as_deref())),
            (_, Step::Title { bug, before, after }) if present.bugs[bug].0.title == *after => {
                bugs::set_title(db, *bug, before)?
            }
            (_, Step::Labels { bug, added, removed }) => {
                labels.push((*bug, present.untouched(step, removed), present.untouched(step, added)))
            }
            _ => {}
        }
    }
    Standing::write_each(db, &standings)?;
    triage::set_assignees(db, assignees)?;
    triage::change_labels_of_each(db, labels.iter().map(|(bug, add, remove)| (*bug, &add[..], &remove[..])))?;
    states::judge_each_again(app, db, &Vec::from_iter(standings.iter().map(|it| it.0)))
}
