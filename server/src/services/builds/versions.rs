//! A product's versions, in order.

use std::collections::HashSet;

use crashyard_shared::api::lifecycle::{RangeCommit, VersionRange};
use crashyard_shared::lifecycle::timeline::Build;
use crashyard_shared::lifecycle::versions::{Ancestry, VersionOrder};

use super::mirrors;
use crate::error::Result;
use crate::git::Lineage;
use crate::services::App;
use crate::store::builds::binaries;

const MAX_COMMITS: usize = 100;

pub struct Versions {
    /// By id.
    pub builds: Vec<Build>,
    lineage: Option<Lineage>,
}

impl Versions {
    /// Not for inside a write.
    pub fn of(app: &App, product: &str) -> Result<Self> {
        let builds = app.store.read(|db| binaries::of_product(db, product))?;
        Ok(Self {
            builds,
            lineage: mirrors::open_for_product(app, product)?.map(|(_, git)| Lineage::of(git)),
        })
    }

    pub fn order(&self) -> VersionOrder<'_> {
        let mut met = HashSet::from([""]);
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
