//! Writes a large file to the disk a little at a time. One sync of all of it would fill the disk's queue, and every
//! commit would wait behind that.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

const STEP_BYTES: u64 = 4 << 20;
/// A shorter temporary file is mostly gone before the system writes it.
const LONG_TEMPORARY_BYTES: u64 = 16 << 20;

/// Adds to a temporary file. Left alone, the system would write all of a long one at once, after half a minute.
pub fn append_temporary(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    for step in bytes.chunks(STEP_BYTES as usize) {
        file.write_all(step)?;
        let end = file.stream_position()?;
        if end >= LONG_TEMPORARY_BYTES && end % STEP_BYTES < step.len() as u64 {
            file.sync_data()?;
        }
    }
    Ok(())
}

pub struct Trickle {
    file: File,
    /// The file's length when it was last synced.
    synced: u64,
}

impl Trickle {
    pub fn new(file: File) -> Self {
        Self { file, synced: 0 }
    }

    /// To be called often while the file grows, through whichever handle.
    pub fn keep_up(&mut self) -> io::Result<()> {
        let length = self.file.metadata()?.len();
        if length >= self.synced + STEP_BYTES {
            self.synced = length;
            self.file.sync_data()?;
        }
        Ok(())
    }
}

impl Write for Trickle {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.keep_up()?;
        self.file.write(&bytes[..bytes.len().min(STEP_BYTES as usize)])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for Trickle {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
