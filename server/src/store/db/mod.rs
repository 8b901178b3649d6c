//! The databases and the blob stores themselves. It knows no subject.

pub mod blobs;
pub mod checkpoints;
pub mod conditions;
pub mod driver;
pub mod handle;
pub mod keys;
pub mod lookups;
pub mod migrations;
pub mod pace;
pub mod postgres;
pub mod query;
pub mod reserve;
pub mod schema;
pub mod space;
pub mod sql;
pub mod sqlite;
pub mod trickle;
pub mod values;
