//! A product's versions, in order.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crashyard_shared::api::lifecycle::{RangeCommit, VersionRange};
use crashyard_shared::lifecycle::timeline::Build;
use crashyard_shared::lifecycle::versions::{Ancestry, VersionOrder};
use parking_lot::Mutex;

use super::mirrors;
use crate::error::Result;
use crate::git::Lineage;
use crate::services::App;
use crate::store::builds::{binaries, products};

const MAX_COMMITS: usize = 100;

/// Of about 150 bytes each.
const MAX_KEPT_BUILDS: usize = 100_000;

/// By product.
#[derive(Default)]
struct KeptBuilds(Mutex<HashMap<String, Kept>>);

type Kept = (binaries::Stamp, Arc<[Build]>);

fn builds(app: &App, product: &str) -> Result<Arc<[Build]>> {
    let kept = app.own::<KeptBuilds>();
    let (known_stamp, known) = kept.0.lock().get(product).cloned().unwrap_or_default();
    app.store.read(|db| {
        let stamp = binaries::stamp(db, product)?;
        if stamp == known_stamp {
            return Ok(known);
        }
        let builds: Arc<[Build]> = binaries::of_product(db, product)?.into();
        let mut kept = kept.0.lock();
        if kept.values().map(|(_, builds)| builds.len()).sum::<usize>() > MAX_KEPT_BUILDS {
            kept.clear();
        }
        kept.insert(product.into(), (stamp, builds.clone()));
        Ok(builds)
    })
}

/// Reads the history of every product's versions, so that the first page after a start need not.
pub fn warm_up(app: &App) -> Result {
    for product in app.store.read(products::names)? {
        if let Some((_, git)) = mirrors::open_for_product(app, &product)? {
            let lineage = Lineage::of(git);
            for Build { version, .. } in builds(app, &product)?.iter().filter(|it| !it.version.is_empty()) {
                lineage.of_versions(version, version);
            }
        }
    }
    Ok(())
}

pub struct Versions {
    /// By id.
    pub builds: Arc<[Build]>,
    lineage: Option<Lineage>,
}

impl Versions {
    /// Not for inside a write.
    pub fn of(app: &App, product: &str) -> Result<Self> {
        Ok(Self {
            builds: builds(app, product)?,
            lineage: mirrors::open_for_product(app, product)?.map(|(_, git)| Lineage::of(git)),
        })
    }

    pub fn order(&self) -> VersionOrder<'_> {
        let mut met = HashSet::with_capacity(self.builds.len() + 1);
        met.insert("");
        let seen =
            self.builds.iter().filter(|build| met.insert(&build.version)).map(|build| build.version.as_str());
        VersionOrder::new(seen.collect(), |left, right| {
            self.lineage.as_ref().map_or(Ancestry::Unknown, |lineage| lineage.of_versions(left, right))
        })
    }

    pub fn range(&self, after: Option<&str>, until: &str) -> VersionRange {
        let listed = || {
            let git = &self.lineage.as_ref()?.git;
            git.commits(Some(git.commit_of_version(after?)?), git.commit_of_version(until)?, MAX_COMMITS + 1)
                .ok()
        };
        let commits = listed().unwrap_or_default();
        VersionRange {
            after: after.map(Into::into),
            until: until.into(),
            exact: false,
            more: commits.len() > MAX_COMMITS,
            commits: (commits.into_iter().take(MAX_COMMITS))
                .map(|it| RangeCommit { id: it.id, summary: it.summary, author: it.author, at: it.time })
                .collect(),
        }
    }
}
