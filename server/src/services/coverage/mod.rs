//! Coverage, and the git repositories whose source it is shown on.

pub mod blockers;
pub mod browse;
pub mod changes;
pub mod collections;
pub mod compare;
pub mod configurations;
pub mod crashes;
pub mod fixes;
pub mod import;
mod marks;
pub mod own;
pub mod remap;
pub mod selection;
mod sites;
pub mod source;
pub mod staging;
pub mod subtree;
pub mod targets;
pub mod thinning;
pub mod trends;
pub mod turn;
