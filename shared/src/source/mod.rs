//! Reading source code: its colours, and the conditions at which a fuzzer is stuck.

mod highlight;
mod language;

pub use highlight::{Span, Token, highlight};
pub use language::Language;
