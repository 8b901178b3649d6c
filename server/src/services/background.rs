//! The threads that run jobs, and those for SQLite's checkpoints and for loose blobs.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::jobs::{Roster, Run, schedule};
use super::priority::{Priority, give_way};
use super::{App, secrets};
use crate::clock::system_time;
use crate::error::{Error, Result};
use crate::store::db::checkpoints::Checkpoints;
use crate::store::garbage::blobs;
use crate::store::jobs::{self, JobRow};

/// More than a few, so that a tracker that hangs delays nothing else.
const MAX_RUNNING_JOBS: usize = 8;
const POLL: Duration = Duration::from_millis(200);
/// Each job costs a few writes of its own, and a flood of crashes asks for the same jobs without pause.
const POLL_WHEN_BUSY: Duration = Duration::from_secs(1);
const RENEW_EVERY: Duration = Duration::from_secs(1);
const LEASE_SECONDS: i64 = 20;
const MAX_RETRY_SECONDS: i64 = 600;
/// A job that is asked for without pause, as regrouping is in a flood, rests so much longer than it ran.
const REST_FACTOR: u32 = 40;
const MAX_REST_SECONDS: u64 = 30;
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);

pub struct Background {
    runner: Arc<Runner>,
    threads: [JoinHandle<()>; 3],
}

impl Background {
    pub fn start(app: &Arc<App>) -> Result<Self> {
        let prepared = app.store.write_from_reserve(|db| {
            // Where no other server has the database, every lease is of a dead one.
            if !app.store.is_shared() {
                jobs::release_all(db)?;
            }
            schedule(app, db)
        });
        match prepared {
            // With a full disk the server still starts, and can be read.
            Err(Error::Unavailable(why)) => tracing::warn!(why, "cannot schedule jobs"),
            other => other?,
        }
        let runner = Arc::new(Runner { app: app.clone(), running: Mutex::default(), stopping: false.into() });
        let (scheduler, keeper, sweeper) = (runner.clone(), runner.clone(), runner.clone());
        let threads = [
            thread::Builder::new().name("checkpoints".into()).spawn(move || keeper.keep_log_short())?,
            thread::Builder::new().name("blobs".into()).spawn(move || sweeper.remove_loose_blobs())?,
            thread::Builder::new().name("jobs".into()).spawn(move || scheduler.schedule())?,
        ];
        Ok(Self { runner, threads })
    }

    /// A job that does not end soon is taken up again by the next start.
    pub fn stop(self) {
        self.runner.stopping.store(true, Relaxed);
        self.threads.into_iter().for_each(|thread| drop(thread.join()));
        self.runner.running.lock().values().for_each(|run| run.interrupted.store(true, Relaxed));
        let deadline = Instant::now() + SHUTDOWN_GRACE;
        while !self.runner.running.lock().is_empty() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
        }
    }
}

struct Runner {
    app: Arc<App>,
    /// By the holder of the lease.
    running: Mutex<HashMap<String, Arc<Run>>>,
    stopping: AtomicBool,
}

impl Runner {
    fn schedule(self: Arc<Self>) {
        let mut renewed = Instant::now();
        while !self.stopping.load(Relaxed) {
            // A lease that ran out while this server could not write is still this server's, so renewing comes first.
            let renewal = match renewed.elapsed() >= RENEW_EVERY {
                true => self.renew_leases().map(|()| renewed = Instant::now()),
                false => Ok(()),
            };
            match renewal.and_then(|()| self.start_next()) {
                Ok(true) => continue,
                Ok(false) => {}
                Err(error) => tracing::debug!(%error, "cannot claim a job"),
            }
            let written = self.app.store.time_writing();
            thread::sleep(POLL);
            if self.app.store.time_writing() - written > POLL / 2 && !self.stopping.load(Relaxed) {
                thread::sleep(POLL_WHEN_BUSY - POLL);
            }
        }
    }

    fn keep_log_short(&self) {
        give_way(Priority::Writer);
        let warn = |error: &Error| tracing::warn!(%error, "cannot checkpoint beside writes");
        let Ok(Some(checkpoints)) = Checkpoints::of(&self.app.store).inspect_err(warn) else { return };
        while !self.stopping.load(Relaxed) {
            checkpoints.run_if_due().unwrap_or_else(|error| tracing::debug!(%error, "a checkpoint failed"));
            thread::sleep(POLL);
        }
    }

    /// No job does this, since only this process knows of them.
    fn remove_loose_blobs(&self) {
        while !self.stopping.load(Relaxed) {
            thread::sleep(POLL);
            blobs::remove_loose(&self.app.store)
                .unwrap_or_else(|error| tracing::debug!(%error, "cannot remove blobs"));
        }
    }

    fn renew_leases(&self) -> Result {
        let running = self.running.lock().clone();
        if running.is_empty() {
            return Ok(());
        }
        self.app.store.write_from_reserve(|db| {
            running.iter().try_for_each(|(holder, run)| {
                let (done, total) = (run.done.load(Relaxed), run.total.load(Relaxed));
                let held = jobs::renew(db, holder, system_time() + LEASE_SECONDS, done, total)?;
                run.interrupted.fetch_or(!held, Relaxed);
                Ok(())
            })
        })
    }

    fn start_next(self: &Arc<Self>) -> Result<bool> {
        let (store, now) = (&self.app.store, self.app.now());
        if self.running.lock().len() >= MAX_RUNNING_JOBS
            || !store.read(|db| jobs::any_claimable(db, now, system_time()))?
        {
            return Ok(false);
        }
        let holder = secrets::generate();
        let claimed = store.write_from_reserve(|db| {
            jobs::claim(db, &holder, now, system_time(), system_time() + LEASE_SECONDS)
        })?;
        let Some(job) = claimed else { return Ok(false) };
        let (runner, run) = (self.clone(), Arc::new(Run::new(&job.subject)));
        self.running.lock().insert(holder.clone(), run.clone());
        thread::Builder::new().name(job.kind.clone()).spawn(move || {
            runner
                .run(&holder, &job, &run)
                .unwrap_or_else(|error| tracing::warn!(%error, "cannot end a job"));
            runner.running.lock().remove(&holder);
        })?;
        Ok(true)
    }

    fn run(&self, holder: &str, job: &JobRow, run: &Run) -> Result {
        let (app, start) = (&self.app, Instant::now());
        let kind = app.own::<Roster>().find(&job.kind);
        let result = kind.ok_or_else(|| Error::missing("kind of job", &job.kind)).and_then(|kind| {
            catch_unwind(AssertUnwindSafe(|| (kind.run)(app, run)))
                .unwrap_or_else(|_| Err(Error::internal("it panicked")))
        });
        let now = app.now();
        app.store.write_from_reserve(|db| match result {
            Ok(()) => {
                let rest_until = now + (start.elapsed() * REST_FACTOR).as_secs().min(MAX_REST_SECONDS) as i64;
                jobs::finish(db, holder, rest_until, kind.and_then(|work| work.repeat_at(&job.subject, now)))
            }
            Err(_) if run.interrupted.load(Relaxed) => jobs::postpone(db, holder, now, None),
            Err(error) => {
                tracing::warn!(job = job.kind, subject = job.subject, %error, "a job failed");
                let wait = (2 << job.failures.min(16)).min(MAX_RETRY_SECONDS);
                jobs::postpone(db, holder, now + wait, Some(&error.to_string()))
            }
        })
    }
}
