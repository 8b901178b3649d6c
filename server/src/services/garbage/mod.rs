//! The one collector of garbage. Other subjects delete only the rows that people see, and leave the rest to it.
//!
//! [`clean_up`] follows a deletion, [`retention`] prunes, and [`routine`] ends what has had its time.

mod bases;
pub mod clean_up;
mod derived;
pub mod retention;
pub mod routine;
