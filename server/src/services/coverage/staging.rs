//! Writing and deleting a collection's rows in short transactions, while nothing shows the collection.

use crate::clock::HOUR;
use crate::error::Result;
use crate::ids::CollectionId;
use crate::services::{App, deletions, patience};
use crate::store::coverage::collections;
use crate::store::coverage::node_rows::{self, Rows};

pub(super) fn fill(app: &App, id: CollectionId, rows: &Rows) -> Result {
    rows.each_batch(id, |batch| {
        patience::check()?;
        app.store.write(|db| collections::keep_hidden(db, id, app.now()).and_then(|()| batch.store(db)))
    })
}

/// For one that is hidden.
pub(super) fn purge(app: &App, id: CollectionId) -> Result {
    if let Some(annex) = collections::annex(id)
        && app.store.read(|db| collections::exists(db, annex))?
    {
        purge(app, annex)?;
    }
    delete_rows(app, id)?;
    app.store.write_from_reserve(|db| {
        collections::delete(db, id).and_then(|()| deletions::ask_for_clean_up(app, db))
    })
}

pub(super) fn delete_rows(app: &App, id: CollectionId) -> Result {
    while app.store.write_from_reserve(|db| node_rows::delete_some(db, id))? {}
    Ok(())
}

/// For what a server left that was stopped in the middle of either.
pub fn sweep(app: &App) -> Result {
    app.store
        .read(|db| collections::hidden_before(db, app.now() - HOUR))?
        .into_iter()
        .try_for_each(|id| purge(app, id))
}
