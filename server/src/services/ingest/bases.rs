//! The bases that frequent cohorts' logs are compressed against.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::error::Result;
use crate::store::Store;
use crate::store::crashes::bodies::{self, Base, Packed};

const MAX_BYTES: u64 = 8 << 20;
const USUAL_BASE_BYTES: u64 = 8 << 10;

type CohortKey = [u8; 20];

pub struct Bases {
    cache: Cache<CohortKey, Arc<Base>, BySize>,
    /// As last read. If it is out of date, the writer notices.
    stamp: AtomicI64,
}

#[derive(Clone)]
struct BySize;

impl Weighter<CohortKey, Arc<Base>> for BySize {
    fn weight(&self, key: &CohortKey, base: &Arc<Base>) -> u64 {
        (key.len() + size_of::<Base>() + base.size()) as u64
    }
}

impl Default for Bases {
    fn default() -> Self {
        let cache = Cache::with_weighter((MAX_BYTES / USUAL_BASE_BYTES) as usize, MAX_BYTES, BySize);
        Self { cache, stamp: AtomicI64::default() }
    }
}

impl Bases {
    pub(super) fn of(&self, store: &Store, cohort: &CohortKey) -> Result<Option<Arc<Base>>> {
        if let Some(base) = self.cache.get(cohort).filter(|base| base.stamp == self.stamp.load(Relaxed)) {
            return Ok(Some(base));
        }
        let base = store.read(|db| bodies::base(db, cohort))?.map(Arc::new);
        Ok(base.inspect(|base| self.cache.insert(*cohort, base.clone())))
    }

    /// To call in each write: any node may have retired a base since the bodies were packed.
    pub(super) fn note_stamp(&self, current: i64) {
        if self.stamp.swap(current, Relaxed) != current {
            self.cache.clear();
        }
    }

    /// As far as the last write has shown.
    pub(super) fn serve(&self, body: &Packed) -> bool {
        body.stamp().is_none_or(|stamp| stamp == self.stamp.load(Relaxed))
    }
}
