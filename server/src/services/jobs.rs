//! Work that may take over a second. A job survives a restart, and runs on one server at a time.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use crashyard_shared::api::jobs::{Job, ListJobs};

use super::clock::system_time;
use super::{App, Caller};
use crate::error::{Error, Result};
use crate::store::{Db, jobs};

pub(super) const KINDS: &[&Kind] = &[
    // One line for each kind of job.
    &super::buckets::SCAN,
    &super::groups::regroup::REGROUP,
    &super::groups::reread::REREAD,
    &super::fleet::reports::PATROL,
    &super::lifecycle::regression::JUDGE,
    &super::lifecycle::regression::VERIFY,
    &super::notifications::COLLECT,
    &super::notifications::delivery::DELIVER,
    &super::notifications::spikes::LOOK,
    &super::retention::PRUNE,
    &super::tickets::auto_file::FILE,
    &super::tickets::comments::TELL_REGRESSION,
    &super::tickets::sync::SYNC,
    &super::coverage::mirrors::FETCH,
    &super::coverage::import::MAP_WAITING,
    &super::coverage::blockers::SEARCH,
];

const SOON_SECONDS: i64 = 30;

pub struct Kind {
    pub name: &'static str,
    /// Shown with the subject after it: "Regrouping".
    pub label: &'static str,
    /// Seconds between runs, for a job that also runs unasked: at every start, with an empty subject.
    pub every: Option<i64>,
    /// Must be safe to run again from the start, since a run can be cut off anywhere.
    pub run: fn(&App, &Run) -> Result,
}

impl Kind {
    /// Asks for a run within `delay` seconds. Requests for one subject that wait are one run.
    pub fn request(&self, app: &App, db: &Db, subject: &str, delay: i64) -> Result {
        jobs::request(db, self.name, subject, app.now() + delay)
    }
}

#[derive(Default)]
pub struct Run {
    pub subject: String,
    pub(super) done: AtomicI64,
    pub(super) total: AtomicI64,
    pub(super) interrupted: AtomicBool,
}

impl Run {
    /// For doing a job's work at once, as a command does.
    pub fn new(subject: &str) -> Self {
        Self { subject: subject.into(), ..Self::default() }
    }

    /// Cheap. Fails when the server is stopping or the lease is lost: pass the error on.
    pub fn progress(&self, done: usize, total: usize) -> Result {
        self.done.store(done as i64, Relaxed);
        self.total.store(total as i64, Relaxed);
        if self.interrupted.load(Relaxed) {
            Err(Error::Unavailable("The job was interrupted".into()))
        } else {
            Ok(())
        }
    }
}

pub fn list(app: &App, _: &Caller, _: ListJobs) -> Result<Vec<Job>> {
    let describe = |row: jobs::JobRow| {
        let kind = KINDS.iter().find(|kind| kind.name == row.kind)?;
        let routine = kind.every.is_some() && row.subject.is_empty() || row.due > app.now() + SOON_SECONDS;
        // A routine or distant run is worth showing only if it has something to do.
        (!routine || row.total > 0 || row.error.is_some()).then(|| Job {
            id: row.id,
            label: format!("{} {}", kind.label, row.subject).trim_end().into(),
            running: row.lease_until.is_some_and(|until| until >= system_time()),
            kind: row.kind,
            subject: row.subject,
            done: row.done,
            total: row.total,
            due: row.due,
            error: row.error,
        })
    };
    Ok(app.store.read(jobs::all)?.into_iter().filter_map(describe).collect())
}

/// Does on this thread what has been asked for and is due, for where no server runs.
pub fn run_requested(app: &App) -> Result {
    const HOLDER: &str = "this thread";
    while let Some(job) =
        app.store.write(|db| jobs::claim(db, HOLDER, app.now(), system_time(), system_time() + 60))?
    {
        KINDS
            .iter()
            .filter(|kind| kind.name == job.kind)
            .try_for_each(|kind| (kind.run)(app, &Run::new(&job.subject)))?;
        app.store.write(|db| jobs::finish(db, HOLDER, 0, None))?;
    }
    Ok(())
}
