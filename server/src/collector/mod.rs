//! The fuzzing machine's side: a client of `/api/v1` that runs programs and delivers their crashes.

pub mod backoff;
pub mod capture;
pub mod client;
mod conf;
pub mod courier;
pub mod execute;
mod findings;
mod fuzzers;
pub mod interrupt;
mod ledger;
mod monitor;
pub mod origin;
pub mod repro;
pub mod run;
pub mod settings;
mod spool;
pub mod testcase;
pub mod watch;

pub use client::{Client, ClientError};
pub use settings::{DeliveryArgs, ServerArgs};
mod offer;
