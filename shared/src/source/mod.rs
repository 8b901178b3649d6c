//! Reading source code: its colours, and the conditions at which a fuzzer is stuck.

mod blockers;
mod constants;
mod highlight;
mod language;
mod syntax;

pub use blockers::{BLOCKERS_VERSION, Sources, dictionary, find_blockers};
pub use highlight::{Span, Token, highlight};
pub use language::Language;
