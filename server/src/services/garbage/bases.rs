//! Packs logs again whose compression base is to go.

use std::collections::{HashMap, HashSet};

use crate::error::{Error, Result};
use crate::ids::{CohortId, CrashId};
use crate::services::App;
use crate::services::jobs::Run;
use crate::store::Store;
use crate::store::crashes::bases;
use crate::store::crashes::bodies::{Base, Packed};
use crate::store::db::pace::Pace;

const MOST_PER_WRITE: usize = 256;
const MOST_BYTES_PER_WRITE: usize = 1 << 20;

pub fn replace_retired(app: &App, run: &Run) -> Result {
    let retired = app.store.read(bases::retired)?;
    let dependants = dependants(&app.store, run, &retired.iter().map(|(id, _)| *id).collect())?;
    let (mut pace, mut done) = (Pace::new(&app.store, MOST_PER_WRITE), 0);
    let total = dependants.values().map(Vec::len).sum();
    for crashes in dependants.values() {
        let mut left = &crashes[..];
        // The newest is the least likely to be deleted next.
        let heir = make_heir(&app.store, &mut left)?;
        while !left.is_empty() {
            run.progress(done + crashes.len() - left.len(), total)?;
            pace.write(&pack_some(&app.store, &mut left, heir.as_ref())?, |db, bodies| {
                if heir.as_ref().map(|heir| bases::is_serving(db, heir)).transpose()? == Some(false) {
                    return Err(Error::Conflict("Another deletion came between".into()));
                }
                bodies.iter().try_for_each(|(crash, packed)| bases::replace(db, *crash, packed).map(drop))
            })?;
        }
        done += crashes.len();
    }
    pace.write(&retired, |db, retired| retired.iter().try_for_each(|base| bases::remove(db, base)))
}

/// Retires the bases that no crash is packed against, and that no new one is likely to be.
pub fn retire_unused(app: &App, run: &Run) -> Result {
    let idle = app.store.read(bases::without_crashes)?;
    let used = dependants(&app.store, run, &idle)?;
    let unused = Vec::from_iter(idle.into_iter().filter(|id| !used.contains_key(id)));
    Pace::new(&app.store, MOST_PER_WRITE).write(&unused, bases::retire)
}

/// Newest first.
fn dependants(store: &Store, run: &Run, of: &HashSet<CohortId>) -> Result<HashMap<CohortId, Vec<CrashId>>> {
    let (mut found, mut next) = (HashMap::<_, Vec<_>>::new(), (!of.is_empty()).then_some(CrashId(i64::MAX)));
    while let Some(before) = next {
        run.proceed()?;
        let bodies = store.read(|db| bases::scan(db, before))?;
        next = bodies.last().map(|(crash, _)| *crash);
        for (crash, base) in bodies {
            base.filter(|base| of.contains(base)).inspect(|base| found.entry(*base).or_default().push(crash));
        }
    }
    Ok(found)
}

/// Packs the first of the crashes that is still stored by itself, as the base of the others.
fn make_heir(store: &Store, left: &mut &[CrashId]) -> Result<Option<Base>> {
    while let Some(&crash) = left.split_off_first() {
        if let Some(body) = store.read(|db| bases::body(db, crash))? {
            let alone = body.pack(None)?;
            return store.write_from_reserve(|db| bases::make_heir(db, crash, &alone));
        }
    }
    Ok(None)
}

/// Takes as many of the crashes as one write should have.
fn pack_some(store: &Store, left: &mut &[CrashId], base: Option<&Base>) -> Result<Vec<(CrashId, Packed)>> {
    store.read(|db| {
        let (mut bodies, mut bytes) = (Vec::new(), 0);
        while bodies.len() < MOST_PER_WRITE
            && bytes < MOST_BYTES_PER_WRITE
            && let Some(&crash) = left.split_off_first()
        {
            let Some(body) = bases::body(db, crash)? else { continue };
            let packed = body.pack(base)?;
            bytes += packed.size();
            bodies.push((crash, packed));
        }
        Ok(bodies)
    })
}
