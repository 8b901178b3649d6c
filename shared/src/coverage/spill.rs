//! Packed counts that wait in temporary files, so that a report of any size takes little memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Whenever so much has been added, it goes to a file.
const HELD_BYTES: usize = 8 << 20;

type Open = dyn Fn() -> io::Result<File> + Send + Sync;

static OPEN: OnceLock<Box<Open>> = OnceLock::new();

/// Until the program says how to get an empty temporary file, all counts stay in memory.
pub fn spill_into(open: impl Fn() -> io::Result<File> + Send + Sync + 'static) {
    OPEN.get_or_init(|| Box::new(open));
}

/// Synced at once: the system would write all such files together, and commits would wait behind them.
fn spill(open: &Open, bytes: &[u8]) -> io::Result<File> {
    let mut file = open()?;
    file.write_all(bytes)?;
    file.sync_data().map(|()| file)
}

/// Bytes that are only added to.
#[derive(Clone, Debug, Default)]
pub(super) struct Log {
    /// Each with the position at which it starts.
    earlier: Vec<(u64, Stretch)>,
    newest: Vec<u8>,
    newest_start: u64,
}

#[derive(Clone, Debug)]
enum Stretch {
    Spilled(Arc<Mutex<File>>),
    /// There could be no file, as on a full disk.
    Held(Vec<u8>),
}

impl Log {
    pub fn len(&self) -> u64 {
        self.newest_start + self.newest.len() as u64
    }

    pub fn held_bytes(&self) -> usize {
        self.len().min(HELD_BYTES as u64) as usize
    }

    /// Returns where they start.
    pub fn append(&mut self, bytes: &[u8]) -> u64 {
        let start = self.len();
        if self.newest.len() + bytes.len() > HELD_BYTES {
            let stretch = match OPEN.get().and_then(|open| spill(open, &self.newest).ok()) {
                Some(file) => Stretch::Spilled(Arc::new(Mutex::new(file))),
                None => Stretch::Held(std::mem::take(&mut self.newest)),
            };
            self.earlier.push((self.newest_start, stretch));
            self.newest.clear();
            self.newest_start = start;
        }
        self.newest.extend_from_slice(bytes);
        start
    }

    /// Of what one call has appended.
    pub fn read(&self, start: u64, length: usize) -> Vec<u8> {
        if let Some(offset) = start.checked_sub(self.newest_start) {
            return self.newest[offset as usize..][..length].to_vec();
        }
        match &self.earlier[self.earlier.partition_point(|(first, _)| *first <= start) - 1] {
            (first, Stretch::Held(bytes)) => bytes[(start - first) as usize..][..length].to_vec(),
            (first, Stretch::Spilled(file)) => {
                let (mut file, mut bytes) =
                    (file.lock().unwrap_or_else(PoisonError::into_inner), vec![0; length]);
                let read =
                    file.seek(SeekFrom::Start(start - first)).and_then(|_| file.read_exact(&mut bytes));
                read.map(|()| bytes).expect("a temporary file can be read")
            }
        }
    }
}
