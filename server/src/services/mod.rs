//! What the server does, one module a subject.
//!
//! A service that answers a route has the shape `fn(&App, &Caller, Request) -> Result<Reply>`.

pub mod accounts;
pub mod admin;
mod app;
pub mod background;
pub mod bucket_query;
pub mod buckets;
pub mod bugs;
mod caller;
pub mod clock;
pub mod coverage;
pub mod crash_query;
pub mod crashes;
pub mod demo;
mod download;
pub mod fleet;
pub mod groups;
pub mod history;
pub mod hooks;
pub mod import;
pub mod ingest;
pub mod input;
pub mod jobs;
pub mod lifecycle;
pub mod metrics;
pub mod notifications;
pub mod priority;
pub mod query;
pub mod repro;
pub mod retention;
pub mod rules;
pub mod secrets;
pub mod sessions;
pub mod single_sign_on;
mod throttle;
pub mod tickets;

pub use app::App;
pub use caller::Caller;
pub use download::Download;
