//! Writes a large file to the disk a little at a time. One sync of all of it would fill the disk's queue, and every
//! commit would wait behind that.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

const STEP_BYTES: u64 = 4 << 20;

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
