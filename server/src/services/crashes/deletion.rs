//! Deleting crashes for good. The collector of garbage then removes what was copied or derived from them.

use std::collections::BTreeSet;

use crashyard_shared::api::Done;
use crashyard_shared::api::account::Scope;
use crashyard_shared::api::crashes::DeleteCrash;
use crashyard_shared::words::plain_plural;

use crate::error::{Error, Result};
use crate::ids::CrashId;
use crate::services::{App, Caller, deletions};
use crate::store::crashes::counts::Counts;
use crate::store::crashes::{self, bases, copies};
use crate::store::db::pace::Pace;
use crate::store::events::{self, Source, What};
use crate::store::garbage::leftovers;
use crate::store::tasks::facts;

/// With testcases of 64 KiB in their rows, so many are 8 MiB to overwrite.
pub const MOST_PER_WRITE: usize = 128;

pub fn delete(app: &App, caller: &Caller, DeleteCrash { id }: DeleteCrash) -> Result<Done> {
    if delete_all(app, caller, &[id])? == 0 { Err(Error::missing("crash", id)) } else { Ok(Done {}) }
}

/// Returns how many of them there were. The copies that workers have made of them go too.
pub fn delete_all(app: &App, caller: &Caller, ids: &[CrashId]) -> Result<usize> {
    let (named, rows) = app.store.read(|db| {
        let named = crashes::rows(db, &caller.scope, ids)?;
        let ids = Vec::from_iter(named.iter().map(|row| row.id));
        let copies = &BTreeSet::from_iter(copies::of(db, &ids)?) - &BTreeSet::from_iter(ids);
        // Copies first, so that a deletion that is cut off can be asked for again.
        Ok((named.len(), [crashes::rows(db, Scope::EVERYTHING, &Vec::from_iter(copies))?, named].concat()))
    })?;
    let sources = || rows.iter().map(|row| Source::of_tool(&row.product, &row.tool));
    let (mut pace, mut event, mut deleted) = (Pace::new(&app.store, MOST_PER_WRITE), None, 0);
    let mut left = &rows[..];
    while !left.is_empty() {
        (event, deleted) = pace.write_some(&mut left, |db, some| {
            let ids = Vec::from_iter(some.iter().map(|row| row.id));
            bases::retire_copies(db, &ids)?;
            leftovers::note_deleted(db, &ids)?;
            facts::forget_reproductions(db, &ids)?;
            let deleted = deleted + crashes::delete(db, &ids, Counts::remove)?;
            deletions::ask_for_clean_up(app, db)?;
            // One event tells of all, and of no more than are gone if this is cut off.
            let (summary, bug) = match some {
                [only] if rows.len() == 1 => (format!("deleted crash {}", only.id), only.bug),
                [copies @ .., only] if named == 1 && some.len() == rows.len() => {
                    let copies = plain_plural(copies.len() as i64, "crash");
                    (format!("deleted crash {}, and {copies} made of its testcase", only.id), only.bug)
                }
                _ => (format!("deleted {}", plain_plural(deleted as i64, "crash")), None),
            };
            let event = match event {
                Some(event) => events::set_summary(db, event, &summary).map(|()| Some(event))?,
                None if deleted == 0 => None,
                None => Some(
                    caller.event(app, What::CrashDeleted, summary).bugs(bug).only_of(sources()).record(db)?,
                ),
            };
            Ok((event, deleted))
        })?;
    }
    Ok(deleted.saturating_sub(rows.len() - named))
}
