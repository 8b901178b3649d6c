//! Ends the rows and blobs that have had their time.

use super::bases;
use crate::clock::DAY;
use crate::error::Result;
use crate::services::coverage::staging;
use crate::services::jobs::{Kind, Run};
use crate::services::priority::{Priority, give_way};
use crate::services::{App, deletions};
use crate::store::crashes::{self, retention};
use crate::store::db::pace::Pace;
use crate::store::garbage::sweep::Rule;
use crate::store::garbage::{blobs, expiry, folding, leftovers, sources};

pub const SWEEP: Kind = Kind { name: "sweep", label: "Deleting unused pieces and blobs" };
pub const TIDY: Kind = Kind { name: "tidy", label: "Deleting old records" };

/// With retention, counts keep their hour and their version for so long.
const DETAIL_FOR: i64 = 180 * DAY;
const MOST_TALLIES_PER_WRITE: usize = 256;

/// Every hour.
pub fn sweep(app: &App, run: &Run) -> Result {
    staging::sweep(app)?;
    let has_deleted = apply(app, run, &[expiry::unused_pieces(app.now())])?;
    hand_over(app, has_deleted)
}

/// Every day, since it goes through large tables and all blobs.
pub fn tidy(app: &App, run: &Run) -> Result {
    give_way(Priority::Writer);
    apply(app, run, &expiry::rules(app.now()))?;
    if app.store.read(retention::rule)?.is_some() {
        fold(app, run, app.now() - DETAIL_FOR)?;
    }
    apply(app, run, &[leftovers::emptied_cohorts(), sources::emptied()])?;
    bases::retire_unused(app, run)?;
    blobs::find_orphans(&app.store, app.now())?;
    hand_over(app, false)
}

fn fold(app: &App, run: &Run, horizon: i64) -> Result {
    app.store.write_from_reserve(|db| folding::set_horizon(db, horizon))?;
    let mut pace = Pace::new(&app.store, MOST_TALLIES_PER_WRITE);
    for part in app.store.read(|db| folding::parts_with_spent_tallies(db, horizon))? {
        run.proceed()?;
        pace.write(&app.store.read(|db| folding::spent_tallies(db, part, horizon))?, |db, tallies| {
            tallies.iter().try_for_each(|&tally| folding::fold_tally(db, part, tally, horizon))
        })?;
    }
    apply(app, run, &folding::rules(horizon))?;
    apply(app, run, &expiry::repeated_reports(horizon)).map(drop)
}

/// Says whether any of them named a row.
fn apply(app: &App, run: &Run, rules: &[Rule]) -> Result<bool> {
    rules.iter().try_fold(false, |any, rule| Ok(rule.apply(&app.store, &|| run.proceed())? || any))
}

/// Asks for a clean-up if there is work for one.
fn hand_over(app: &App, has_deleted: bool) -> Result {
    let has_work = app.store.read(|db| {
        Ok(leftovers::any(db)?
            || !crashes::bases::retired(db)?.is_empty()
            || !blobs::due(db, app.now())?.is_empty())
    })?;
    if has_deleted || has_work {
        app.store.write_from_reserve(|db| deletions::ask_for_clean_up(app, db))
    } else {
        Ok(())
    }
}
