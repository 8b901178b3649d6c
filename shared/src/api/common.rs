//! Shapes that many routes share.

use crate::wire;

/// Seconds since 1970, UTC.
pub type Timestamp = i64;

wire! {
    /// The body of every 4xx and 5xx reply.
    pub struct ErrorBody {
        pub detail: String,
        /// The request's field that is at fault, if one is.
        pub field: Option<String>,
    }

    /// The reply of a route that has nothing to say.
    pub struct Done {}

    /// A value and how many crashes have it.
    pub struct Share {
        pub value: String,
        pub count: i64,
    }
}
