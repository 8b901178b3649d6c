//! What the server does, one module a subject.
//!
//! A service that answers a route has the shape `fn(&App, &Caller, Request) -> Result<Reply>`.

pub mod allocator;
mod app;
pub mod background;
pub mod bugs;
pub mod builds;
mod caller;
pub mod coverage;
pub mod crashes;
pub mod deletions;
mod download;
pub mod fixes;
pub mod fleet;
pub mod garbage;
pub mod import;
pub mod ingest;
pub mod input;
pub mod jobs;
pub mod memory;
pub mod notifications;
pub mod operation;
pub mod patience;
pub mod people;
pub mod priority;
pub mod secrets;
pub mod streaming;
pub mod tasks;
pub mod tickets;

pub use app::App;
pub use caller::Caller;
pub use download::{Download, MAX_HELD_REPLY_BYTES, Outgoing};
