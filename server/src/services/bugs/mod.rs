//! The list of bugs, and one bug's figures.

mod assignees;
pub mod bucket_query;
pub mod buckets;
pub mod export;
mod fields;
pub mod groups;
pub mod history;
pub mod journal;
pub mod life;
pub mod merging;
pub mod news;
pub mod overview;
mod parting;
pub mod reach;
pub mod rules;
mod sight;
pub mod states;
pub mod triage;
pub mod undo;

use std::sync::Arc;

use crashyard_shared::api::Done;
use crashyard_shared::api::bugs::*;

use super::{App, Caller, input};
use crate::error::{Error, Result};
use crate::ids::{BugId, CrashId};
use crate::store::Db;
use crate::store::bugs::spread::{Remembered, Spread};
use crate::store::bugs::{self, bug_list, bug_rows};
use crate::store::builds::sources::Facet;
use crate::store::crashes::crash_list;
use crate::store::fixes::testcases;
use crate::store::people::accounts;

const CHART_HOURS: i64 = 48;

pub fn list(app: &App, caller: &Caller, request: ListBugs) -> Result<BugPage> {
    let (states, scope) = (states(request.state.as_deref())?, &caller.scope);
    let (after, size) = (input::cursor(request.after.as_deref())?, input::page_size(request.limit));
    app.store.read(|db| {
        let seen_crash = accounts::seen_crash(db, caller.user)?;
        let search = bug_list::Search { scope, filter: &request, states: &states, seen_crash };
        let found = bug_list::find(db, &search, after, size + 1)?;
        let (ids, next) = input::page(&found.positions, size);
        let ids: Vec<BugId> = ids.into_iter().map(BugId).collect();
        let spreads = app.own::<Remembered>().spreads(db, scope, &ids, app.now())?;
        let product = request.product.as_deref();
        Ok(BugPage {
            bugs: bug_rows::assemble(db, (scope, product), &ids, (seen_crash, app.now()), &spreads)?,
            total: found.total,
            unseen: found.unseen,
            unread_crashes: crash_list::unread(db, scope, [product, None, None])?,
            any_stored: crash_list::any_stored(db, scope)?,
            next,
        })
    })
}

fn states(names: Option<&str>) -> Result<Vec<BugState>> {
    let mut states = Vec::new();
    for name in names.unwrap_or("open").splitn(BugState::ALL.len() + 2, ',').map(str::trim) {
        match (name, BugState::parse(name)) {
            (_, Some(state)) => states.push(state),
            ("open", _) => states.extend(BugState::OPEN),
            ("all", _) => states.extend(BugState::ALL),
            _ => {
                let known = BugState::ALL.map(BugState::as_str).join(", ");
                return Err(Error::field("state", format!("“{name}” is not one of open, all, {known}")));
            }
        }
    }
    Ok(states)
}

/// Follows merges. Answers `NotFound` for a bug that the caller may not see.
pub fn row(app: &App, db: &Db, caller: &Caller, id: BugId) -> Result<BugRow> {
    row_and_spread(app, db, caller, id).map(|it| it.0)
}

fn row_and_spread(app: &App, db: &Db, caller: &Caller, id: BugId) -> Result<(BugRow, Arc<Spread>)> {
    let (current, seen_crash) = (bugs::get(db, id)?.id, accounts::seen_crash(db, caller.user)?);
    let mut spreads = app.own::<Remembered>().spreads(db, &caller.scope, &[current], app.now())?;
    let row =
        bug_rows::assemble(db, (&caller.scope, None), &[current], (seen_crash, app.now()), &spreads)?.pop();
    let mut row = row.ok_or_else(|| Error::missing("bug", id))?;
    // After a partial fix, the smallest testcase may be one of the path that was mended.
    if let Some(best) = row.best_testcase.as_mut().filter(|_| BugState::OPEN.contains(&row.state))
        && let Some(other) = testcases::still_crashing(db, &caller.scope, current, best.crash)?
    {
        *best = bug_rows::best_testcase(other.rank, other.crash);
    }
    Ok((row, spreads.remove(&current).unwrap_or_default()))
}

pub fn get(app: &App, caller: &Caller, GetBug { id }: GetBug) -> Result<BugDetail> {
    let scope = &caller.scope;
    app.store.read(|db| {
        let (bug, spread) = row_and_spread(app, db, caller, id)?;
        let [versions, targets, platforms] = bug_rows::shares_of_builds(&spread);
        let shares = |facet| bug_rows::shares(db, scope, bug.id, facet);
        Ok(BugDetail {
            sample_crash: sample_crash(db, caller, &bug)?,
            hourly: bug_rows::hourly(db, scope, bug.id, CHART_HOURS, app.now())?,
            products: shares(Facet::Product)?,
            versions,
            tools: shares(Facet::Tool)?,
            targets,
            platforms,
            bug,
        })
    })
}

/// That of the best testcase, else the newest.
pub fn sample_crash(db: &Db, caller: &Caller, bug: &BugRow) -> Result<Option<CrashId>> {
    match &bug.best_testcase {
        Some(best) => Ok(Some(best.crash)),
        None => bug_rows::newest_crash(db, &caller.scope, bug.id),
    }
}

pub fn mark_seen(app: &App, caller: &Caller, _: MarkSeen) -> Result<Done> {
    app.store.write(|db| accounts::mark_seen(db, caller.user))?;
    Ok(Done {})
}
