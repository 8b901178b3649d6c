//! Groups: the automatic part of a bug, which is its variants.
//!
//! A new variant gets a bug at once. [`regroup`] then brings the bugs that nobody has touched to what
//! `crashyard triage` would give, and lets new variants join the others.

pub mod buckets;
pub mod decide;
mod experiments;
pub mod ignored;
mod plan;
pub mod read;
pub mod regroup;
pub mod rekey;
mod what_if;

use std::collections::BTreeSet;

pub use what_if::preview_ignoring;

use crate::error::Result;
use crate::ids::{BugId, ProductId};
use crate::services::App;
use crate::services::jobs::Kind;
use crate::store::builds::products;
use crate::store::{Db, bugs};

/// Its subject is a product.
pub const REGROUP: Kind = Kind { name: "regroup", label: "Regrouping" };

/// For bugs that have other variants now, or are no longer touched.
pub fn reconsider(app: &App, db: &Db, ids: &[BugId]) -> Result {
    let mut all = BTreeSet::from_iter(bugs::themselves(db, ids)?.iter().map(|bug| bug.product));
    all.remove(&ProductId::default());
    all.into_iter().try_for_each(|product| REGROUP.request(app, db, &products::name(db, product)?, 0))
}
