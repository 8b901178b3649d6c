//! Gives the space of deleted rows back to the file system.

use super::checkpoints::Checkpoints;
use super::pace::Pace;
use crate::error::Result;
use crate::store::Store;

const MOST_PAGES_PER_WRITE: usize = 512;

/// In short steps, so that ingest goes on. Says whether it is done: a long read, such as a backup, keeps old
/// pages in SQLite's log. PostgreSQL reuses free space by itself.
pub fn reclaim(store: &Store) -> Result<bool> {
    let Some(checkpoints) = Checkpoints::of(store)? else { return Ok(true) };
    let free_pages = vec![(); store.read(|db| db.one("PRAGMA freelist_count", &[]))?];
    Pace::new(store, MOST_PAGES_PER_WRITE).write(&free_pages, |db, pages| {
        db.each(&format!("PRAGMA incremental_vacuum({})", pages.len()), &[], &mut |_| Ok(()))
    })?;
    let is_done = checkpoints.empty_log()?;
    store.reserve.iter().for_each(|reserve| reserve.fit());
    Ok(is_done)
}
