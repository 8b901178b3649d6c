use std::io::{self, BufWriter, Cursor, Write};
use std::path::Path;

use tempfile::SpooledData;

use super::App;
use crate::error::Result;
use crate::store::db::trickle;

/// A longer reply waits for its client in a temporary file.
pub const MAX_HELD_REPLY_BYTES: usize = 1 << 20;

/// What a route that is declared to answer with a `File` returns.
pub struct Download {
    /// May hold anything; the HTTP layer makes it safe.
    pub name: String,
    pub content_type: &'static str,
    pub content: SpooledData,
}

impl Download {
    pub fn bytes(name: impl Into<String>, content: Vec<u8>) -> Self {
        Self::new(name, SpooledData::InMemory(Cursor::new(content)))
    }

    /// For one that may be too large for memory.
    pub fn written(
        app: &App,
        name: impl Into<String>,
        write: impl FnOnce(&mut dyn Write) -> Result,
    ) -> Result<Self> {
        let mut out = BufWriter::with_capacity(1 << 16, Outgoing::new(app.store.directory()));
        write(&mut out)?;
        Ok(Self::new(name, out.into_inner().map_err(|why| why.into_error())?.content))
    }

    fn new(name: impl Into<String>, content: SpooledData) -> Self {
        Self { name: name.into(), content_type: "application/octet-stream", content }
    }
}

/// A reply that is being written. Unlike `SpooledTempFile`, it paces its file.
pub struct Outgoing<'a> {
    folder: &'a Path,
    pub content: SpooledData,
}

impl<'a> Outgoing<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { folder, content: SpooledData::InMemory(Cursor::default()) }
    }
}

impl Write for Outgoing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.content {
            SpooledData::OnDisk(file) => trickle::append_temporary(file, bytes).map(|()| bytes.len()),
            SpooledData::InMemory(held) if held.get_ref().len() + bytes.len() <= MAX_HELD_REPLY_BYTES => {
                held.write(bytes)
            }
            SpooledData::InMemory(held) => {
                let mut file = tempfile::tempfile_in(self.folder)?;
                file.write_all(held.get_ref())?;
                self.content = SpooledData::OnDisk(file);
                self.write(bytes)
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
