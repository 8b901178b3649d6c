//! Reading a crash's logs into a [`Report`].

mod model;
#[cfg(feature = "engine")]
mod read;
#[cfg(feature = "engine")]
pub(crate) mod vocabulary;

pub use model::*;
#[cfg(feature = "engine")]
pub(crate) use read::base_name;
#[cfg(feature = "engine")]
pub use read::{
    PARSER_VERSION, failure, function_name, normalize_message, parse, readable_text, without_colours,
};
