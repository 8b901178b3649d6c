//! How much of a bug, and of its history, a restricted user sees.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::history::Event;

use crate::error::{Error, Result};
use crate::ids::BugId;
use crate::services::Caller;
use crate::store::Db;
use crate::store::bugs::{Bug, triage};
use crate::store::events::{self, Filter, Source};

/// Whether any of its crashes is in the scope.
pub fn sees(db: &Db, scope: &Scope, bug: BugId) -> Result<bool> {
    Ok(!triage::visible(db, scope, &[bug])?.is_empty())
}

/// Whether the caller sees every crash of the bug.
pub fn has_whole(db: &Db, caller: &Caller, bug: &Bug) -> Result<bool> {
    Ok(caller.scope.is_unrestricted() || triage::visible_count(db, &caller.scope, bug.id)? == Some(bug.count))
}

pub fn require_whole(db: &Db, caller: &Caller, bug: &Bug) -> Result {
    if !has_whole(db, caller, bug)? {
        return Err(Error::Forbidden(format!("Bug {} also has crashes that are not open to you", bug.id)));
    }
    Ok(())
}

/// The newest events that pass the filter, which is of `bug`, and tell of nothing that is hidden from the caller.
pub fn history(db: &Db, caller: &Caller, bug: &Bug, mut filter: Filter, limit: usize) -> Result<Vec<Event>> {
    let (is_whole, mut shown) = (has_whole(db, caller, bug)?, Vec::new());
    let allows = |Source { product, tool }: &Source| match tool {
        Some(tool) => caller.scope.allows(product, tool),
        None => caller.scope.allows_product(product),
    };
    loop {
        let page = events::list(db, &filter, limit)?;
        let is_last = page.len() < limit;
        for event in page {
            filter.before = Some(event.id);
            let is_open = match events::sources(db, event.id)? {
                // It was written for all who saw the bug then, and for none who have come to see it since.
                Some(sources) if event.kind == events::COMMENT => sources.iter().any(allows),
                Some(sources) => sources.iter().all(allows),
                None => is_whole,
            };
            shown.extend(is_open.then_some(event));
        }
        if is_last || shown.len() >= limit {
            shown.truncate(limit);
            return Ok(shown);
        }
    }
}
