//! Reading the event log, and taking changes back.

use crashyard_shared::api::Done;
use crashyard_shared::api::history::{Event, ListEvents, UndoEvent};

use super::{App, Caller, input};
use crate::error::{Error, Result};
use crate::store::{Db, bugs, events};

/// Restores the state in [`events::data`], or answers `Conflict` if a later change is in the way.
type Undo = fn(&App, &Db, &Caller, &Event) -> Result;

/// By the beginning of an event's kind.
const UNDO: &[(&str, Undo)] = &[
    // One line for each subject that records undoable events.
    ("bucket.", super::buckets::undo),
    ("group.", super::groups::undo),
    ("triage.", super::lifecycle::triage::undo),
];

pub fn list(app: &App, caller: &Caller, request: ListEvents) -> Result<Vec<Event>> {
    app.store.read(|db| {
        let family = request
            .bug
            .map(|bug| bugs::with_merged(db, super::lifecycle::triage::visible(db, caller, bug)?.id))
            .transpose()?;
        if family.is_none() && !caller.scope.is_unrestricted() {
            return Err(Error::Forbidden("A restricted user sees only the history of single bugs".into()));
        }
        events::list(db, false, family.as_deref(), request.before, input::page_size(request.limit))
    })
}

pub fn undo(app: &App, caller: &Caller, UndoEvent { id }: UndoEvent) -> Result<Done> {
    app.store.write(|db| {
        let event = events::get(db, id)?;
        let Some((_, undo)) =
            UNDO.iter().find(|(prefix, _)| event.undoable && event.kind.starts_with(prefix))
        else {
            let why = if event.undone { "has been undone already" } else { "cannot be undone" };
            return Err(Error::Conflict(format!("This change {why}")));
        };
        undo(app, db, caller, &event)?;
        events::mark_undone(db, id)?;
        let note = caller.event(app, "history.undone", format!("undid “{}”", event.summary));
        events::NewEvent { bug: event.bug, ..note }.record(db)
    })?;
    Ok(Done {})
}
