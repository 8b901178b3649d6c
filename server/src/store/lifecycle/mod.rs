//! What people and trackers decide about bugs.

pub mod filings;
pub mod fixes;
pub mod overview;
pub mod tickets;
pub mod trackers;
pub mod triage;
