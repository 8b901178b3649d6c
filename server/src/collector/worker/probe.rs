//! Inputs that enter a bug's faulting function. A revision on which they do not is not shown to be fixed, however clean it runs.

use std::time::{Duration, Instant};

use crashyard_shared::report::Frame;
use tempfile::TempDir;

use super::attack::LEAST_EXECUTIONS;
use super::desk::Desk;
use super::trials::Specimen;
use crate::collector::corpus::{LocalCorpus, add_input};
use crate::collector::fuzzers::Progress;
use crate::collector::harness::{Campaign, Finding, Harness, Listener, Mode};

const SEARCHING: Duration = Duration::from_secs(30);

pub struct Probe {
    pub frame: Frame,
    near_testcases: TempDir,
    corpus: LocalCorpus,
}

/// The check has sent what there is to find.
struct Heedless;

impl Listener for Heedless {
    fn found(&mut self, _: Finding) -> anyhow::Result<()> {
        Ok(())
    }

    fn goes_on(&mut self, _: Option<&Progress>) -> bool {
        true
    }
}

impl Probe {
    /// `None` if no input is found that enters the function on `mended`.
    pub fn find(
        desk: &Desk,
        frame: &Frame,
        specimens: &[&Specimen],
        mended: &Harness,
    ) -> anyhow::Result<Option<Self>> {
        let probe = Self {
            frame: frame.clone(),
            near_testcases: desk.sandbox.room()?,
            corpus: desk.corpus(&mended.target.name)?,
        };
        let folder = probe.near_testcases.path();
        specimens
            .iter()
            .flat_map(|it| it.case.inputs())
            .try_for_each(|input| add_input(folder, &input.bytes).map(drop))?;
        mended.unpack_seeds(folder)?;
        if probe.enters(mended)? {
            return Ok(Some(probe));
        }
        // A guard in the caller keeps the testcases out, and lets their neighbours in.
        let until = Instant::now() + desk.attack_for.min(SEARCHING) / 2;
        mended.fuzz(
            &Campaign {
                corpus: folder,
                dictionary: b"",
                until,
                mode: Mode::Attack,
                least_executions: LEAST_EXECUTIONS,
            },
            &mut Heedless,
        )?;
        Ok(probe.enters(mended)?.then_some(probe))
    }

    /// False also where that cannot be told.
    pub fn enters(&self, harness: &Harness) -> anyhow::Result<bool> {
        match harness.enters(&self.frame, &[self.near_testcases.path(), &self.corpus.folder]) {
            Err(error) if !error.is::<crate::collector::interrupt::Interrupted>() => Ok(false),
            entered => entered,
        }
    }
}
