//! How a subject that deletes something asks for the collector of garbage, which knows them all.

use super::App;
use super::jobs::Kind;
use crate::error::Result;
use crate::store::Db;

pub const CLEAN_UP: Kind = Kind { name: "clean-up", label: "Cleaning up after a deletion" };

/// To call in the write that deletes.
pub fn ask_for_clean_up(app: &App, db: &Db) -> Result {
    CLEAN_UP.request(app, db, "", 0)
}
