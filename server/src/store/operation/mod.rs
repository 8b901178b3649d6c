//! Backing up, copying, checking and watching the whole installation.

pub mod backup;
pub mod check;
pub mod copy;
pub mod scratch;
pub mod totals;
