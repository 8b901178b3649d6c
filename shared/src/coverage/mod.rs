//! Coverage: one model, a reader for each format, and what is computed from it.

mod file;

pub use file::{Branch, FileCoverage, Function, Line};
