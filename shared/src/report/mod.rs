//! Reading a crash's logs into a [`Report`].

mod model;

pub use model::*;
