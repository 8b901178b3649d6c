//! The fuzzing machine's side: a client of `/api/v1` that runs programs and delivers their crashes.

pub mod backoff;
pub mod builds;
pub mod capture;
pub mod client;
pub mod command;
mod conf;
pub mod corpus;
pub mod courier;
mod digest;
mod engines;
pub mod execute;
pub mod fuzz;
mod fuzzers;
pub mod gate;
pub mod harness;
mod identity;
pub mod interrupt;
mod likeness;
mod offer;
pub mod origin;
mod process;
mod reports;
pub mod repro;
pub mod run;
pub mod sandbox;
pub mod secrets;
pub mod settings;
mod spool;
mod sweep;
pub mod testcase;
mod transfer;
pub mod watch;
pub mod worker;
pub mod workplace;

pub use client::{Client, ClientError};
pub use settings::DeliveryArgs;
