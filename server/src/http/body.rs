//! Reading a request's body within limits of size, time and shared memory.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix_web::web::{Bytes, Payload};
use futures_util::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::error::{Error, Result};

/// A client has this long, and a second more for every [`MIN_BYTES_PER_SECOND`] that it has sent.
const PATIENCE: Duration = Duration::from_secs(30);
const MIN_BYTES_PER_SECOND: u64 = 8 << 10;
const DRAIN_TIME: Duration = Duration::from_secs(3);
const GUNZIP_STEP: u64 = 256 << 10;

/// A share of the bytes that all bodies in memory may have together.
pub struct Allowance {
    budget: Arc<Semaphore>,
    held: Option<OwnedSemaphorePermit>,
}

impl Allowance {
    pub fn of(budget: &Arc<Semaphore>) -> Self {
        Self { budget: budget.clone(), held: None }
    }

    fn grow(&mut self, bytes: usize) -> Result {
        let more = self.budget.clone().try_acquire_many_owned(bytes as u32);
        let more = more
            .map_err(|_| Error::Unavailable("The server is receiving too much at once; try again".into()))?;
        match &mut self.held {
            Some(held) => held.merge(more),
            None => self.held = Some(more),
        }
        Ok(())
    }
}

pub fn too_large(limit: u64) -> Error {
    Error::TooLarge(format!("The request's body is over the limit of {} MiB", limit >> 20))
}

pub async fn to_memory(payload: &mut Payload, limit: u64, allowance: &mut Allowance) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    let keep = |chunk: Bytes| allowance.grow(chunk.len()).map(|()| body.extend_from_slice(&chunk));
    read(payload, limit, keep).await?;
    Ok(body)
}

/// The file has no name, so nothing stays behind whatever happens.
pub async fn to_file(payload: &mut Payload, limit: u64, folder: &Path) -> Result<File> {
    let mut file = tempfile::tempfile_in(folder)?;
    read(payload, limit, |chunk| Ok(file.write_all(&chunk)?)).await?;
    file.rewind()?;
    Ok(file)
}

async fn read(payload: &mut Payload, limit: u64, mut keep: impl FnMut(Bytes) -> Result) -> Result {
    let (start, mut size) = (Instant::now(), 0);
    loop {
        let left =
            (PATIENCE + Duration::from_secs(size / MIN_BYTES_PER_SECOND)).saturating_sub(start.elapsed());
        let next = timeout(left.min(PATIENCE), payload.next()).await;
        let Some(chunk) =
            next.map_err(|_| Error::Unavailable("The request's body came too slowly".into()))?
        else {
            return Ok(());
        };
        let chunk = chunk.map_err(|why| Error::BadInput(format!("The request's body is cut off: {why}")))?;
        size += chunk.len() as u64;
        if size > limit {
            return Err(too_large(limit));
        }
        keep(chunk)?;
    }
}

/// Many clients read no reply before they have sent everything, and would see only a reset.
pub async fn drain(payload: &mut Payload) {
    drop(timeout(DRAIN_TIME, async { while let Some(Ok(_)) = payload.next().await {} }).await);
}

pub fn gunzip(compressed: &[u8], limit: u64, allowance: &mut Allowance) -> Result<Vec<u8>> {
    let (mut decoder, mut body) = (flate2::bufread::MultiGzDecoder::new(compressed), Vec::new());
    loop {
        match (&mut decoder).take(GUNZIP_STEP).read_to_end(&mut body) {
            Ok(0) => return Ok(body),
            Ok(_) if (compressed.len() + body.len()) as u64 > limit => return Err(too_large(limit)),
            Ok(more) => allowance.grow(more)?,
            Err(why) => return Err(Error::BadInput(format!("The request's body is not gzip: {why}"))),
        }
    }
}
