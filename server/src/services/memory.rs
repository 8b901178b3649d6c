//! The memory that requests may take together. A request claims its share once, when its body has arrived, and
//! waits until that is free. So a slow sender holds none of it, and none is refused for lack of it.

use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};

use crate::error::Result;

/// For bodies that are arriving or waiting. What finds no room here goes to a file.
const ARRIVING_BYTES: usize = 32 << 20;
/// Up to this a request claims nothing: the number of threads and the writer's queue bound these.
pub const SMALL_BYTES: usize = 1 << 20;
/// Up to this a request does not queue behind the largest ones.
pub const MEDIUM_BYTES: usize = 16 << 20;
const ALL_MEDIUM_BYTES: usize = 48 << 20;
/// A request that needs more has all of it.
const ALL_LARGE_BYTES: usize = 224 << 20;
/// What a request that only reads gets first, if it is not small. Beyond this it needs [`All`].
pub const READING_BYTES: usize = 8 << 20;
const ALL_READING_BYTES: usize = 24 << 20;

pub type Claim = OwnedSemaphorePermit;

/// All memory for large requests, and with it the turn to hold a whole coverage collection.
pub struct All {
    _claim: Option<Claim>,
    _turn: OwnedMutexGuard<()>,
}

pub struct Memory {
    pub arriving: Arc<Semaphore>,
    medium: Arc<Semaphore>,
    large: Arc<Semaphore>,
    reading: Arc<Semaphore>,
    turn: Arc<Mutex<()>>,
}

impl Default for Memory {
    fn default() -> Self {
        let [arriving, medium, large, reading] =
            [ARRIVING_BYTES, ALL_MEDIUM_BYTES, ALL_LARGE_BYTES, ALL_READING_BYTES]
                .map(|bytes| Arc::new(Semaphore::new(bytes)));
        Self { arriving, medium, large, reading, turn: Arc::default() }
    }
}

impl Memory {
    pub async fn claim(&self, bytes: usize) -> Option<Claim> {
        let pool = match bytes {
            0..=SMALL_BYTES => return None,
            _ if bytes <= MEDIUM_BYTES => &self.medium,
            _ => &self.large,
        };
        pool.clone().acquire_many_owned(bytes.min(ALL_LARGE_BYTES) as u32).await.ok()
    }

    pub async fn claim_for_reading(&self) -> Option<Claim> {
        self.reading.clone().acquire_many_owned(READING_BYTES as u32).await.ok()
    }

    /// For work whose size shows only on the way. Those that wait for the turn have claimed nothing yet, and so keep
    /// nobody else waiting.
    pub async fn claim_all(&self) -> All {
        let _turn = self.turn.clone().lock_owned().await;
        All { _claim: self.claim(usize::MAX).await, _turn }
    }

    /// The same for a job.
    pub fn wait_for_all(&self) -> Result<All> {
        Ok(tokio::runtime::Builder::new_current_thread().build()?.block_on(self.claim_all()))
    }
}
