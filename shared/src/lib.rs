//! What the server, the collector and the web app have in common. No I/O and no clock.
//!
//! [`api`], [`life`], [`words`] and the report's model always build. The rest needs the `engine` feature.

pub mod api;
#[cfg(feature = "engine")]
pub mod cohort;
#[cfg(feature = "engine")]
pub mod coverage;
#[cfg(feature = "engine")]
mod digest;
#[cfg(feature = "engine")]
pub mod estimate;
#[cfg(feature = "engine")]
pub mod grouping;
pub mod life;
#[cfg(feature = "engine")]
pub mod lifecycle;
pub mod logs;
mod names;
pub mod report;
#[cfg(feature = "engine")]
pub mod signature;
#[cfg(feature = "syntax")]
pub mod source;
pub mod words;
