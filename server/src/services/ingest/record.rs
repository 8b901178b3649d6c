//! Writes a batch of crashes in one transaction.

use crashyard_shared::api::submit::Receipt;

use super::Bases;
use super::batch::Batch;
use super::prepare::Prepared;
use crate::error::Result;
use crate::services::App;
use crate::services::bugs::rules::{self, Rules};
use crate::store::crashes::bodies::BASES_STAMP;
use crate::store::{Db, settings};

/// Rules that change faster than a batch can be matched must not keep it out for good.
const MAX_TRIES_OUTSIDE: usize = 3;

/// Returns receipts in the order of `crashes`.
pub(super) fn record(app: &App, crashes: &mut [&mut Prepared]) -> Result<Vec<Receipt>> {
    let (mut tries, bases) = (0, app.own::<Bases>());
    loop {
        let known = app.own::<rules::Cache>().last_known().filter(|_| tries < MAX_TRIES_OUTSIDE);
        known.iter().for_each(|rules| sort(crashes, rules));
        let written = app.store.write(|db| {
            db.go_by_keys()?;
            let [rules_stamp, bases_stamp] = settings::stamps(db, [rules::STAMP, BASES_STAMP])?;
            bases.note_stamp(bases_stamp);
            let rules = match known {
                _ if !crashes.iter().all(|crash| bases.serve(&crash.packed)) => return Ok(None),
                Some(rules) if rules.stamp != rules_stamp => return Ok(None),
                Some(rules) => rules,
                None => rules::current(app, db).inspect(|rules| sort(crashes, rules))?,
            };
            write(app, db, &rules, crashes).map(Some)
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
