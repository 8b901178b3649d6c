//! Finding and removing the rows and blobs that nothing uses.

pub mod blobs;
pub mod expiry;
pub mod folding;
pub mod holds;
pub mod leftovers;
pub mod sources;
pub mod sweep;
