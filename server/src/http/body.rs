//! Receiving a request's body within limits of size and time. A small one stays in memory, and any other goes to a
//! temporary file, which has no name, so that nothing stays behind whatever happens.

use std::io::{BufReader, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix_web::web::{Bytes, Payload};
use flate2::bufread::MultiGzDecoder;
use futures_util::StreamExt;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::json_size::JsonSize;
use super::spool::Spool;
use super::threads::Lane;
use crate::error::{Error, Result};
use crate::services::memory::Claim;
use crate::store::db::trickle;

/// A client has this long, and a second more for every [`MIN_BYTES_PER_SECOND`] that it has sent.
const PATIENCE: Duration = Duration::from_secs(30);
const MIN_BYTES_PER_SECOND: u64 = 8 << 10;
const DRAIN_TIME: Duration = Duration::from_secs(3);
const MAX_BYTES_IN_MEMORY: usize = 512 << 10;
/// Beyond this, the thread that serves the connection leaves the work to another, as it has many more to serve.
const MAX_BYTES_IN_PASSING: usize = 64 << 10;
const GUNZIP_STEP: usize = 16 << 10;
/// The body, and the fields that are read from it.
const COPIES: usize = 2;

pub struct Body {
    /// Empty once there is a file.
    bytes: Vec<u8>,
    file: Option<Spool>,
    size: usize,
    json: JsonSize,
    /// Of the memory for bodies that are arriving.
    room: Arc<Semaphore>,
    held: Option<Claim>,
    folder: PathBuf,
}

impl Body {
    pub fn new(room: &Arc<Semaphore>, folder: &Path) -> Self {
        let (bytes, json) = Default::default();
        Self { bytes, file: None, size: 0, json, room: room.clone(), held: None, folder: folder.into() }
    }

    pub async fn receive(mut self, payload: &mut Payload, limit: u64) -> Result<Self> {
        let start = Instant::now();
        while let Some(chunk) = next_chunk(payload, start, self.size as u64).await? {
            match self.size + chunk.len() {
                size if size as u64 > limit => return Err(too_large(limit)),
                0..=MAX_BYTES_IN_PASSING => self.append(&chunk)?,
                _ => self = Lane::Receiving.run(move || self.append(&chunk).map(|()| self)).await?,
            }
        }
        Ok(self)
    }

    fn append(&mut self, chunk: &[u8]) -> Result {
        self.size += chunk.len();
        self.json.read(chunk);
        let may_stay = self.file.is_none() && self.size <= MAX_BYTES_IN_MEMORY;
        let room = may_stay.then(|| self.room.clone().try_acquire_many_owned(chunk.len() as u32).ok());
        let Some(more) = room.flatten() else {
            let spool = self.take_file()?;
            trickle::append_temporary(spool.file(), chunk)?;
            self.file = Some(spool);
            return Ok(());
        };
        match &mut self.held {
            Some(held) => held.merge(more),
            None => self.held = Some(more),
        }
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }

    /// With all that has come so far.
    fn take_file(&mut self) -> Result<Spool> {
        let spool =
            self.file.take().map_or_else(|| tempfile::tempfile_in(&self.folder).map(Spool::new), Ok)?;
        spool.file().write_all(&std::mem::take(&mut self.bytes))?;
        self.held = None;
        Ok(spool)
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// What it takes to read it whole, and its fields.
    pub fn memory(&self) -> usize {
        self.size * (COPIES + usize::from(self.json.has_escapes)) + self.json.memory()
    }

    pub fn gunzipped(mut self, limit: u64) -> Result<Self> {
        let (mut unpacked, packed_size) = (Self::new(&self.room, &self.folder), self.size);
        let mut decoder: Box<dyn Read> = match self.file.is_some() {
            true => Box::new(MultiGzDecoder::new(BufReader::new(self.into_spool()?.rewound()?))),
            false => Box::new(MultiGzDecoder::new(Cursor::new(std::mem::take(&mut self.bytes)))),
        };
        let mut step = [0; GUNZIP_STEP];
        loop {
            match decoder.read(&mut step) {
                Ok(0) => return Ok(unpacked),
                Ok(more) if (packed_size + unpacked.size + more) as u64 > limit => {
                    return Err(too_large(limit));
                }
                Ok(more) => unpacked.append(&step[..more])?,
                Err(why) => return Err(Error::BadInput(format!("The request's body is not gzip: {why}"))),
            }
        }
    }

    pub fn into_spool(mut self) -> Result<Spool> {
        self.take_file()
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        if self.file.is_none() {
            return Ok(self.bytes);
        }
        let mut bytes = Vec::with_capacity(self.size);
        self.into_spool()?.rewound()?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

pub fn too_large(limit: u64) -> Error {
    Error::TooLarge(format!("The request's body is over the limit of {} MiB", limit >> 20))
}

async fn next_chunk(payload: &mut Payload, start: Instant, received: u64) -> Result<Option<Bytes>> {
    let allowed = PATIENCE + Duration::from_secs(received / MIN_BYTES_PER_SECOND);
    let next = timeout(allowed.saturating_sub(start.elapsed()).min(PATIENCE), payload.next()).await;
    let next = next.map_err(|_| Error::Unavailable("The request's body came too slowly".into()))?;
    next.transpose().map_err(|why| Error::BadInput(format!("The request's body is cut off: {why}")))
}

/// Many clients read no reply before they have sent everything, and would see only a reset.
pub async fn drain(payload: &mut Payload) {
    drop(timeout(DRAIN_TIME, async { while let Some(Ok(_)) = payload.next().await {} }).await);
}
