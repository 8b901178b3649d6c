//! Work that may take over a second. A job survives a restart, and runs on one server at a time.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use crashyard_shared::api::jobs::{Job, ListJobs};

use super::{App, Caller};
use crate::clock::{HOUR, system_time};
use crate::error::{Error, Result};
use crate::store::{Db, jobs};

const SOON_SECONDS: i64 = 30;

pub struct Kind {
    pub name: &'static str,
    /// Shown with the subject after it: "Regrouping".
    pub label: &'static str,
}

/// What does the jobs of one kind. The wiring provides the app with a [`Roster`] of them.
pub struct Work {
    pub kind: Kind,
    pub unasked: Unasked,
    /// Must be safe to run again from the start, since a run can be cut off anywhere.
    pub run: fn(&App, &Run) -> Result,
}

/// When a job runs without a request, with an empty subject.
#[derive(Clone, Copy, PartialEq)]
pub enum Unasked {
    Never,
    /// At every start, and then with so many seconds between runs.
    Every(i64),
    /// Whenever the event log has grown.
    AfterEvents,
}

#[derive(Default)]
pub struct Roster(pub &'static [Work]);

impl Roster {
    pub(super) fn find(&self, kind: &str) -> Option<&'static Work> {
        self.0.iter().find(|work| work.kind.name == kind)
    }
}

impl Work {
    /// When its job is due again, after a run that ended at `now`.
    pub(super) fn repeat_at(&self, subject: &str, now: i64) -> Option<i64> {
        match self.unasked {
            Unasked::Every(seconds) if subject.is_empty() => Some(now + seconds),
            Unasked::AfterEvents => Some(now + HOUR),
            _ => None,
        }
    }
}

/// Asks for the first run of each job that runs unasked.
pub fn schedule(app: &App, db: &Db) -> Result {
    for Work { kind, unasked, .. } in app.own::<Roster>().0.iter().filter(|it| it.unasked != Unasked::Never) {
        kind.request(app, db, "", 0)?;
        jobs::set_follows_log(db, kind.name, *unasked == Unasked::AfterEvents)?;
    }
    Ok(())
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
        self.proceed()
    }

    /// The same for work that has no figures to show.
    pub fn proceed(&self) -> Result {
        if self.interrupted.load(Relaxed) {
            Err(Error::Unavailable("The job was interrupted".into()))
        } else {
            Ok(())
        }
    }
}

pub fn list(app: &App, _: &Caller, _: ListJobs) -> Result<Vec<Job>> {
    let describe = |row: jobs::JobRow| {
        let Work { kind, unasked, .. } = app.own::<Roster>().find(&row.kind)?;
        let routine =
            *unasked != Unasked::Never && row.subject.is_empty() || row.due > app.now() + SOON_SECONDS;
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
        let work =
            app.own::<Roster>().find(&job.kind).ok_or_else(|| Error::missing("kind of job", &job.kind))?;
        (work.run)(app, &Run::new(&job.subject))?;
        let again = work.repeat_at(&job.subject, app.now()).filter(|_| work.unasked == Unasked::AfterEvents);
        app.store.write(|db| jobs::finish(db, HOLDER, 0, again))?;
    }
    Ok(())
}
