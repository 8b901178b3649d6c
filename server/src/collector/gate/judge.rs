//! Judging each of the change's crashes by what the base does with the same inputs.

use std::collections::HashMap;
use std::path::Path;
use std::slice;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crashyard_shared::api::submit::Rate;
use crashyard_shared::lifecycle::replays::runs_needed;
use crashyard_shared::report::Report;

use super::ledger::{Introduced, Ledger};
use super::sequences::{self, Sequences};
use crate::collector::execute::Execution;
use crate::collector::fuzzers::Progress;
use crate::collector::harness::{Finding, Harness, Listener, Run, is_same_fault, is_same_path};
use crate::collector::likeness::alike_across_builds;
use crate::collector::testcase::Testcase;

/// Of crashes that took the same instructions. One that is found through a new hole may look like an old one.
const JUDGED_ALIKE: u32 = 20;
/// Of those, so many are worth the time that measuring and shrinking take from fuzzing.
const STUDIED_ALIKE: u32 = 2;
const MEASURING_RUNS: u32 = 10;
const SHRINKING: Duration = Duration::from_secs(10);
/// For each target.
const SEARCH_FOR_SEQUENCES: Duration = Duration::from_secs(60);

pub(super) struct Judge<'a> {
    change: &'a Harness,
    base: Option<&'a Harness>,
    pub ledger: &'a mut Ledger,
    seen: HashMap<String, u32>,
    /// What the fuzzer died of, on inputs that run clean alone.
    strays: Vec<(Report, Testcase)>,
}

enum Origin {
    Old,
    New,
    Unrepeated,
    Unclear(&'static str),
}

fn is_hang(report: &Report) -> bool {
    report.kind.as_deref() == Some("timeout")
}

fn is_repeat(first: &Execution, again: &Execution) -> bool {
    is_same_fault(&first.report, &again.report) && is_same_path(&first.report, &again.report)
}

impl<'a> Judge<'a> {
    pub fn new(change: &'a Harness, base: Option<&'a Harness>, ledger: &'a mut Ledger) -> Self {
        Self { change, base, ledger, seen: HashMap::new(), strays: Vec::new() }
    }

    /// A target may keep state, and then a crash needs the inputs that came before its own. This comes after
    /// fuzzing, which may yet find one input that shows the fault.
    pub fn judge_strays(mut self, corpus: &Path) -> anyhow::Result<()> {
        let (reports, inputs): (Vec<_>, Vec<_>) = std::mem::take(&mut self.strays).into_iter().unzip();
        let (mut sequences, until) = (Sequences::new(corpus, inputs), Instant::now() + SEARCH_FOR_SEQUENCES);
        let mut has_crashed = false;
        // A long sequence is slow by itself, so it can neither show a hang nor be trusted when it ends in one.
        while reports.iter().any(|it| !is_hang(it) && !self.ledger.has_placed(it))
            && Instant::now() < until
            && let Some(sequence) = sequences.next(has_crashed)?
        {
            let crash = self.change.replay_in_order(&sequence)?.crash();
            has_crashed = crash.is_some();
            if let Some(now) = crash.filter(|it| !is_hang(&it.report) && !self.ledger.has_placed(&it.report))
            {
                self.judge_sequence(sequence, now)?;
            }
        }
        for report in reports {
            self.ledger.unjudged.push((report, "its input does not crash alone"));
        }
        Ok(())
    }

    fn judge_sequence(&mut self, sequence: Vec<Testcase>, now: Arc<Execution>) -> anyhow::Result<()> {
        let origin = self.origin(&sequence, &now)?;
        if matches!(origin, Origin::New | Origin::Unclear(_)) {
            let shorter = sequences::shorten(&sequence, SHRINKING, |inputs| {
                Ok(self.change.replay_in_order(inputs)?.crash().is_some_and(|it| is_repeat(&now, &it)))
            })?;
            if let Origin::New = self.origin(&shorter, &now)? {
                return self.record(Origin::New, shorter, now);
            }
        }
        self.record(origin, sequence, now)
    }

