//! The crashyard binary. Its layers point one way: [`cli`] → [`http`] → [`services`] → [`store`].
//!
//! This library is the binary's inside, and no stable interface.

pub mod channels;
pub mod cli;
pub mod clock;
pub mod collector;
pub mod demo;
pub mod error;
pub mod git;
pub mod http;
pub mod ids;
pub mod outbound;
pub mod pack;
pub mod room;
pub mod services;
pub mod store;
pub mod tls;
pub mod trackers;
pub mod wiring;
