//! Repositories, and the coverage that was measured on them.

pub mod blockers;
pub mod collections;
pub mod configurations;
pub mod crash_sites;
pub mod node_rows;
pub mod nodes;
pub mod series;
