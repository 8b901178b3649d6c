//! The way of a crash: checked (`submission`), read and compressed on the request's thread
//! (`prepare`), queued (`queue`), and written together with all others that wait (`record`).

mod bases;
mod loaded;
mod offers;
mod prepare;
mod queue;
mod record;
mod submission;

use crashyard_shared::api::submit::Receipt;

pub use bases::Bases;
pub use loaded::Loaded;
pub use offers::offer;
pub use prepare::{READER_VERSION, Reading};
pub use queue::{Expected, Queue, write_until_closed};
pub use record::add_cohort;
pub use submission::{Imported, Submission, Testcase, head_and_tail};

use super::{App, Caller};
use crate::error::Result;
use prepare::Prepared;

/// Hands the crashes to the writer. The future ends when all of them are on disk, or none is.
pub fn submit(
    app: &App,
    caller: &Caller,
    submissions: Vec<Submission>,
) -> Result<impl Future<Output = Result<Vec<Stored>>> + Send + use<>> {
    app.ingest.refuse_if_full()?;
    app.ingest.push(prepare_all(app, caller, submissions)?)
}

/// The same on this thread, for commands and jobs.
pub fn store_now(app: &App, caller: &Caller, submissions: Vec<Submission>) -> Result<Vec<Stored>> {
    let prepared = prepare_all(app, caller, submissions)?;
    let receipts = record::record(app, &prepared.iter().collect::<Vec<_>>())?;
    Ok(prepared.into_iter().zip(receipts).map(Stored::from).collect())
}

fn prepare_all(app: &App, caller: &Caller, mut submissions: Vec<Submission>) -> Result<Vec<Prepared>> {
    submissions.iter_mut().try_for_each(|submission| submission.check(caller))?;
    // The writer matches again if these are stale.
    let rules = app.rules.last_known().map_or_else(|| app.store.read(|db| app.rules.current(db)), Ok)?;
    submissions.into_iter().map(|submission| Prepared::new(app, &rules, submission)).collect()
}

/// A crash that is on disk.
pub struct Stored {
    pub receipt: Receipt,
    pub submission: Submission,
    pub created: i64,
    pub short_signature: String,
    pub address: String,
    pub testcase_name: Option<String>,
}

impl From<(Prepared, Receipt)> for Stored {
    fn from((prepared, receipt): (Prepared, Receipt)) -> Self {
        let Prepared { submission, created, short_signature, address, testcase, .. } = prepared;
        Self {
            receipt,
            submission,
            created,
            short_signature,
            address,
            testcase_name: testcase.map(|staged| staged.name()),
        }
    }
}
