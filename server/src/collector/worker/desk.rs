//! What a worker has at hand for one product's tasks.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use crashyard_shared::api::builds::StoredBuild;
use crashyard_shared::api::submit::{NewCrash, Receipt, SubmitCrashes};
use crashyard_shared::api::tasks::MAX_TASK_LOG_BYTES;
use crashyard_shared::lifecycle::markup::printable;
use parking_lot::Mutex;

use super::source::Source;
use crate::collector::backoff::patiently;
use crate::collector::builds::{Build, BuildCache};
use crate::collector::corpus::{LocalCorpus, Remote};
use crate::collector::harness::Harness;
use crate::collector::origin::Origin;
use crate::collector::sandbox::Sandbox;
use crate::collector::workplace::Seat;
use crate::collector::{Client, secrets};

const SUBMIT_PATIENCE: Duration = Duration::from_secs(300);

pub struct Desk<'a> {
    pub client: Client,
    /// With the product.
    pub machine: Origin,
    pub sandbox: Arc<Sandbox>,
    pub seat: &'a Seat,
    pub builds: &'a BuildCache,
    pub source: Option<Source>,
    pub attack_for: Duration,
    pub attack_inputs: i64,
    pub minimize_for: Duration,
    pub log: Log,
}

/// The end of what the current task has said.
#[derive(Default)]
pub struct Log(Mutex<String>);

impl Log {
    pub(super) fn begin(&self, title: &str) {
        eprintln!("crashyard: {}", printable(title));
        self.0.lock().clear();
    }

    pub(super) fn say(&self, text: String) {
        let (text, mut log) = (printable(&secrets::mask_text(&text)), self.0.lock());
        eprintln!("  {text}");
        log.extend([&text, "\n"]);
        let surplus = log.ceil_char_boundary(log.len().saturating_sub(MAX_TASK_LOG_BYTES));
        log.drain(..surplus);
    }

    pub(super) fn text(&self) -> String {
        self.0.lock().clone()
    }
}

impl Desk<'_> {
    /// `None` if the build has no such target.
    pub(super) fn harness(&self, build: &StoredBuild, target: &str) -> anyhow::Result<Option<Harness>> {
        self.harness_in(&self.builds.get(build.id)?, target)
    }

    pub(super) fn harness_in(&self, build: &Arc<Build>, target: &str) -> anyhow::Result<Option<Harness>> {
        build.target(target).map(|target| Harness::new(build, target, &self.sandbox)).transpose()
    }

    pub(super) fn corpus(&self, target: &str) -> anyhow::Result<LocalCorpus> {
        let product = &self.machine.product;
        LocalCorpus::mirror(
            self.seat.corpus(product, target),
            Remote { client: &self.client, product, target },
        )
    }

    pub(super) fn submit(&self, crash: NewCrash) -> anyhow::Result<Receipt> {
        let request = SubmitCrashes { crashes: vec![crash] };
        let mut receipts = patiently(SUBMIT_PATIENCE, || self.client.call(&request))?.receipts;
        receipts.pop().context("the server gave no receipt")
    }
}
