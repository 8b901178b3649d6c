//! The requests and replies of `/api/v1`, one module a subject.

pub mod account;
pub mod admin;
pub mod blockers;
pub mod buckets;
pub mod bugs;
pub mod builds;
mod common;
pub mod corpora;
pub mod coverage;
pub mod crashes;
mod endpoint;
pub mod export;
pub mod fleet;
pub mod groups;
pub mod history;
mod ids;
pub mod jobs;
pub mod lifecycle;
pub mod notifications;
pub mod pieces;
pub mod repro;
pub mod retention;
pub mod source;
pub mod submit;
pub mod targets;
pub mod tasks;
pub mod trackers;

pub use common::*;
pub use endpoint::*;
pub use ids::*;
