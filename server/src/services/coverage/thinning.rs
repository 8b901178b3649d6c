//! With retention, the collections of a target are thinned as builds are.

use crashyard_shared::lifecycle::thinning;

use super::staging;
use crate::error::Result;
use crate::ids::CollectionId;
use crate::services::App;
use crate::store::coverage::collections;

pub fn surplus(app: &App) -> Result<Vec<CollectionId>> {
    let all = app.store.read(collections::of_targets)?;
    let of_trend = |trend: &[(i64, CollectionId, i64)]| {
        let old = thinning::surplus(&Vec::from_iter(trend.iter().map(|(.., created)| *created)), app.now());
        Vec::from_iter(old.into_iter().map(|at| trend[at].1))
    };
    Ok(all.chunk_by(|one, other| one.0 == other.0).flat_map(of_trend).collect())
}

/// Returns how many it deleted.
pub fn thin(app: &App) -> Result<usize> {
    let surplus = surplus(app)?;
    for &id in &surplus {
        app.store.write_from_reserve(|db| collections::hide(db, id))?;
        staging::purge(app, id)?;
    }
    Ok(surplus.len())
}
