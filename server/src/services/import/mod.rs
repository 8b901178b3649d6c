//! Moving in from a running FuzzManager. Every step can be cut off and run again.

mod buckets;
mod coverage;
mod crashes;
mod source;

pub use buckets::from_archive;
pub use source::Source;

use super::App;
use crate::error::{Error, Result};
use crate::store::{Db, settings};

const SOURCE_SETTING: &str = "imported_from";
/// Ids that are left free above the source's, for what it receives until the last run.
const SPARE_CRASH_IDS: i64 = 1_000_000;
const SPARE_IDS: i64 = 10_000;

/// Is told a step, and how far it is.
pub type Progress<'a> = &'a dyn Fn(&str, u64, u64);

#[derive(Default)]
pub struct Comparison {
    /// What is counted, how many the source has, and how many of those are here.
    pub counts: Vec<(&'static str, usize, usize)>,
    /// What could not be brought, or not as it was.
    pub remarks: Vec<String>,
}

pub fn run(app: &App, source: &Source, progress: Progress) -> Result<Comparison> {
    let listed = buckets::list(source)?;
    app.store.write(|db| match settings::get(db, SOURCE_SETTING)? {
        Some(other) if other != source.url => {
            Err(Error::Conflict(format!("this data is from {other}, whose ids would clash")))
        }
        _ => settings::set(db, SOURCE_SETTING, &source.url),
    })?;
    let mut comparison = Comparison::default();
    buckets::bring(app, &listed, &mut comparison)?;
    crashes::bring(app, source, progress, &mut comparison)?;
    coverage::bring(app, source, progress, &mut comparison)?;
    Ok(comparison)
}

/// Keeps new rows of the table away from the source's ids.
fn reserve(app: &App, db: &Db, table: &str, highest: i64, spare: i64) -> Result {
    app.store.skip_ids(db, table, highest.saturating_add(spare))
}
