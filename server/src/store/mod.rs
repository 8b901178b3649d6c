//! All SQL, one folder a subject. Functions take the [`Db`] of a [`Store::read`] or [`Store::write`].

pub mod bugs;
pub mod builds;
pub mod coverage;
pub mod crashes;
pub mod db;
pub mod events;
pub mod fixes;
pub mod fleet;
pub mod garbage;
pub mod import;
pub mod ingest;
pub mod jobs;
pub mod location;
pub mod notifications;
pub mod operation;
pub mod people;
pub mod settings;
pub mod tasks;
pub mod tickets;
pub mod what;

use db::conditions::Conditions;
pub use db::handle::{LONGEST_WRITE, Store};
pub use db::sql::Db;
pub use db::values::{Compact, Json};
