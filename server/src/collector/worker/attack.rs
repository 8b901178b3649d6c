//! Fuzzing a fix from the bug's own testcases, and judging by experiment whether what that finds is the bug.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::bail;
use crashyard_shared::api::lifecycle::CheckResult;
use crashyard_shared::api::submit::Receipt;
use crashyard_shared::words::{count, plural};

use super::desk::Desk;
use super::payloads;
use crate::collector::corpus::{add_input, inputs_in, read_input};
use crate::collector::execute::Execution;
use crate::collector::fuzzers::Progress;
use crate::collector::harness::{
    Campaign, Finding, Harness, Listener, Mode, faulting_function, is_same_fault,
};
use crate::collector::likeness::alike_across_builds;
use crate::collector::testcase::Testcase;
use crate::ids::{BugId, CrashId};

/// Of crashes that took the same instructions.
const JUDGED_ALIKE: u32 = 3;
const SAMPLED_INPUTS: usize = 2000;
pub const LEAST_EXECUTIONS: i64 = 1000;
/// An attack that has tried too few inputs goes on, to at most so many times its length.
const OVERTIME: u32 = 4;
pub const SHRINKING: Duration = Duration::from_secs(10);

/// What the bug did on a build that has it.
pub struct Witness {
    pub harness: Harness,
    pub execution: Arc<Execution>,
}

pub struct Breach {
    pub result: CheckResult,
    pub title: String,
    pub crash: CrashId,
}

struct Attack<'a> {
    desk: &'a Desk<'a>,
    harness: &'a Harness,
    witnesses: &'a [&'a Witness],
    other_bugs: &'a [BugId],
    seen: HashMap<String, u32>,
    breach: Option<Breach>,
}

/// `folder` has the bug's testcases. Half of the time is spent near those alone.
/// Also returns how many new inputs were tried, and fails if those are too few to speak for the fix.
pub fn attack(
    desk: &Desk,
    harness: &Harness,
    witnesses: &[&Witness],
    other_bugs: &[BugId],
    [folder, corpus]: [&Path; 2],
    time: Duration,
) -> anyhow::Result<(Option<Breach>, i64)> {
    let (mut attack, mut tried) =
        (Attack { desk, harness, witnesses, other_bugs, seen: HashMap::new(), breach: None }, 0);
    let testcases = inputs_in(folder).into_iter().filter_map(|path| read_input(&path).transpose());
    let dictionary = payloads::dictionary(testcases.collect::<Result<_, _>>()?);
    for (mode, goal) in [(Mode::Attack, desk.attack_inputs / 2), (Mode::Explore, desk.attack_inputs)] {
        if mode == Mode::Explore {
            let mut others = inputs_in(corpus);
            fastrand::shuffle(&mut others);
            for path in others.iter().take(SAMPLED_INPUTS) {
                read_input(path)?.map(|input| add_input(folder, &input)).transpose()?;
            }
            harness.unpack_seeds(folder)?;
        }
        let (start, earlier) = (Instant::now(), tried);
        loop {
            let until = Instant::now() + time / 2;
            let campaign = Campaign {
                corpus: folder,
                dictionary: dictionary.as_bytes(),
                until,
                mode,
                least_executions: LEAST_EXECUTIONS,
            };
            let outcome = harness.fuzz(&campaign, &mut attack)?;
            tried += outcome.mutations();
            if attack.breach.is_some() {
                return Ok((attack.breach, tried));
            }
            if let Some((health, detail)) = outcome.fault {
                bail!("the target is {}: {}", health.as_str(), detail.lines().last().unwrap_or_default())
            }
            if tried >= goal && tried > earlier || start.elapsed() >= time / 2 * OVERTIME {
                break;
            }
        }
    }
    if tried < desk.attack_inputs {
        let why = match attack.seen.values().sum::<u32>() {
            0 => "the target is slow: give the worker a longer --attack-for, or fewer --attack-inputs".into(),
            stops => format!("other crashes stopped it {}: mend those first", plural(stops.into(), "time")),
        };
        bail!(
            "fuzzing from them tried only {} of the {} new inputs that a proof takes, as {why}",
            count(tried),
            count(desk.attack_inputs)
        );
    }
    Ok((None, tried))
}

impl Attack<'_> {
    /// Whether the input shows the bug on a build that has it. `None` if it shows nothing there.
    fn showed_bug(&self, input: &[u8]) -> anyhow::Result<Option<bool>> {
        let mut showed = None;
        for Witness { harness, execution } in self.witnesses {
            let there = harness.replay(input)?.crash().map(|it| is_same_fault(&execution.report, &it.report));
            showed = showed.max(there);
        }
        Ok(showed)
    }

    /// One function may have two bugs, and one input may hit both. So the old build is asked what the input is.
    fn judge(&self, input: &[u8], now: &Execution) -> anyhow::Result<Option<(CheckResult, Vec<u8>)>> {
        let reports = || self.witnesses.iter().map(|witness| &witness.execution.report);
        let looks_alike = reports().any(|report| alike_across_builds(report, &now.report));
        let is_in_its_function = faulting_function(&now.report)
            .is_some_and(|it| reports().any(|report| faulting_function(report) == Some(it)));
        if !looks_alike && !is_in_its_function {
            return Ok(None);
        }
        let is_hang = now.report.is_hang();
        let keeps = |execution: &Execution, _: &[u8]| is_same_fault(&now.report, &execution.report);
        let least = if is_hang { input.to_vec() } else { self.harness.shrink(input, 1, SHRINKING, keeps)? };
        Ok(match self.showed_bug(&least)? {
            Some(true) | None if looks_alike => Some((CheckResult::Bypassed, least)),
            Some(true) => Some((CheckResult::OtherCrash, least)),
            _ => None,
        })
    }
}

impl Listener for Attack<'_> {
    fn found(&mut self, finding: Finding) -> anyhow::Result<()> {
        let seen = *self.seen.entry(finding.key.clone()).and_modify(|seen| *seen += 1).or_insert(1);
        if seen > JUDGED_ALIKE || self.breach.is_some() {
            return Ok(());
        }
        let replayed = finding
            .input
            .as_ref()
            .map(|input| self.harness.replay(&input.bytes))
            .transpose()?
            .and_then(|run| run.crash());
        let now = replayed.unwrap_or_else(|| Arc::new(finding.execution()));
        let judged =
            finding.input.as_ref().map(|input| self.judge(&input.bytes, &now)).transpose()?.flatten();
        let (result, finding) = match judged {
            Some((result, least)) => {
                (Some(result), Finding { input: Some(Testcase::new(least, "")), ..finding })
            }
            None if seen > 1 => return Ok(()),
            None => (None, finding),
        };
        // Another bug's crash is a finding like any other.
        for (crash, title) in finding.to_crashes(self.harness, &self.desk.machine)? {
            let Receipt { id: crash, bug, .. } = self.desk.submit(crash)?;
            let result = result.filter(|_| bug.is_none_or(|bug| !self.other_bugs.contains(&bug)));
            self.desk.log.say(format!("fuzzing found crash {crash}: {title}"));
            self.breach = self.breach.take().or(result.map(|result| Breach { result, title, crash }));
        }
        Ok(())
    }

    fn goes_on(&mut self, _: Option<&Progress>) -> bool {
        self.breach.is_none()
    }
}
