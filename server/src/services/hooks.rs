//! Where one subject reacts to another, inside the same transaction.

use super::App;
use crate::error::Result;
use crate::store::Db;
use crate::store::sources::Source;

/// A crash that has just been stored, or only counted.
pub struct Arrival<'a> {
    pub crash: Option<i64>,
    pub at: i64,
    pub source: &'a Source,
    pub bug: Option<i64>,
    /// No crash like it had been seen.
    pub new_cohort: bool,
}

/// Runs once for each batch, on the path that every crash takes: keep it cheap.
pub fn crashes_arrived(_app: &App, _db: &Db, _arrivals: &[Arrival]) -> Result {
    Ok(())
}
