//! A body's temporary file. Closing a large one takes long, so the thread that drops it leaves that to another.

use std::fs::File;
use std::io::{self, Read, Seek};

use actix_web::web::Bytes;

use super::threads::Lane;

const CHUNK_BYTES: u64 = 64 << 10;

/// Has its file until it is dropped.
pub struct Spool(Option<File>);

impl Spool {
    pub fn new(file: File) -> Self {
        Self(Some(file))
    }

    pub fn file(&self) -> &File {
        self.0.as_ref().expect("it has not been dropped")
    }

    /// A second handle of the file, at its start.
    pub fn rewound(&self) -> io::Result<File> {
        self.file().rewind()?;
        self.file().try_clone()
    }

    /// The file has just been written, so reading it does not wait for the disk.
    pub fn into_chunks(self) -> impl Iterator<Item = io::Result<Bytes>> {
        std::iter::from_fn(move || {
            let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
            let read = self.file().take(CHUNK_BYTES).read_to_end(&mut chunk);
            read.map(|size| (size > 0).then(|| chunk.into())).transpose()
        })
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        Lane::Closing.drop_there(self.0.take());
    }
}
