//! The fuzz targets that were measured at one revision: each, their sum, and which reach a line.

use std::collections::BTreeMap;

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::coverage::*;
use crashyard_shared::coverage::Sum;

use super::selection::{Choice, Selection};
use crate::error::{Error, Result};
use crate::services::{App, Caller};
use crate::store::Db;
use crate::store::coverage::collections::{self, MERGED};
use crate::store::coverage::nodes;

/// The newest of each target and tool at the revision and in the format of `collection`, which stands
/// for its own. By target.
fn beside(db: &Db, scope: &Scope, collection: &Collection) -> Result<Vec<Collection>> {
    let Collection { repository, revision, format, .. } = collection;
    let all = collections::at_revision(db, scope, repository, revision, MAX_MERGED_COLLECTIONS)?;
    let mut newest = BTreeMap::new();
    for other in [collection.clone()].into_iter().chain(all) {
        if other.format != MERGED && (*format == MERGED || other.format == *format) {
            newest.entry((other.target.clone(), other.tools.clone())).or_insert(other);
        }
    }
    Ok(newest.into_values().collect())
}

pub fn list(app: &App, caller: &Caller, GetTargets { id }: GetTargets) -> Result<Targets> {
    app.store.read(|db| {
        let collections = beside(db, &caller.scope, &collections::visible(db, &caller.scope, id)?)?;
        let mut sum = Sum::default();
        for collection in &collections {
            let (selection, part) =
                (Selection::read(db, collection, Choice::Default)?, sum.of_format(&collection.format));
            nodes::add_to(db, collection.id, part, |file| selection.includes(file))?;
            sum.check_limits().map_err(|why| Error::Conflict(format!("In the sum of the targets, {why}")))?;
        }
        Ok(Targets { collections, sum: sum.total().iter().map(|(_, file)| file.totals()).sum() })
    })
}

/// Visits none unless there are several targets.
pub(super) fn each_reach(
    db: &Db,
    scope: &Scope,
    collection: &Collection,
    path: &str,
    mut visit: impl FnMut(TargetReach) -> Result,
) -> Result {
    let mut named = beside(db, scope, collection)?;
    named.retain(|other| !other.target.is_empty());
    let by_target: Vec<_> = named.chunk_by(|a, b| a.target == b.target).collect();
    for collections in by_target.iter().filter(|_| by_target.len() > 1) {
        let mut lines = Vec::new();
        for collection in *collections {
            let file = nodes::file(db, collection.id, path)?.unwrap_or_default();
            lines.extend(file.lines.iter().filter(|line| line.count > 0).map(|line| line.number));
            lines.sort_unstable();
            lines.dedup();
        }
        visit(TargetReach { target: collections[0].target.clone(), lines })?;
    }
    Ok(())
}
