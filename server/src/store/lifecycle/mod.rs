//! What people and trackers decide about bugs.

pub mod fixes;
pub mod triage;
