//! One file or folder a page.

pub mod account;
pub mod buckets;
pub mod bugs;
pub mod coverage;
pub mod crashes;
