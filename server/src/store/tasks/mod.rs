//! Workers, the tasks that they have begun, and what those have shown.

pub mod checks;
pub mod facts;
pub mod leases;
pub mod workers;
