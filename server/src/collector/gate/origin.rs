//! Whether a crash of the change is new, by what the base does with the same inputs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crashyard_shared::api::submit::Rate;
use crashyard_shared::lifecycle::replays::runs_needed;

use super::ledger::{Introduced, Ledger};
use crate::collector::execute::Execution;
use crate::collector::harness::{Harness, Run, is_same_path};
use crate::collector::likeness::alike_across_builds;
use crate::collector::testcase::Testcase;

const MEASURING_RUNS: u32 = 10;
const MEASURING_TIME: Duration = Duration::from_secs(10);
pub const SHRINKING: Duration = Duration::from_secs(10);
pub const HIDDEN_IN_BASE: &str = "the base crashes in another way on its input, which may hide it there";

/// One target in both builds.
pub struct Pair {
    pub change: Harness,
    /// `None` for a target that the change adds.
    pub base: Option<Harness>,
}

pub enum Origin {
    Old,
    New,
    Unrepeated,
    Unclear(&'static str),
}

/// For the base's and the change's runs of the same inputs.
pub fn shows_too(old: &Execution, now: &Execution) -> bool {
    alike_across_builds(&old.report, &now.report)
        || old.other_reports().iter().any(|it| is_same_path(&it.report, &now.report))
}

impl Pair {
    pub fn origin(&self, inputs: &[Testcase], now: &Execution, ledger: &Ledger) -> anyhow::Result<Origin> {
        let Some(base) = &self.base else {
            if ledger.knows(&now.report) {
                return Ok(Origin::Old);
            }
            return Ok(self.runs_needed(inputs, now)?.map_or(Origin::Unrepeated, |_| Origin::New));
        };
        let is_in_new_code =
            || self.change.own_frame(&now.report).is_some_and(|it| base.has_function(it) == Some(false));
        let mut needed = None;
        for runs in 1.. {
            let has_died = match base.replay_in_order(inputs)? {
                Run::Crashed(old) if shows_too(&old, now) => return Ok(Origin::Old),
                // The base may report something, and run to its end.
                Run::Crashed(old) => old.exit_status() != 0,
                Run::Blind(_) => return Ok(Origin::Unclear("the base could not run its input")),
                Run::Clean => false,
            };
            if runs == 1 {
                needed = self.runs_needed(inputs, now)?;
            }
            match needed {
                None => return Ok(Origin::Unrepeated),
                Some(_) if has_died && !is_in_new_code() => return Ok(Origin::Unclear(HIDDEN_IN_BASE)),
                Some(needed) if has_died || runs >= needed => break,
                Some(_) => {}
            }
        }
        Ok(Origin::New)
    }

    /// For a clean base to mean something. `None` if the change does not crash either.
    fn runs_needed(&self, inputs: &[Testcase], now: &Execution) -> anyhow::Result<Option<u32>> {
        let (start, mut rate) = (Instant::now(), Rate::default());
        let runs = if now.report.is_hang() { 1 } else { MEASURING_RUNS };
        while rate.runs < runs && (rate.hits == 0 || start.elapsed() < MEASURING_TIME) {
            let has_crashed = self.change.replay_in_order(inputs)?.crash().is_some();
            rate = Rate { runs: rate.runs + 1, hits: rate.hits + u32::from(has_crashed) };
        }
        Ok((rate.hits > 0).then(|| runs_needed(rate).max(3)))
    }

    pub fn record(
        &self,
        origin: Origin,
        inputs: Vec<Testcase>,
        now: Arc<Execution>,
        ledger: &mut Ledger,
    ) -> anyhow::Result<()> {
        match origin {
            Origin::Old => ledger.know(&now.report, None),
            Origin::Unrepeated => ledger.doubt(&now.report, &now.report.title, "it does not repeat"),
            Origin::Unclear(why) => ledger.doubt(&now.report, &now.report.title, why),
            Origin::New => {
                let explained = Some(self.change.explain_in_order(&inputs)?).filter(|it| it.crashed);
                let (target, execution) = (self.change.target.name.clone(), explained.map_or(now, Arc::new));
                ledger.introduce(Introduced { target, execution, inputs, bug: None });
            }
        }
        Ok(())
    }
}
