//! Where one subject reacts to another, inside the same transaction.

use std::collections::BTreeSet;

use super::App;
use super::groups::regroup::REGROUP;
use super::lifecycle::regression;
use crate::error::Result;
use crate::store::counts::HOUR;
use crate::store::sources::Source;
use crate::store::{Db, effort};

/// The kind of the event of a bug's first crash. Its data is that crash's id.
pub const APPEARED: &str = "bug.appeared";

/// A crash that has just been stored, or only counted.
pub struct Arrival<'a> {
    pub at: i64,
    pub source: &'a Source,
    pub bug: Option<i64>,
}

/// Runs once for each batch, on the path that every crash takes: keep it cheap.
pub fn crashes_arrived(app: &App, db: &Db, arrivals: &[Arrival]) -> Result {
    let hours = arrivals.iter().map(|Arrival { at, source, .. }| {
        (
            [&source.product, &source.tool, &source.target, &source.version].map(String::as_str),
            at.div_euclid(HOUR),
        )
    });
    hours
        .collect::<BTreeSet<_>>()
        .into_iter()
        .try_for_each(|(build, hour)| effort::note_life(db, build, hour))?;
    regression::note_arrivals(app, db, arrivals)
}

/// The products have crashes like none before. Imported ones count too.
pub fn cohorts_added(app: &App, db: &Db, products: &BTreeSet<&str>) -> Result {
    products.iter().try_for_each(|product| REGROUP.request(app, db, product, 0))
}
