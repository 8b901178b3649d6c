//! The threads that handlers run on.

use std::sync::LazyLock;

use actix_web::web;
use tokio::runtime::{Builder, Runtime};

use crate::error::{Error, Result};
use crate::services::priority::{Priority, give_way};

pub async fn on_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    web::block(work).await.map_err(|_| panicked())?
}

/// More than the cores, since some wait for the database or for S3.
fn flood_thread_count(cores: usize) -> usize {
    cores * 2
}

/// On threads that give way to all others, so that people's pages stay quick while fuzzers flood.
pub async fn on_flood_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    static POOL: LazyLock<Runtime> = LazyLock::new(|| {
        let threads = flood_thread_count(std::thread::available_parallelism().map_or(1, usize::from));
        let mut pool = Builder::new_current_thread();
        pool.thread_name("flood").max_blocking_threads(threads).on_thread_start(|| give_way(Priority::Bulk));
        pool.build().expect("a runtime without I/O needs nothing of the system")
    });
    POOL.spawn_blocking(work).await.map_err(|_| panicked())?
}

fn panicked() -> Error {
    Error::internal("the handler panicked")
}
