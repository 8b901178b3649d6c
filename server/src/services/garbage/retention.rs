//! Pruning the crashes that a bug has enough of, and old builds and coverage.

use std::time::Duration;

use crashyard_shared::api::retention::{GetRetention, PreviewRetention, Pruning, Retention, SetRetention};
use crashyard_shared::words::plural;

use super::clean_up;
use crate::error::Result;
use crate::ids::CrashId;
use crate::services::builds::stored;
use crate::services::coverage::thinning;
use crate::services::crashes::deletion::MOST_PER_WRITE;
use crate::services::jobs::{Kind, Run};
use crate::services::{App, Caller, deletions};
use crate::store::crashes::counts::Counts;
use crate::store::crashes::{self, retention};
use crate::store::db::pace::Pace;
use crate::store::events::What;

pub const PRUNE: Kind = Kind { name: "prune", label: "Pruning crashes" };
const WAIT_FOR_READS: Duration = Duration::from_secs(10);

pub fn get(app: &App, _: &Caller, _: GetRetention) -> Result<Retention> {
    Ok(Retention { keep_newest: app.store.read(retention::rule)? })
}

pub fn set(app: &App, caller: &Caller, SetRetention { keep_newest }: SetRetention) -> Result<Retention> {
    app.store.write_from_reserve(|db| {
        retention::set_rule(db, keep_newest)?;
        let summary = keep_newest.map_or("turned retention off".into(), |kept| {
            format!("set retention to the newest {}", plural(kept.into(), "crash"))
        });
        caller.event(app, What::RetentionSet, summary).record(db)?;
        PRUNE.request(app, db, "", 0)
    })?;
    Ok(Retention { keep_newest })
}

pub fn preview(app: &App, _: &Caller, PreviewRetention { keep_newest }: PreviewRetention) -> Result<Pruning> {
    let crashes = for_surplus(app, keep_newest, &Run::new(""), |_| Ok(()))?;
    let (builds, collections) = (stored::surplus(app)?.len() as i64, thinning::surplus(app)?.len() as i64);
    Ok(Pruning { builds, collections, ..crashes })
}

pub fn run(app: &App, run: &Run) -> Result {
    let rule = app.store.read(retention::rule)?;
    rule.map_or(Ok(()), |keep_newest| prune(app, keep_newest, run).map(drop))
}

pub fn prune(app: &App, keep_newest: u32, run: &Run) -> Result<Pruning> {
    let mut pace = Pace::new(&app.store, MOST_PER_WRITE);
    let pruned = for_surplus(app, keep_newest, run, |crashes| {
        pace.write(crashes, |db, crashes| {
            crashes::delete(db, &retention::unnamed(db, crashes)?, Counts::prune).map(drop)
        })
    })?;
    let pruned =
        Pruning { builds: stored::thin(app)? as i64, collections: thinning::thin(app)? as i64, ..pruned };
    if !pruned.is_nothing() {
        let summary = format!("pruned {}", pruned.in_words());
        app.store.write_from_reserve(|db| app.event(What::Pruned, summary).record(db))?;
    }
    // Also for an earlier run that was cut off. What a backup still needs is left to the server.
    if !clean_up::free_space(app, run, WAIT_FOR_READS)? {
        app.store.write_from_reserve(|db| deletions::ask_for_clean_up(app, db))?;
    }
    Ok(pruned)
}

fn for_surplus(
    app: &App,
    keep_newest: u32,
    run: &Run,
    mut take: impl FnMut(&[CrashId]) -> Result,
) -> Result<Pruning> {
    let (bugs, mut total) =
        (app.store.read(|db| retention::bugs_with_more_than(db, keep_newest))?, Pruning::default());
    for (done, &bug) in bugs.iter().enumerate() {
        let surplus = app.store.read(|db| retention::surplus(db, bug, keep_newest))?;
        surplus
            .chunks(MOST_PER_WRITE)
            .try_for_each(|crashes| run.progress(done, bugs.len()).and_then(|()| take(crashes)))?;
        (total.crashes, total.bugs) =
            (total.crashes + surplus.len() as i64, total.bugs + i64::from(!surplus.is_empty()));
    }
    Ok(total)
}
