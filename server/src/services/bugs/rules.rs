//! What sorts a new crash: the buckets' signatures and the ignored frames, compiled and cached.

use std::collections::HashMap;
use std::sync::Arc;

use crashyard_shared::grouping::GROUPING_VERSION;
use crashyard_shared::grouping::IgnoreList;
use crashyard_shared::report::PARSER_VERSION;
use crashyard_shared::signature::{Signature, SignatureIndex};
use parking_lot::{Mutex, RwLock};

use crate::error::Result;
use crate::services::App;
use crate::store::bugs::{buckets, ignored_frames};
use crate::store::{Db, settings};

pub const STAMP: &str = "rules";

pub struct Rules {
    pub stamp: i64,
    pub signatures: SignatureIndex,
    ignored: HashMap<String, IgnoreList>,
}

impl Rules {
    pub fn ignored_frames(&self, product: &str) -> Option<&IgnoreList> {
        self.ignored.get(product)
    }

    /// Signatures that `previous` has are not compiled again.
    fn load(db: &Db, stamp: i64, previous: Option<&Self>) -> Result<Self> {
        let compiled = previous.iter().flat_map(|rules| rules.signatures.signatures());
        let compiled: HashMap<&str, &Signature> = compiled.map(|(_, it)| (it.text(), it)).collect();
        let parse =
            |text: &str| compiled.get(text).map_or_else(|| Signature::parse(text), |&it| Ok(it.clone()));
        let parsed = buckets::signatures(db)?.into_iter().filter_map(|(id, text)| match parse(&text) {
            Ok(signature) => Some((id, signature)),
            Err(error) => {
                tracing::warn!(
                    bucket = id.0,
                    error = error.message,
                    "this signature cannot be read and matches nothing"
                );
                None
            }
        });
        let ignored =
            ignored_frames::all(db)?.into_iter().map(|(product, list)| (product, IgnoreList::new(&list)));
        Ok(Self { stamp, signatures: SignatureIndex::new(parsed.collect()), ignored: ignored.collect() })
    }
}

/// To call in every transaction that changes a signature or a list of ignored frames.
pub fn changed(db: &Db) -> Result {
    settings::renew_stamp(db, STAMP)
}

pub fn stamp(db: &Db) -> Result<i64> {
    settings::stamp(db, STAMP)
}

/// The rules as `db` sees them.
pub fn current(app: &App, db: &Db) -> Result<Arc<Rules>> {
    app.own::<Cache>().current(db)
}

#[derive(Default)]
pub struct Cache {
    latest: RwLock<Option<Arc<Rules>>>,
    loading: Mutex<()>,
}

impl Cache {
    fn current(&self, db: &Db) -> Result<Arc<Rules>> {
        let stamp = stamp(db)?;
        let cached = || self.last_known().filter(|rules| rules.stamp == stamp);
        if let Some(rules) = cached() {
            return Ok(rules);
        }
        let _alone = self.loading.lock();
        let rules = cached()
            .map_or_else(|| Rules::load(db, stamp, self.last_known().as_deref()).map(Arc::new), Ok)?;
        *self.latest.write() = Some(rules.clone());
        Ok(rules)
    }

    /// May be stale.
    pub fn last_known(&self) -> Option<Arc<Rules>> {
        self.latest.read().clone()
    }
}

/// Cohorts that were read by another version are read again.
pub const READER_VERSION: i64 = PARSER_VERSION * 1000 + GROUPING_VERSION;
