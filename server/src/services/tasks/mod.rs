//! What workers are to do, and what comes of it. There is no queue that could drift: tasks follow from the state of things.

mod checks;
mod for_bugs;
mod for_corpora;
mod kin;
pub mod leases;
pub mod list;
mod outcomes;
mod survey;
mod wanted;
