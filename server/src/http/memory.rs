//! The memory that requests may take together. A request claims its share once, when its body has arrived, and
//! waits until that is free. So a slow sender holds none of it, and none is refused for lack of it.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// For bodies that are arriving or waiting. What finds no room here goes to a file.
const ARRIVING_BYTES: usize = 32 << 20;
/// Up to this a request claims nothing: the number of threads and the writer's queue bound these.
pub const SMALL_BYTES: usize = 1 << 20;
/// Up to this a request does not queue behind the largest ones.
const MEDIUM_BYTES: usize = 16 << 20;
const ALL_MEDIUM_BYTES: usize = 48 << 20;
/// A request that needs more has all of it.
const ALL_LARGE_BYTES: usize = 224 << 20;

pub type Claim = OwnedSemaphorePermit;

pub struct Memory {
    pub arriving: Arc<Semaphore>,
    medium: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

impl Default for Memory {
    fn default() -> Self {
        let [arriving, medium, large] =
            [ARRIVING_BYTES, ALL_MEDIUM_BYTES, ALL_LARGE_BYTES].map(|bytes| Arc::new(Semaphore::new(bytes)));
        Self { arriving, medium, large }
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
}
