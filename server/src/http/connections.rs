//! Counts open connections, each of which holds about 50 KB of buffers.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Further ones wait to be accepted.
pub const MAX_OPEN: usize = 4096;
/// Beyond this, fuzzers' connections are closed after their reply, so that idle ones never fill all places.
const CROWDED: usize = 1024;

static OPEN: AtomicUsize = AtomicUsize::new(0);

/// Lives as long as its connection.
pub struct Counted(());

impl Counted {
    pub fn new() -> Self {
        OPEN.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Relaxed);
    }
}

pub fn are_crowded() -> bool {
    OPEN.load(Relaxed) > CROWDED
}
