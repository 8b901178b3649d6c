//! Where one subject reacts to another, inside the same transaction.

use std::collections::BTreeSet;

use crate::clock::HOUR;
use crate::error::Result;
use crate::services::App;
use crate::services::fixes::regression::{self, Arrival};
use crate::store::Db;
use crate::store::fixes::effort;

/// Runs once for each batch, on the path that every crash takes: keep it cheap.
pub fn crashes_arrived(app: &App, db: &Db, arrivals: &[Arrival]) -> Result {
    let hours: BTreeSet<_> = arrivals
        .iter()
        .map(|it| ((it.row.binary, &*it.source.tool, &*it.source.target), it.at.div_euclid(HOUR)))
        .collect();
    effort::note_life(db, hours)?;
    regression::note_arrivals(app, db, arrivals)
}
