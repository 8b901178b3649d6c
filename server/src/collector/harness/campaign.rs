//! A stretch of fuzzing, whatever the engine.

use std::path::Path;
use std::time::{Duration, Instant};

use crashyard_shared::api::submit::{NewCrash, Rate};
use crashyard_shared::api::targets::Health;

use super::handle::Harness;
use crate::collector::execute::{Ending, Execution};
use crate::collector::fuzzers::Progress;
use crate::collector::likeness::is_another_bug;
use crate::collector::origin::Origin;
use crate::collector::sandbox::SIGKILL;
use crate::collector::testcase::Testcase;

const GRACE: Duration = Duration::from_secs(15);
const CONFIRMING_RUNS: u32 = 3;
const MAX_DETAIL_BYTES: usize = 3000;

pub struct Campaign<'a> {
    /// New inputs are added to it, and those that crash are taken out.
    pub corpus: &'a Path,
    /// Besides the target's own.
    pub dictionary: &'a [u8],
    pub until: Instant,
    pub mode: Mode,
    /// On a busy machine it goes on a little longer, to run so many.
    pub least_executions: i64,
}

impl Campaign<'_> {
    pub(super) fn is_over(&self, progress: Option<&Progress>) -> bool {
        let executions = progress.and_then(|it| it.statistics.executions).unwrap_or(0);
        Instant::now() >= self.until + if executions < self.least_executions { GRACE } else { Duration::ZERO }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Explore,
    /// Stays near a few inputs, and tries hard to pass their comparisons.
    Attack,
    /// Runs each input once.
    Replay,
}

pub struct Finding {
    /// The same for crashes that took the same instructions.
    pub key: String,
    /// `None` if it crashed outside any input.
    pub input: Option<Testcase>,
    /// The fuzzer's own, without symbols.
    pub log: Vec<u8>,
}

pub trait Listener {
    fn found(&mut self, finding: Finding) -> anyhow::Result<()>;
    /// Asked a few times a second.
    fn goes_on(&mut self, progress: Option<&Progress>) -> bool;
}

#[derive(Default)]
pub struct Outcome {
    pub progress: Option<Progress>,
    /// Those of its executions that only ran the corpus, which every start does anew.
    pub loads: i64,
    pub has_new_coverage: bool,
    /// Why it could not fuzz, with the end of what it printed.
    pub fault: Option<(Health, String)>,
}

impl Outcome {
    pub fn executions(&self) -> i64 {
        self.progress.as_ref().and_then(|it| it.statistics.executions).unwrap_or(0)
    }

    pub fn mutations(&self) -> i64 {
        (self.executions() - self.loads).max(0)
    }
}

pub(super) fn fault(health: Health, log: &[u8]) -> Option<(Health, String)> {
    let tail = &log[log.len().saturating_sub(MAX_DETAIL_BYTES)..];
    let text = crashyard_shared::report::readable_text(tail);
    Some((health, text[..text.floor_char_boundary(MAX_DETAIL_BYTES)].trim().to_owned()))
}

impl Finding {
    /// As the fuzzer saw it.
    pub fn execution(&self) -> Execution {
        Execution::of_log(self.log.clone())
    }

    /// What to submit, each with its title: its replay, and the fuzzer's own report where that is all there is, or another bug.
    pub fn to_crashes(&self, harness: &Harness, machine: &Origin) -> anyhow::Result<Vec<(NewCrash, String)>> {
        let own = self.execution();
        let describe = |execution: &Execution, rate: Option<Rate>| {
            let crash = harness.to_crash(machine, execution, self.input.as_ref());
            (
                NewCrash { replays: rate, reproduced: rate.map(|it| it.hits > 0), ..crash },
                execution.report.title.clone(),
            )
        };
        let Some(input) = &self.input else { return Ok(vec![describe(&own, None)]) };
        let first = harness.explain(input)?;
        // A hang or a deadlock is dear to repeat.
        let is_slow = own.report.is_hang() || first.ending == Ending::Signalled(SIGKILL);
        let runs = if is_slow { 1 } else { CONFIRMING_RUNS };
        let mut again = Vec::new();
        for _ in 1..runs {
            again.extend(harness.replay(&input.bytes)?.crash());
        }
        let rate = Rate { runs, hits: u32::from(first.crashed) + again.len() as u32 };
        let replay = Some(&first).filter(|it| it.crashed).or(again.first().map(|it| &**it));
        let mut crashes = Vec::from_iter(replay.map(|it| describe(it, Some(rate))));
        if replay.is_none_or(|replay| is_another_bug(&own.report, &replay.report)) {
            let survived = first.other_reports().iter().any(|it| it.report.title == own.report.title);
            crashes.push(describe(&own, Some(Rate { hits: if survived { rate.hits } else { 0 }, runs })));
        }
        Ok(crashes)
    }
}
