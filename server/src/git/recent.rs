//! Remembers the last few answers that were costly. Keys are ids of git's objects, which are hashes
//! of their content, so an entry is never stale.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

const ENTRIES: usize = 8;

pub struct Recent<K, V>(Mutex<VecDeque<(K, Arc<V>)>>);

impl<K: PartialEq, V> Recent<K, V> {
    pub const fn new() -> Self {
        Self(Mutex::new(VecDeque::new()))
    }

    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> anyhow::Result<V>) -> anyhow::Result<Arc<V>> {
        if let Some((_, value)) = self.0.lock().iter().find(|(known, _)| *known == key) {
            return Ok(value.clone());
        }
        let value = Arc::new(make()?);
        let mut entries = self.0.lock();
        entries.truncate(ENTRIES - 1);
        entries.push_front((key, value.clone()));
        Ok(value)
    }
}
