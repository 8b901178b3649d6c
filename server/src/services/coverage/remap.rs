//! Maps the paths of collections that came while their repository could not be read.

use crashyard_shared::coverage::Coverage;

use super::own::Count;
use super::selection::Foreign;
use super::{import, staging};
use crate::error::Result;
use crate::ids::CollectionId;
use crate::services::App;
use crate::services::allocator::Thrift;
use crate::services::jobs::Run;
use crate::services::memory::Memory;
use crate::store::builds::repositories::{self, RepositoryRow};
use crate::store::coverage::node_rows::Rows;
use crate::store::coverage::{collections, nodes};

/// After a kill at any point, the next run starts the collection's annex again, or deletes the rest of its old rows.
pub fn run(app: &App, run: &Run) -> Result {
    let Some(repository) = app.store.read(|db| repositories::find(db, &run.subject))? else { return Ok(()) };
    let waiting = app.store.read(|db| collections::awaiting_mapping(db, repository.id))?;
    for (done, &id) in waiting.iter().enumerate() {
        run.progress(done, waiting.len())?;
        if app.store.read(|db| collections::uses_annex(db, id))? || map_into_annex(app, &repository, id)? {
            staging::delete_rows(app, id)?;
            app.store.write(|db| collections::set_mapped(db, id))?;
        }
    }
    Ok(())
}

/// Says whether the repository could be read.
fn map_into_annex(app: &App, repository: &RepositoryRow, id: CollectionId) -> Result<bool> {
    let Some(annex) = collections::annex(id) else { return Ok(false) };
    let (_turn, mut coverage) = (app.own::<Memory>().wait_for_all()?, Coverage::default());
    let _thrift = Thrift::begin();
    let (collection, (mut notes, _)) = app.store.read(|db| {
        nodes::add_to(db, id, &mut coverage, |_| true)?;
        Ok((collections::get(db, id)?, collections::notes(db, id)?))
    })?;
    let mapped = import::map(app, repository, &collection.revision, &mut notes, |index| {
        coverage.map_onto(index);
        &coverage
    })?;
    let Some(revision) = mapped else { return Ok(false) };
    let rows = Rows::of(coverage);
    let foreign = Foreign::of(&notes, rows.file_count() as i64);
    let count = app.store.read(|db| Count::of(db, &repository.name, foreign, rows.files().map(Ok)))?;
    if app.store.read(|db| collections::exists(db, annex))? {
        staging::purge(app, annex)?;
    }
    app.store.write(|db| collections::add_annex(db, id, annex, app.now()))?;
    staging::fill(app, annex, &rows)?;
    drop(rows);
    app.store.write(|db| {
        collections::use_annex(db, id, annex, &revision, &notes)?;
        count.save(app, db, id).map(|()| true)
    })
}
