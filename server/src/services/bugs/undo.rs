//! Taking an event back. What was decided since stays, or stands in the way.

use std::collections::BTreeSet;

use crashyard_shared::api::Done;
use crashyard_shared::api::history::UndoEvent;

use super::buckets::{self, Mover, Study};
use super::groups::{self, decide, ignored};
use super::journal::{self, Journal, Merge, Step};
use super::merging::{self, Voices};
use super::{assignees, fields, parting, reach};
use crate::error::{Error, Result};
use crate::ids::{BugId, EventId};
use crate::services::{App, Caller};
use crate::store::bugs::{self, Bug, notes, variants};
use crate::store::events::{self, NewEvent, What};
use crate::store::{self, Db};

pub fn undo(app: &App, caller: &Caller, UndoEvent { id }: UndoEvent) -> Result<Done> {
    let study = study(app, caller, id)?;
    app.store.write(|db| {
        let (event, about) = (events::get(db, id)?, events::bugs_of(db, id)?);
        if !event.undoable {
            let why = if event.undone { "has been undone already" } else { "cannot be undone" };
            return Err(Error::Conflict(format!("This change {why}")));
        }
        if !reach::may_undo(db, caller, id)? {
            return Err(Error::Forbidden("This change is also of crashes that are not open to you".into()));
        }
        let journal: Journal = events::journal(db, id)?;
        // First, so that it no longer counts as a touch.
        events::mark_undone(db, id)?;
        notes::forget_dismissal(db, id)?;
        let before = bugs::get_each(db, &about)?;
        take_back(app, db, &study, id, &journal)?;
        groups::reconsider(app, db, &about)?;
        let (mut handovers, after) = (Journal::new(), bugs::get_each(db, &about)?);
        let releases = assignees::release_unfit(db, &after, &before)?;
        for (Bug { id: bug, assignee: after, .. }, Bug { assignee: before, .. }) in
            after.into_iter().zip(before)
        {
            let after = after.filter(|_| !releases.contains_key(&bug));
            handovers.extend((before != after).then_some(Step::Assignee { bug, before, after }));
        }
        let undone = caller.event(app, What::Undone, format!("undid “{}”", event.summary));
        NewEvent { sources: events::sources(db, id)?, ..undone }
            .bugs(event.bug)
            .bugs(about)
            .telling(journal::audiences(db, &handovers)?)
            .record(db)?;
        releases.into_iter().try_for_each(|(bug, line)| {
            NewEvent { decides: false, ..app.event(What::Assigned, line).bug(bug) }.record(db).map(drop)
        })
    })?;
    Ok(Done {})
}

/// Whether a later merge, or a later change of the same field, stands in the way of undoing the event.
pub(super) fn is_blocked(db: &Db, event: EventId) -> Result<bool> {
    let journal: Journal = events::journal(db, event)?;
    match journal.iter().rfind(|step| step.field_of().is_none()) {
        Some(Step::Merge(Merge { into: bug, .. }) | Step::Split { bug, .. }) => {
            Ok(bugs::itself(db, *bug)?.merged_into.is_some())
        }
        Some(_) => Ok(false),
        None => fields::is_blocked(db, event, &journal),
    }
}

/// Of the signatures that the undo brings back or takes away. The write says why, if it cannot be made.
fn study(app: &App, caller: &Caller, event: EventId) -> Result<Study> {
    let journal: Journal = app.store.read(|db| {
        let may_undo = events::get(db, event)?.undoable && reach::may_undo(db, caller, event)?;
        if may_undo { events::journal(db, event) } else { Ok(Journal::new()) }
    })?;
    let mut study = Study::default();
    for step in &journal {
        match step {
            Step::BucketMade(bucket) => study.deletion(app, bucket.id)?,
            Step::BucketEdited { id, before, after, strays } if before.signature != after.signature => {
                study.signature(app, Some(*id), &before.signature, strays)?
            }
            Step::BucketDeleted { bucket, strays } => {
                study.signature(app, None, &bucket.settings.signature, strays)?
            }
            _ => {}
        }
    }
    Ok(study)
}

fn take_back(app: &App, db: &Db, study: &Study, event: EventId, journal: &Journal) -> Result {
    // Fields that only came along with a merge or a bucket give way to later decisions.
    let gives_way = journal.iter().any(|step| step.field_of().is_none());
    let mut mover = Mover::new(app, db, study);
    for steps in fields::runs(journal).into_iter().rev() {
        match &steps[0] {
            Step::Merge(merge) => merging::part(app, db, event, merge)?,
            Step::Split { from, bug } => decide::unsplit(app, db, event, *from, *bug)?,
            Step::BucketMade(bucket) => buckets::changes::undo_creation(&mut mover, bucket)?,
            Step::BucketEdited { id, before, after, strays } => {
                buckets::edits::undo(&mut mover, *id, [before, after], strays)?
            }
            Step::BucketDeleted { bucket, strays } => {
                buckets::changes::undo_deletion(&mut mover, bucket, strays)?
            }
            Step::IgnoredFrames { product, before, after } => ignored::undo(app, db, product, before, after)?,
            _ => fields::restore(app, db, event, steps, gives_way)?,
        }
    }
    let own: BTreeSet<BugId> = events::get(db, event)?.bug.into_iter().collect();
    for merged in journal::merges(&mover.merge_emptied()?).flat_map(|merge| &merge.merged) {
        if bugs::itself(db, merged.bug)?.touched && !own.contains(&merged.bug) {
            return Err(Error::Conflict(format!(
                "Bug {} would lose all its crashes, and people have worked on it",
                merged.bug
            )));
        }
    }
    for merge in journal::merges(journal) {
        parting::withdraw_regressions(app, db, merge.into)?;
        parting::verify_again(app, db, merge.into, event)?;
    }
    let by_hand = journal.iter().all(|step| step.bucket().is_none());
    let revived = Vec::from_iter(journal::merges(journal).flat_map(Merge::bugs));
    let mut without_crashes = bugs::themselves(db, &revived)?.into_iter().filter(|bug| bug.count == 0);
    without_crashes.try_for_each(|bug| check_revived(app, db, bug.id, by_hand))
}

/// A bug must not come back as an empty shell, with its crashes in another's bucket.
fn check_revived(app: &App, db: &Db, bug: BugId, by_hand: bool) -> Result {
    let bug = bugs::itself(db, bug)?;
    let is_empty = bug.count == 0
        && bug.merged_into.is_none()
        && store::bugs::buckets::ids_of_bug(db, bug.id)?.is_empty();
    let holder = if is_empty { variants::foreign_bucket(db, bug.id)? } else { None };
    match holder {
        Some(bucket) if buckets::is_scanning(db, bucket)? => Ok(()),
        Some(bucket) if by_hand || bug.touched => Err(Error::Conflict(format!(
            "The crashes of bug {} are in bucket {bucket} now. Narrow or delete that first.",
            bug.id
        ))),
        Some(bucket) => {
            let into = bugs::get(db, store::bugs::buckets::get(db, bucket)?.bug)?;
            merging::absorb(app, db, &into, &[bug], Voices::Touched).map(drop)
        }
        None => Ok(()),
    }
}
