//! Reading the event log.

use crashyard_shared::api::history::{Event, ListEvents};

use super::{reach, sight, undo};
use crate::error::{Error, Result};
use crate::ids::BugId;
use crate::services::{App, Caller, input};
use crate::store::bugs::{self, triage};
use crate::store::events::{self, Filter};

pub fn list(app: &App, caller: &Caller, request: ListEvents) -> Result<Vec<Event>> {
    app.store.read(|db| {
        let bug = request.bug.map(|bug| super::triage::visible(db, caller, bug)).transpose()?;
        let family = bug.as_ref().map(|bug| bugs::with_merged(db, bug.id)).transpose()?;
        let filter = Filter {
            audit: false,
            bugs: family.as_deref(),
            kind: request.kind.as_deref(),
            before: request.before,
        };
        let limit = input::page_size(request.limit);
        if caller.scope.is_unrestricted() {
            return events::list(db, &filter, limit);
        }
        let (bug, family) = bug.zip(family.as_ref()).ok_or_else(|| {
            Error::Forbidden("A restricted user sees only the history of single bugs".into())
        })?;
        let mut found = sight::history(db, caller, &bug, filter, limit)?;
        // One change may be of bugs that the caller must not see.
        let named: Vec<BugId> = found.iter().flat_map(|event| &event.bugs).map(|bug| bug.id).collect();
        let allowed = triage::visible(db, &caller.scope, &named)?;
        for event in &mut found {
            event.undoable =
                event.undoable && reach::may_undo(db, caller, event.id)? && !undo::is_blocked(db, event.id)?;
            event.bugs.retain(|bug| allowed.contains(&bug.id) || family.contains(&bug.id));
            // Its number says that the event was of a bug since merged. Its title may be of crashes that are hidden.
            event.bugs.iter_mut().filter(|bug| !allowed.contains(&bug.id)).for_each(|bug| bug.title.clear());
            event.bug = event.bug.filter(|bug| allowed.contains(bug) || family.contains(bug)).or(request.bug);
        }
        Ok(found)
    })
}
