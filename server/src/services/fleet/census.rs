//! Sums over the whole fleet, by product, tool, target and state.

use crashyard_shared::api::account::Scope;
use parking_lot::Mutex;

use crate::error::Result;
use crate::services::App;
use crate::store::Db;
use crate::store::fleet::fuzzers::{self, Squad};

/// Adding up a larger fleet takes so long that the sums serve for [`KEPT_SECONDS`].
const SMALL_FLEET: i64 = 10_000;
const KEPT_SECONDS: i64 = 10;

/// With the time at which it was taken.
#[derive(Default)]
struct Last(Mutex<Option<(i64, Vec<Squad>)>>);

pub fn squads(app: &App, db: &Db, scope: &Scope) -> Result<Vec<Squad>> {
    let (last, now) = (app.own::<Last>(), app.now());
    let kept = last.0.lock().clone().filter(|(at, _)| (*at..at + KEPT_SECONDS).contains(&now));
    let mut all = match kept {
        Some((_, all)) => all,
        None => {
            let all = fuzzers::squads(db, now)?;
            let is_large = all.iter().map(|squad| squad.fuzzers).sum::<i64>() > SMALL_FLEET;
            *last.0.lock() = is_large.then(|| (now, all.clone()));
            all
        }
    };
    all.retain(|squad| scope.allows(&squad.product, &squad.tool));
    Ok(all)
}
