//! Products, their builds and repositories, and where crashes come from.

pub mod batch_sources;
pub mod binaries;
pub mod corpora;
pub mod pieces;
pub mod products;
pub mod repositories;
pub mod sources;
pub mod stored;