    fn origin(&self, inputs: &[Testcase], now: &Execution) -> anyhow::Result<Origin> {
        let Some(base) = self.base else {
            return Ok(if self.ledger.knows(&now.report) { Origin::Old } else { Origin::New });
        };
        let mut needed = None;
        for runs in 1.. {
            match base.replay_in_order(inputs)? {
                Run::Crashed(old) if alike_across_builds(&old.report, &now.report) => return Ok(Origin::Old),
                Run::Crashed(old)
                    if old.other_reports().iter().any(|it| is_same_path(&it.report, &now.report)) =>
                {
                    return Ok(Origin::Old);
                }
                // The base reports something, and runs to its end.
                Run::Crashed(old) if old.exit_status() == 0 => {}
                Run::Crashed(_)
                    if self
                        .change
                        .own_frame(&now.report)
                        .is_some_and(|it| base.has_function(it) == Some(false)) =>
                {
                    break;
                }
                Run::Crashed(_) => {
                    return Ok(Origin::Unclear(
                        "the base crashes in another way on its input, which may hide it there",
                    ));
                }
                Run::Blind(_) => return Ok(Origin::Unclear("the base could not run its input")),
                Run::Clean => {}
            }
            if runs == 1 {
                needed = self.runs_needed(inputs, now)?;
            }
            match needed {
                None => return Ok(Origin::Unrepeated),
                Some(needed) if runs >= needed => break,
                Some(_) => {}
            }
        }
        Ok(Origin::New)
    }

    /// For a clean base to mean something. `None` if the change does not crash either.
    fn runs_needed(&self, inputs: &[Testcase], now: &Execution) -> anyhow::Result<Option<u32>> {
        let mut rate = Rate { runs: if is_hang(&now.report) { 1 } else { MEASURING_RUNS }, hits: 0 };
        for _ in 0..rate.runs {
            rate.hits += u32::from(self.change.replay_in_order(inputs)?.crash().is_some());
        }
        Ok((rate.hits > 0).then(|| runs_needed(rate).max(3)))
    }

    fn record(&mut self, origin: Origin, inputs: Vec<Testcase>, now: Arc<Execution>) -> anyhow::Result<()> {
        match origin {
            Origin::Old => self.ledger.know(&now.report, None),
            Origin::Unrepeated => self.ledger.unjudged.push((now.report.clone(), "it does not repeat")),
            Origin::Unclear(why) => self.ledger.unjudged.push((now.report.clone(), why)),
            Origin::New => {
                let explained = Some(self.change.explain_in_order(&inputs)?).filter(|it| it.crashed);
                let (target, execution) = (self.change.target.name.clone(), explained.map_or(now, Arc::new));
                self.ledger.introduce(Introduced { target, execution, inputs, bug: None });
            }
        }
        Ok(())
    }
}

impl Listener for Judge<'_> {
    fn found(&mut self, finding: Finding) -> anyhow::Result<()> {
        let seen = *self.seen.entry(finding.key.clone()).and_modify(|seen| *seen += 1).or_insert(1);
        if seen > JUDGED_ALIKE {
            return Ok(());
        }
        let input = Testcase::new(finding.input.as_ref().map(|it| it.bytes.clone()).unwrap_or_default(), "");
        let replayed = self.change.replay(&input.bytes)?.crash();
        let is_worth_judging = replayed.is_some() || seen <= STUDIED_ALIKE;
        let now = replayed.unwrap_or_else(|| Arc::new(finding.execution()));
        if self.ledger.has_introduced(&now.report) {
            return Ok(());
        }
        let origin =
            if is_worth_judging { self.origin(slice::from_ref(&input), &now)? } else { Origin::Unrepeated };
        match origin {
            Origin::Unrepeated => {
                self.strays.push((now.report.clone(), input));
                return Ok(());
            }
            // A shorter input may leave out what the base stumbles over.
            Origin::New | Origin::Unclear(_) if seen <= STUDIED_ALIKE && !is_hang(&now.report) => {
                let shorter = self.change.shrink(&input.bytes, 1, SHRINKING, |it, _| is_repeat(&now, it))?;
                let shorter = vec![Testcase::new(shorter, "")];
                if let Origin::New = self.origin(&shorter, &now)? {
                    return self.record(Origin::New, shorter, now);
                }
            }
            _ => {}
        }
        self.record(origin, vec![input], now)
    }

    fn goes_on(&mut self, _: Option<&Progress>) -> bool {
        true
    }
}
