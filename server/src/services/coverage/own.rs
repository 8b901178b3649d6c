//! Keeps each collection's totals those of its own files, under its repository's default configuration.

use crashyard_shared::api::coverage::{ReportConfiguration, Totals};

use super::selection::{Foreign, Selection, directives_of};
use crate::error::Result;
use crate::ids::CollectionId;
use crate::services::App;
use crate::services::jobs::{Kind, Run};
use crate::store::Db;
use crate::store::builds::repositories::{self, RepositoryRow};
use crate::store::coverage::nodes::{self, Among, Entry};
use crate::store::coverage::{collections, configurations};

/// Its subject is a repository's name, or empty for all.
pub const RECOUNT: Kind = Kind { name: "recount_coverage", label: "Adding up the coverage of" };

/// Made outside the write that stores it.
pub(super) struct Count {
    repository: String,
    stamp: String,
    own: (i64, Totals),
}

fn stamp(default: Option<&ReportConfiguration>) -> String {
    blake3::hash(default.map_or("", |it| &it.directives).as_bytes()).to_hex()[..16].to_owned()
}

impl Count {
    pub fn of(
        db: &Db,
        repository: &str,
        foreign: Foreign,
        files: impl Iterator<Item = Result<Entry>>,
    ) -> Result<Self> {
        let default = configurations::default_of(db, repository)?;
        let selection = Selection { directives: default.as_ref().map(directives_of).transpose()?, foreign };
        Ok(Self {
            repository: repository.to_owned(),
            stamp: stamp(default.as_ref()),
            own: selection.add_up(files)?,
        })
    }

    pub fn save(&self, app: &App, db: &Db, id: CollectionId) -> Result {
        if self.stamp != stamp(configurations::default_of(db, &self.repository)?.as_ref()) {
            RECOUNT.request(app, db, &self.repository, 0)?;
        }
        collections::set_own(db, id, self.own, &self.stamp)
    }
}

/// Does nothing if the collection was deleted meanwhile.
pub(super) fn recount(app: &App, id: CollectionId) -> Result {
    let count = app.store.read(|db| {
        let Some(collection) = collections::several(db, &[id])?.pop() else { return Ok(None) };
        Count::of(
            db,
            &collection.repository,
            Foreign::read(db, id)?,
            nodes::list(db, id, Among::FilesBelow("")),
        )
        .map(Some)
    })?;
    count.map_or(Ok(()), |count| app.store.write(|db| count.save(app, db, id)))
}

pub(super) fn outdated(db: &Db, repository: &RepositoryRow) -> Result<Vec<CollectionId>> {
    let stamp = stamp(configurations::default_of(db, &repository.name)?.as_ref());
    collections::counted_otherwise(db, repository.id, &stamp)
}

pub fn run(app: &App, run: &Run) -> Result {
    let mut ids = Vec::new();
    for repository in app.store.read(repositories::all)? {
        if run.subject.is_empty() || run.subject == repository.name {
            ids.extend(app.store.read(|db| outdated(db, &repository))?);
        }
    }
    ids.iter()
        .enumerate()
        .try_for_each(|(done, &id)| run.progress(done, ids.len()).and_then(|()| recount(app, id)))
}
