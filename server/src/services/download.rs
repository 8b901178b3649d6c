use std::io::{BufWriter, Cursor, Write};

use tempfile::SpooledData;

use super::App;
use crate::error::Result;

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
        let spool = tempfile::spooled_tempfile_in(MAX_HELD_REPLY_BYTES, app.store.directory());
        let mut out = BufWriter::with_capacity(1 << 16, spool);
        write(&mut out)?;
        Ok(Self::new(name, out.into_inner().map_err(|why| why.into_error())?.into_inner()))
    }

    fn new(name: impl Into<String>, content: SpooledData) -> Self {
        Self { name: name.into(), content_type: "application/octet-stream", content }
    }
}
