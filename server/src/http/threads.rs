//! The threads that handlers run on. Each kind of work has its own, so that no kind can take those of another.

use std::sync::LazyLock;

use actix_web::web;
use tokio::runtime::{Builder, Runtime};

use crate::error::{Error, Result};
use crate::services::priority::{Priority, give_way};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    /// `/healthz`.
    Health,
    /// What fuzzers send.
    Flood,
    /// What fuzzers and CI send, if it is large.
    Bulky,
    /// What pages ask for, if its cost grows with the data.
    Costly,
    /// What may take seconds: matching signatures, exports.
    Heavy,
    /// What holds a whole coverage collection in memory, and so runs alone.
    Coverage,
    /// All else. These threads are many, since they may wait for a tracker or a git remote.
    Ordinary,
}

impl Lane {
    const POOLED: [Self; 6] =
        [Self::Health, Self::Flood, Self::Bulky, Self::Costly, Self::Heavy, Self::Coverage];

    pub async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        static POOLS: LazyLock<[Runtime; 6]> = LazyLock::new(|| Lane::POOLED.map(Lane::pool));
        match POOLS.get(self as usize) {
            Some(pool) => pool.spawn_blocking(work).await.map_err(|_| panicked())?,
            None => web::block(work).await.map_err(|_| panicked())?,
        }
    }

    fn pool(self) -> Runtime {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (threads, priority) = match self {
            Self::Health | Self::Costly | Self::Ordinary => (cores.clamp(2, 8), None),
            // More than the cores, since some wait for the database or for S3.
            Self::Flood => (cores * 2, Some(Priority::Bulk)),
            Self::Bulky | Self::Heavy => (cores.clamp(2, 4), Some(Priority::Bulk)),
            Self::Coverage => (1, Some(Priority::Bulk)),
        };
        let mut pool = Builder::new_current_thread();
        pool.thread_name(format!("{self:?}").to_lowercase()).max_blocking_threads(threads);
        pool.on_thread_start(move || priority.into_iter().for_each(give_way));
        pool.build().expect("a runtime without I/O needs nothing of the system")
    }
}

fn panicked() -> Error {
    Error::internal("the handler panicked")
}
