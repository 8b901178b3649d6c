//! Coverage: one model, a reader for each format, and what is computed from it.

mod chain;
mod diff;
mod directives;
mod export;
mod file;
mod formats;
pub mod limits;
mod mapping;
mod measurement;
mod packed;
mod paths;
mod set;
mod spill;
mod sum;
mod text;
pub mod tree;

pub use diff::{Comparison, Hunk, LineMap};
pub use directives::{DirectiveError, Directives};
pub use export::write_lcov;
pub use file::{Branch, FileCoverage, Function, Line};
pub use formats::{ReadError, read};
pub use mapping::PathIndex;
pub use measurement::{Format, Measurement};
pub use packed::Unpacker;
pub use paths::{file_name, is_foreign, normalize_path};
pub use set::Coverage;
pub use spill::spill_into;
pub use sum::{Sum, plain_name};
pub use text::decode_source;

#[cfg(test)]
mod tests;
