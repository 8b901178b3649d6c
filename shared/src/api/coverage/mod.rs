//! Routes for coverage, and for the repositories that hold its source.

mod browse;
mod collections;
mod compare;
mod configurations;
mod frames;
mod repositories;
mod totals;

pub use browse::*;
pub use collections::*;
pub use compare::*;
pub use configurations::*;
pub use frames::*;
pub use repositories::*;
pub use totals::*;
