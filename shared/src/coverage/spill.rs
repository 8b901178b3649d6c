//! Packed counts that wait in temporary files, so that a report of any size takes little memory.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

type Open = dyn Fn() -> io::Result<File> + Send + Sync;

static OPEN: OnceLock<Box<Open>> = OnceLock::new();

/// Until the program says how to get an empty temporary file, all counts stay in memory.
pub fn spill_into(open: impl Fn() -> io::Result<File> + Send + Sync + 'static) {
    OPEN.get_or_init(|| Box::new(open));
}

/// A stretch of a file. The file ends with the last of these.
#[derive(Clone, Debug)]
pub(super) struct Extent {
    pub file: Shared,
    pub start: u64,
    pub length: usize,
    pub earlier: Option<Box<Extent>>,
}

pub(super) type Shared = Arc<Mutex<File>>;

/// A new file with these, one after the other. `None` if there can be none, as on a full disk.
pub(super) fn write<'a>(mut all: impl Iterator<Item = &'a [u8]>) -> Option<Shared> {
    let mut file = BufWriter::with_capacity(1 << 18, OPEN.get()?().ok()?);
    all.try_for_each(|bytes| file.write_all(bytes)).ok()?;
    Some(Arc::new(Mutex::new(file.into_inner().ok()?)))
}

impl Extent {
    /// This one and all earlier ones.
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |it| it.earlier.as_deref())
    }

    pub fn append_to(&self, bytes: &mut Vec<u8>) -> io::Result<()> {
        let (mut file, end) = (self.file.lock().unwrap_or_else(PoisonError::into_inner), bytes.len());
        bytes.resize(end + self.length, 0);
        file.seek(SeekFrom::Start(self.start))?;
        file.read_exact(&mut bytes[end..])
    }
}
