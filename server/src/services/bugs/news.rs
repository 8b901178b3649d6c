//! Reading the event log, each event once, outside the write that made it.

use std::time::Instant;

use super::groups::REGROUP;
use crate::error::Result;
use crate::services::App;
use crate::services::jobs::Kind;
use crate::store::events::{self, Logged, What};
use crate::store::{Db, LONGEST_WRITE, jobs, settings};

const EVENTS_PER_TRANSACTION: usize = 25;
/// A new bug is news once regrouping has had its say, or after this long.
const MAX_WAIT_SECONDS: i64 = 120;

/// Gives `act` the events that this reader has not had. `cursor` names the setting that says how far it is.
pub fn follow(app: &App, reader: &Kind, cursor: &str, act: impl Fn(&Db, &Logged) -> Result) -> Result {
    let unread = |db: &Db| {
        let read_until = settings::get(db, cursor)?.and_then(|text| text.parse().ok()).unwrap_or_default();
        events::after(db, read_until, EVENTS_PER_TRANSACTION)
    };
    let mut more = !app.store.read(unread)?.is_empty();
    while more {
        more = app.store.write(|db| {
            let (batch, regrouping) =
                (unread(db)?, jobs::all(db)?.iter().any(|job| job.kind == REGROUP.name));
            let began = Instant::now();
            for logged in &batch {
                let is_recent = logged.event.at > app.now() - MAX_WAIT_SECONDS;
                if regrouping && is_recent && matches!(logged.what, What::Appeared(_)) {
                    return reader.request(app, db, "", 1).map(|()| false);
                }
                act(db, logged)?;
                settings::set(db, cursor, &logged.event.id.to_string())?;
                if began.elapsed() > LONGEST_WRITE {
                    return Ok(true);
                }
            }
            Ok(batch.len() == EVENTS_PER_TRANSACTION)
        })?;
    }
    Ok(())
}
