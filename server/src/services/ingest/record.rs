//! Writes a batch of crashes in one transaction.

use crashyard_shared::api::submit::Receipt;

use super::Bases;
use super::batch::Batch;
use super::prepare::Prepared;
use crate::error::Result;
use crate::services::App;
use crate::services::bugs::rules::{self, Rules};
use crate::store::Db;

/// Rules that change faster than a batch can be matched must not keep it out for good.
const MAX_TRIES_OUTSIDE: usize = 3;

/// Returns receipts in the order of `crashes`.
pub(super) fn record(app: &App, crashes: &mut [&mut Prepared]) -> Result<Vec<Receipt>> {
    let (mut tries, bases) = (0, app.own::<Bases>());
    loop {
        let known = app.own::<rules::Cache>().last_known().filter(|_| tries < MAX_TRIES_OUTSIDE);
        known.iter().for_each(|rules| sort(crashes, rules));
        let written = app.store.write(|db| match &known {
            _ if !bases.all_serve(db, crashes.iter().map(|crash| &crash.packed))? => Ok(None),
            Some(rules) if rules.stamp == rules::stamp(db)? => write(app, db, rules, crashes).map(Some),
            Some(_) => Ok(None),
            None => {
                let rules = rules::current(app, db)?;
                sort(crashes, &rules);
                write(app, db, &rules, crashes).map(Some)
            }
        })?;
        if let Some(receipts) = written {
            return Ok(receipts);
        }
        crashes.iter_mut().try_for_each(|crash| crash.leave_retired_base(&bases))?;
        app.store.read(|db| rules::current(app, db))?;
        tries += 1;
    }
}

fn sort(crashes: &mut [&mut Prepared], rules: &Rules) {
    crashes.iter_mut().for_each(|crash| crash.sort_by(rules));
}

fn write(app: &App, db: &Db, rules: &Rules, crashes: &[&mut Prepared]) -> Result<Vec<Receipt>> {
    let crashes: Vec<&Prepared> = crashes.iter().map(|crash| &**crash).collect();
    let mut batch = Batch::load(app, db, rules, &crashes)?;
    crashes.iter().try_for_each(|crash| batch.add(crash))?;
    batch.finish()
}
