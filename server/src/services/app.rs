use super::clock::Clock;
use super::{ingest, rules, single_sign_on};
use crate::error::Result;
use crate::store::events::NewEvent;
use crate::store::{Db, Store, settings};

const PUBLIC_URL: &str = "public_url";

/// All that services share. Nothing lives only here, but for caches and queues.
pub struct App {
    pub store: Store,
    pub clock: Clock,
    pub rules: rules::Cache,
    pub facts: super::buckets::FactsCache,
    pub ingest: ingest::Queue,
    pub bases: ingest::Bases,
    pub recent_tokens: super::sessions::RecentTokens,
    pub requests: super::metrics::Requests,
    pub single_sign_on: Option<single_sign_on::Provider>,
}

impl App {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            clock: Clock::from_environment(),
            rules: Default::default(),
            facts: Default::default(),
            ingest: Default::default(),
            bases: Default::default(),
            recent_tokens: Default::default(),
            requests: Default::default(),
            single_sign_on: None,
        }
    }

    pub fn now(&self) -> i64 {
        self.clock.now()
    }

    /// Begins an event that the server itself is the author of.
    pub fn event(&self, kind: &'static str, summary: impl Into<String>) -> NewEvent {
        NewEvent { at: self.now(), kind, summary: summary.into(), ..NewEvent::default() }
    }

    /// Where people reach the server, without a final slash: for links in issues and messages.
    pub fn public_url(&self, db: &Db) -> Result<String> {
        Ok(settings::get(db, PUBLIC_URL)?.unwrap_or_else(|| "http://127.0.0.1:8000".into()))
    }

    pub fn set_public_url(&self, url: &str) -> Result {
        if self.store.read(|db| settings::get(db, PUBLIC_URL))?.as_deref() == Some(url) {
            return Ok(());
        }
        self.store.write(|db| settings::set(db, PUBLIC_URL, url))
    }
}
