//! Groups: why their crashes are together, and changing that.

pub mod detail;
pub mod ignored;
pub mod make_bucket;
