//! Groups: crashes that the server believes are one bug.
//!
//! A new cohort joins a group with its key at once. [`regroup`] then brings the whole product to what
//! `crashyard triage` would give, with people's decisions laid over it.

pub mod buckets;
pub mod decide;
mod identity;
pub mod ignored;
pub mod read;
pub mod regroup;
pub mod reread;

use crashyard_shared::api::history::Event;

use super::{App, Caller};
use crate::error::Result;
use crate::store::Db;

pub fn undo(app: &App, db: &Db, _: &Caller, event: &Event) -> Result {
    if event.kind == ignored::EVENT {
        ignored::undo(app, db, event.id)
    } else {
        decide::undo(app, db, event.id)
    }
}
