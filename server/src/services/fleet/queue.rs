//! Gathers statistics, so that a large fleet costs a few transactions a second.
//!
//! While few requests come, each is answered once it is on disk. Beyond that they are answered at once and
//! written within a second or two: a report that a kill loses is made up for by its fuzzer's next.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::sync::oneshot;

use super::census;
use super::saving::{self, Arrival};
use crate::error::{Error, Result};
use crate::services::App;

const GATHER_TIME: Duration = Duration::from_secs(1);
/// So many requests may come at once, and so many more each second, before they are gathered.
const SYNCED_BURST: f64 = 100.0;
const SYNCED_PER_SECOND: f64 = 10.0;
/// Six seconds of 100,000 machines. Beyond half of this, senders wait for the disk, which slows them.
const MAX_WAITING_REPORTS: usize = 20_000;
const MAX_WAITING_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Queue {
    waiting: Mutex<Waiting>,
    changed: Condvar,
}

#[derive(Default)]
struct Waiting {
    reports: Vec<Arrival>,
    bytes: usize,
    senders: Vec<oneshot::Sender<Result>>,
    /// When the last request came, and how much of [`SYNCED_BURST`] was used up then.
    recent: Option<(Instant, f64)>,
    /// Then senders are to hear how their own write goes.
    has_failed: bool,
    closed: bool,
}

impl Waiting {
    /// Counts a request, and says whether they are too many to sync each.
    fn is_busy(&mut self) -> bool {
        let eased = |(then, used): (Instant, f64)| used - then.elapsed().as_secs_f64() * SYNCED_PER_SECOND;
        // It may run a second ahead, so that a short pause does not end the gathering.
        let used = self.recent.map_or(0.0, eased).clamp(0.0, SYNCED_BURST + SYNCED_PER_SECOND) + 1.0;
        self.recent = Some((Instant::now(), used));
        used > SYNCED_BURST
    }
}

impl Queue {
    pub(super) fn push(&self, reports: Vec<Arrival>) -> Result<impl Future<Output = Result> + use<>> {
        let stopping = || Error::Unavailable("The server is stopping".into());
        let mut waiting = self.waiting.lock();
        if waiting.closed {
            return Err(stopping());
        } else if waiting.reports.len() >= MAX_WAITING_REPORTS || waiting.bytes >= MAX_WAITING_BYTES {
            return Err(Error::Unavailable(
                "More statistics arrive than the server can store; try again".into(),
            ));
        }
        waiting.bytes += reports.iter().map(Arrival::size).sum::<usize>();
        waiting.reports.extend(reports);
        let is_behind = waiting.reports.len() > MAX_WAITING_REPORTS / 2 || waiting.has_failed;
        let (sender, answer) = oneshot::channel();
        if waiting.is_busy() && !is_behind {
            drop(sender.send(Ok(())));
        } else {
            waiting.senders.push(sender);
            self.changed.notify_one();
        }
        Ok(async move { answer.await.map_err(|_| stopping())? })
    }

    /// The writer ends once it has written what waits.
    pub fn close(&self) {
        self.waiting.lock().closed = true;
        self.changed.notify_one();
    }
}

pub fn write_until_closed(app: &App) {
    let (tell, stored) = sync_channel(1);
    std::thread::scope(|scope| {
        scope.spawn(|| census::keep_fresh(app, stored));
        write_and_tell(app, tell);
    });
}

fn write_and_tell(app: &App, stored: SyncSender<()>) {
    let queue = app.own::<Queue>();
    loop {
        let mut waiting = queue.waiting.lock();
        queue.changed.wait_while_for(&mut waiting, |it| it.senders.is_empty() && !it.closed, GATHER_TIME);
        let (reports, senders) = (std::mem::take(&mut waiting.reports), std::mem::take(&mut waiting.senders));
        let is_last = waiting.closed;
        waiting.bytes = 0;
        drop(waiting);
        let result = catch_unwind(AssertUnwindSafe(|| saving::save(app, &reports)))
            .unwrap_or_else(|_| Err(Error::internal("the writer of statistics panicked")));
        if !reports.is_empty() {
            queue.waiting.lock().has_failed = result.is_err();
            let _ = stored.try_send(());
        }
        if let Err(error) = &result {
            tracing::warn!(%error, reports = reports.len(), "cannot store statistics");
        }
        senders.into_iter().for_each(|sender| drop(sender.send(result.clone())));
        if is_last {
            return;
        }
    }
}
