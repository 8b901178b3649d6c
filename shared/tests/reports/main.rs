//! The log parsers, on the logs under `tests/fixtures`.
#![cfg(feature = "engine")]

mod details;
mod properties;
mod samples;
mod versions;

use crashyard_shared::logs::Logs;
use crashyard_shared::report::{self, Report};

fn parse(log: impl AsRef<[u8]>) -> Report {
    report::parse(Logs::from_stderr(log.as_ref()))
}
