//! The way of a crash: checked (`submission`), read and compressed on the request's thread
//! (`prepare`), queued (`queue`), and written together with all others that wait (`record`).

mod bases;
mod batch;
pub mod hooks;
mod offers;
mod placing;
mod prepare;
mod queue;
mod record;
mod repeats;
pub mod reread;
mod stored;
mod submission;

pub use bases::Bases;
pub use offers::offer;
pub use placing::SORT_OUT;
pub use queue::{Expected, Queue, write_until_closed};
pub use stored::Stored;
pub use submission::{Imported, Submission, Testcase};

use super::bugs::rules;
use super::{App, Caller};
use crate::error::Result;
use crate::store::garbage::holds;

use prepare::Prepared;

/// Hands the crashes to the writer. The future ends when all of them are on disk, or none is.
pub fn submit(
    app: &App,
    caller: &Caller,
    submissions: Vec<Submission>,
) -> Result<impl Future<Output = Result<Vec<Stored>>> + Send + use<>> {
    app.own::<Queue>().refuse_if_full()?;
    app.own::<Queue>().push(prepare_all(app, caller, submissions)?)
}

/// The same on this thread, for commands and jobs.
pub fn store_now(app: &App, caller: &Caller, submissions: Vec<Submission>) -> Result<Vec<Stored>> {
    holds::keeping_blobs(&app.store, || {
        let mut prepared = prepare_all(app, caller, submissions)?;
        let receipts = record::record(app, &mut prepared.iter_mut().collect::<Vec<_>>())?;
        Ok(prepared.into_iter().zip(receipts).map(Stored::from).collect())
    })
}

fn prepare_all(app: &App, caller: &Caller, mut submissions: Vec<Submission>) -> Result<Vec<Prepared>> {
    submissions.iter_mut().try_for_each(|submission| submission.check(caller))?;
    // The writer matches again if these are stale.
    let rules = app
        .own::<rules::Cache>()
        .last_known()
        .map_or_else(|| app.store.read(|db| rules::current(app, db)), Ok)?;
    submissions.into_iter().map(|submission| Prepared::new(app, &rules, submission)).collect()
}
