//! The bounded queue in front of the one writer.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tokio::sync::oneshot;

use super::prepare::Prepared;
use super::{Stored, record};
use crate::error::{Error, Result};
use crate::services::App;

const MAX_WAITING_CRASHES: usize = 2000;
const MAX_WAITING_BYTES: usize = 32 << 20;
/// Keeps one transaction short enough that other writes do not notice.
const MAX_BATCH_CRASHES: usize = 500;
/// Requests that wait for a thread to read them: a fraction of a second's work.
const MAX_EXPECTED_REQUESTS: usize = 1000;
const MAX_GATHER_TIME: Duration = Duration::from_millis(20);
const FLOOD_REQUESTS: usize = 8;

#[derive(Default)]
pub struct Queue {
    waiting: Mutex<Waiting>,
    changed: Condvar,
}

#[derive(Default)]
struct Waiting {
    requests: VecDeque<Request>,
    crashes: usize,
    bytes: usize,
    expected: usize,
    /// The requests of the batch that the writer has.
    being_written: usize,
    closed: bool,
}

impl Waiting {
    /// A transaction costs much the same for one crash as for ten, so the writer waits for half of those
    /// under way. The other half keeps the cores busy while it writes.
    fn has_gathered(&self) -> bool {
        self.closed || self.crashes >= self.expected.clamp(1, MAX_BATCH_CRASHES)
    }
}

/// A request that may soon be in the queue.
pub struct Expected(Arc<Queue>);

impl Expected {
    pub fn new(app: &App) -> Result<Self> {
        let queue = app.own::<Queue>();
        let mut waiting = queue.waiting.lock();
        if waiting.expected >= MAX_EXPECTED_REQUESTS {
            return Err(overloaded());
        }
        waiting.expected += 1;
        Ok(Self(queue.clone()))
    }
}

impl Drop for Expected {
    fn drop(&mut self) {
        let mut waiting = self.0.waiting.lock();
        waiting.expected -= 1;
        if waiting.has_gathered() {
            self.0.changed.notify_one();
        }
    }
}

fn overloaded() -> Error {
    Error::Unavailable("More crashes arrive than the server can store; try again".into())
}

struct Request {
    crashes: Vec<Prepared>,
    bytes: usize,
    reply: oneshot::Sender<Result<Vec<Stored>>>,
}

impl Queue {
    /// Asked before the work of parsing is spent.
    pub fn refuse_if_full(&self) -> Result {
        let waiting = self.waiting.lock();
        if waiting.crashes >= MAX_WAITING_CRASHES || waiting.bytes >= MAX_WAITING_BYTES {
            return Err(overloaded());
        }
        Ok(())
    }

    pub fn is_flooded(&self) -> bool {
        let waiting = self.waiting.lock();
        waiting.expected + waiting.requests.len() + waiting.being_written >= FLOOD_REQUESTS
    }

    pub fn waiting_crashes(&self) -> usize {
        self.waiting.lock().crashes
    }

    pub(super) fn push(
        &self,
        crashes: Vec<Prepared>,
    ) -> Result<impl Future<Output = Result<Vec<Stored>>> + use<>> {
        let stopping = || Error::Unavailable("The server is stopping".into());
        let (reply, answer) = oneshot::channel();
        // A larger request keeps its own claim on memory until it is answered, and must not fill the queue.
        let bytes = crashes.iter().map(|crash| crash.submission.size()).sum::<usize>().min(1 << 20);
        let mut waiting = self.waiting.lock();
        if waiting.closed {
            return Err(stopping());
        }
        waiting.crashes += crashes.len();
        waiting.bytes += bytes;
        waiting.requests.push_back(Request { crashes, bytes, reply });
        if waiting.requests.len() == 1 || waiting.has_gathered() {
            self.changed.notify_one();
        }
        Ok(async move { answer.await.map_err(|_| stopping())? })
    }

    /// The writer ends once it has written what waits.
    pub fn close(&self) {
        self.waiting.lock().closed = true;
        self.changed.notify_one();
    }

    /// Empty once the queue is closed and drained.
    fn next_batch(&self) -> Vec<Request> {
        let mut waiting = self.waiting.lock();
        waiting.being_written = 0;
        self.changed.wait_while(&mut waiting, |waiting| waiting.requests.is_empty() && !waiting.closed);
        self.changed.wait_while_for(&mut waiting, |waiting| !waiting.has_gathered(), MAX_GATHER_TIME);
        let (mut batch, before) = (Vec::new(), waiting.crashes);
        while before - waiting.crashes < MAX_BATCH_CRASHES
            && let Some(request) = waiting.requests.pop_front()
        {
            waiting.crashes -= request.crashes.len();
            waiting.bytes -= request.bytes;
            batch.push(request);
        }
        waiting.being_written = batch.len();
        batch
    }
}

pub fn write_until_closed(app: &App) {
    loop {
        let batch = app.own::<Queue>().next_batch();
        if batch.is_empty() {
            return;
        }
        write(app, batch);
    }
}

fn write(app: &App, mut batch: Vec<Request>) {
    let mut crashes: Vec<&mut Prepared> = batch.iter_mut().flat_map(|request| &mut request.crashes).collect();
    let result = catch_unwind(AssertUnwindSafe(|| record::record(app, &mut crashes)));
    match result.unwrap_or_else(|_| Err(Error::internal("the writer panicked"))) {
        Ok(receipts) => {
            let mut receipts = receipts.into_iter();
            for request in batch {
                let stored = request.crashes.into_iter().zip(&mut receipts).map(Stored::from).collect();
                drop(request.reply.send(Ok(stored)));
            }
        }
        // One request that cannot be stored must not fail the others.
        Err(error) if batch.len() > 1 && !matches!(error, Error::Unavailable(_)) => {
            batch.into_iter().for_each(|request| write(app, vec![request]));
        }
        Err(error) => batch.into_iter().for_each(|request| drop(request.reply.send(Err(error.clone())))),
    }
}
