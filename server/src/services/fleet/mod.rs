//! The fuzzers at work, and what their finds say about when to stop.

pub mod campaigns;
mod census;
pub mod list;
pub mod queue;
pub mod reports;
mod saving;
pub mod targets;

use crashyard_shared::estimate::bound_on_new_coverage;

use crate::clock::{DAY, HOUR};

/// The lengths of the steps that samples are kept by, and for how long.
const STEPS: [(i64, i64); 3] = [(60, 3 * HOUR), (15 * 60, 2 * DAY), (6 * HOUR, 90 * DAY)];

fn new_coverage_one_in(executions_since_find: Option<i64>) -> Option<i64> {
    bound_on_new_coverage(executions_since_find? as u64).map(one_in)
}

/// A chance as "one in so many".
fn one_in(chance: f64) -> i64 {
    (1.0 / chance) as i64
}
