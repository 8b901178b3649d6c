//! Blobs between their writing and the commit of their rows.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::clock::system_time;
use crate::error::{Error, Result};

/// Well below the time after which another node takes a blob without a row for garbage.
const MAX_AGE_SECONDS: i64 = 600;

#[derive(Default)]
pub(in crate::store) struct Staging {
    /// Of the [`NewBlob`]s that live.
    pub under_way: HashSet<String>,
    /// Of those that were dropped. The collector of garbage looks whether they got a row.
    pub loose: Vec<String>,
}

/// A blob that is durable, and has no row yet. If it has none when this is dropped, it is soon removed.
pub struct NewBlob {
    name: String,
    written: i64,
    staging: Arc<Mutex<Staging>>,
}

impl NewBlob {
    pub(super) fn new(name: String, staging: &Arc<Mutex<Staging>>) -> Self {
        staging.lock().under_way.insert(name.clone());
        Self { name, written: system_time(), staging: staging.clone() }
    }

    /// To ask in the write that makes its row.
    pub fn name(&self) -> Result<&str> {
        if system_time() - self.written > MAX_AGE_SECONDS {
            return Err(Error::Unavailable("The server took too long to store it; send it again".into()));
        }
        Ok(&self.name)
    }
}

impl Drop for NewBlob {
    fn drop(&mut self) {
        let mut staging = self.staging.lock();
        staging.under_way.remove(&self.name);
        staging.loose.push(std::mem::take(&mut self.name));
    }
}
