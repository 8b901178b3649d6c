//! Sums over the whole fleet, by product, tool, target and state.

use std::sync::mpsc::Receiver;

use crashyard_shared::api::account::Scope;
use parking_lot::Mutex;

use crate::error::Result;
use crate::services::App;
use crate::services::priority::{Priority, give_way};
use crate::store::Db;
use crate::store::fleet::fuzzers::{self, Squad};

/// Adding up a larger fleet takes so long that the sums serve for [`KEPT_SECONDS`].
const SMALL_FLEET: i64 = 10_000;
const KEPT_SECONDS: i64 = 10;
const RENEWED_AFTER_SECONDS: i64 = 8;

/// With the time at which it was taken.
#[derive(Default)]
struct Last(Mutex<Option<(i64, Vec<Squad>)>>);

impl Last {
    fn kept(&self, now: i64) -> Option<Vec<Squad>> {
        self.0.lock().clone().filter(|(at, _)| (*at..at + KEPT_SECONDS).contains(&now)).map(|(_, all)| all)
    }

    fn renew(&self, db: &Db, now: i64) -> Result<Vec<Squad>> {
        let all = fuzzers::squads(db, now)?;
        let is_large = all.iter().map(|squad| squad.fuzzers).sum::<i64>() > SMALL_FLEET;
        *self.0.lock() = is_large.then(|| (now, all.clone()));
        Ok(all)
    }
}

pub fn squads(app: &App, db: &Db, scope: &Scope) -> Result<Vec<Squad>> {
    let (last, now) = (app.own::<Last>(), app.now());
    let mut all = last.kept(now).map_or_else(|| last.renew(db, now), Ok)?;
    all.retain(|squad| scope.allows(&squad.product, &squad.tool));
    Ok(all)
}

/// Renews a large fleet's sums before they expire, so that no page waits for them. It looks when it is told that
/// reports have been stored, and ends with the sender.
pub fn keep_fresh(app: &App, stored: Receiver<()>) {
    give_way(Priority::Bulk);
    let mut looked = None;
    for () in stored {
        let now = app.now();
        if looked.is_some_and(|at| (at..at + RENEWED_AFTER_SECONDS).contains(&now)) {
            continue;
        }
        looked = Some(now);
        let renew = |db: &Db| match fuzzers::at_most(db)? > SMALL_FLEET {
            true => app.own::<Last>().renew(db, now).map(drop),
            false => Ok(()),
        };
        app.store.read(renew).unwrap_or_else(|error| tracing::debug!(%error, "cannot add up the fleet"));
    }
}
