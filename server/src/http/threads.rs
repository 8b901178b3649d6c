//! The threads that handlers run on. Each kind of work has its own, so that no kind can take those of another.

use std::sync::LazyLock;

use actix_web::web;
use tokio::runtime::{Builder, Runtime};

use crate::error::{Error, Result};
use crate::services::allocator::Thrift;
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
    /// Measuring a large body and putting it away, piece by piece.
    Receiving,
    /// Closing temporary files, and giving memory back.
    Closing,
    /// All else. These threads are many, since they may wait for a tracker or a git remote.
    Ordinary,
}

impl Lane {
    const POOLED: [Self; 8] = [
        Self::Health,
        Self::Flood,
        Self::Bulky,
        Self::Costly,
        Self::Heavy,
        Self::Coverage,
        Self::Receiving,
        Self::Closing,
    ];

    pub async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let work = move || {
            let _thrift = (self == Self::Coverage).then(Thrift::begin);
            work()
        };
        match self.runtime() {
            Some(pool) => pool.spawn_blocking(work).await.map_err(|_| panicked())?,
            None => web::block(work).await.map_err(|_| panicked())?,
        }
    }

    /// For what is dear to drop.
    pub fn drop_there(self, value: impl Send + 'static) {
        if let Some(pool) = self.runtime() {
            pool.spawn_blocking(move || drop(value));
        }
    }

    fn runtime(self) -> Option<&'static Runtime> {
        static POOLS: LazyLock<[Runtime; Lane::POOLED.len()]> =
            LazyLock::new(|| Lane::POOLED.map(Lane::pool));
        POOLS.get(self as usize)
    }

    fn pool(self) -> Runtime {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (threads, priority) = match self {
            Self::Health | Self::Costly | Self::Ordinary => (cores.clamp(2, 8), None),
            // More than the cores, since some wait for the disk, the database or S3.
            Self::Flood | Self::Receiving => (cores * 2, Some(Priority::Bulk)),
            Self::Bulky | Self::Heavy => (cores.clamp(2, 4), Some(Priority::Bulk)),
            Self::Coverage | Self::Closing => (1, Some(Priority::Bulk)),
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
