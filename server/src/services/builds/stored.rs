//! Listing, deleting and thinning stored builds.

use std::collections::{BTreeMap, HashSet};

use crashyard_shared::api::Done;
use crashyard_shared::api::account::Scope;
use crashyard_shared::api::builds::{BuildDetail, BuildPage, DeleteBuild, GetBuild, ListBuilds, StoredBuild};
use crashyard_shared::lifecycle::thinning;

use super::{pieces, push};
use crate::error::{Error, Result};
use crate::ids::StoredBuildId;
use crate::services::{App, Caller, input};
use crate::store::Db;
use crate::store::builds::{products, stored};
use crate::store::events::What;
use crate::store::tasks::facts;

pub fn list(app: &App, caller: &Caller, request: ListBuilds) -> Result<BuildPage> {
    let [offset] = input::cursor(request.after.as_deref())?.unwrap_or_default();
    let (product, size) = (request.product.as_deref(), input::page_size(request.limit));
    app.store.read(|db| {
        let (total, builds) = match request.newest {
            Some(true) => {
                stored::newest(db, &caller.scope, product).map(|builds| (builds.len() as i64, builds))?
            }
            _ => stored::list(db, &caller.scope, (product, request.version.as_deref()), (offset, size))?,
        };
        let next = Some(offset.saturating_add(builds.len() as i64))
            .filter(|&end| end < total)
            .map(|end| end.to_string());
        Ok(BuildPage {
            builds,
            total,
            next,
            products: stored::products(db, &caller.scope)?,
            may_push: caller.pushes_builds,
        })
    })
}

pub fn visible(db: &Db, caller: &Caller, id: StoredBuildId) -> Result<StoredBuild> {
    stored::find(db, id)?
        .filter(|build| caller.scope.has_whole(&build.product))
        .ok_or_else(|| Error::missing("build", id))
}

pub fn get(app: &App, caller: &Caller, GetBuild { id }: GetBuild) -> Result<BuildDetail> {
    app.store.read(|db| {
        Ok(BuildDetail {
            build: visible(db, caller, id)?,
            targets: stored::targets(db, id)?,
            files: stored::files(db, id)?,
        })
    })
}

pub fn delete(app: &App, caller: &Caller, DeleteBuild { id }: DeleteBuild) -> Result<Done> {
    let named = app.store.write_from_reserve(|db| {
        let build = visible(db, caller, id)?;
        push::require_pusher(caller, &build.product)?;
        let summary = format!("deleted the {} build of {} {}", build.sanitizer, build.product, build.name());
        caller.event(app, What::BuildDeleted, summary).record(db)?;
        stored::delete(db, id)
    })?;
    pieces::release(app, &named).map(|()| Done {})
}

/// What retention deletes. A build that bounds a bug's range is never among them.
pub fn surplus(app: &App) -> Result<Vec<StoredBuildId>> {
    app.store.read(|db| {
        let mut surplus = Vec::new();
        for product in stored::products(db, Scope::EVERYTHING)? {
            let all = facts::of_product(db, products::find(db, &product)?.unwrap_or_default())?;
            let bounds: HashSet<StoredBuildId> = all.iter().flat_map(|facts| facts.bounds()).collect();
            let (builds, mut lanes) = (stored::of_product(db, &product)?, BTreeMap::<_, Vec<_>>::new());
            builds.iter().rev().for_each(|build| lanes.entry(build.lane()).or_default().push(build));
            for lane in lanes.values() {
                let old =
                    thinning::surplus(&Vec::from_iter(lane.iter().map(|build| build.created)), app.now());
                surplus.extend(old.into_iter().map(|at| lane[at].id).filter(|id| !bounds.contains(id)));
            }
        }
        Ok(surplus)
    })
}

/// Returns how many it deleted.
pub fn thin(app: &App) -> Result<usize> {
    let surplus = surplus(app)?;
    for &id in &surplus {
        pieces::release(app, &app.store.write_from_reserve(|db| stored::delete(db, id))?)?;
    }
    Ok(surplus.len())
}
