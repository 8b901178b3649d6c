//! What follows a deletion. When this job has ended, what was deleted is in no file.

use std::time::{Duration, Instant};

use super::{bases, derived};
use crate::error::Result;
use crate::services::App;
use crate::services::deletions::CLEAN_UP;
use crate::services::jobs::Run;
use crate::store::db::space;
use crate::store::garbage::blobs;
use crate::store::jobs;

const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(250);

pub fn run(app: &App, run: &Run) -> Result {
    clean(app, run)?;
    // A deletion that came meanwhile must not wait for the rest that other jobs take between runs.
    while app.store.write_from_reserve(|db| jobs::take_request(db, CLEAN_UP.name))? {
        std::thread::sleep(LOOK_AGAIN_AFTER);
        clean(app, run)?;
    }
    Ok(())
}

fn clean(app: &App, run: &Run) -> Result {
    // First, since on a full disk the rest needs room.
    blobs::remove_dead(&app.store, app.now(), &|| run.proceed())?;
    derived::clean(app, run)?;
    bases::replace_retired(app, run)?;
    blobs::remove_loose(&app.store)?;
    free_space(app, run, Duration::MAX).map(drop)
}

/// Says whether it is done. Any read holds it up while it lasts, and a backup does so for long.
pub fn free_space(app: &App, run: &Run, patience: Duration) -> Result<bool> {
    let start = Instant::now();
    loop {
        run.proceed()?;
        let has_removed_blobs = blobs::remove_dead(&app.store, app.now(), &|| run.proceed())?;
        let is_done = space::reclaim(&app.store)? && has_removed_blobs;
        if is_done || start.elapsed() >= patience {
            return Ok(is_done);
        }
        std::thread::sleep(LOOK_AGAIN_AFTER);
    }
}
