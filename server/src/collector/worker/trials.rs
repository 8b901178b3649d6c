//! Running a stored testcase on a build, often enough for a clean run to mean something.

use std::sync::Arc;

use crashyard_shared::api::repro::{CaseResult, ReproCase, ReproOutcome};

use crate::collector::execute::Execution;
use crate::collector::harness::{Harness, Run};
use crate::collector::repro::Case;
use crate::collector::{Client, ClientError};

const MIN_CLEAN_RUNS: u32 = 3;

pub struct Specimen {
    pub listed: ReproCase,
    pub case: Case,
}

pub enum Trial {
    Hit(Arc<Execution>),
    Clean,
    OtherCrash(Arc<Execution>),
    Blind(String),
}

impl Specimen {
    /// Leaves out those that have been deleted meanwhile.
    pub fn fetch_all(client: &Client, listed: &[ReproCase]) -> anyhow::Result<Vec<Self>> {
        let fetch = |listed: &ReproCase| match Case::fetch(client, listed) {
            Err(error) if error.downcast_ref().and_then(ClientError::status) == Some(404) => None,
            case => Some(case.map(|case| Self { listed: listed.clone(), case })),
        };
        listed.iter().filter_map(fetch).collect()
    }

    pub fn is_hang(&self) -> bool {
        self.case.stored.report.is_hang()
    }

    pub fn run_once(&self, harness: &Harness) -> anyhow::Result<Trial> {
        Ok(match harness.limited(self.case.limits()).replay_in_order(self.case.inputs())? {
            Run::Clean => Trial::Clean,
            Run::Blind(reason) => Trial::Blind(reason),
            Run::Crashed(execution) if self.case.is_reported_by(&execution) => Trial::Hit(execution),
            Run::Crashed(execution) => match self.case.among_other_reports(&execution) {
                Some(report) => Trial::Hit(Arc::new(report)),
                None if self.case.is_old_noise(&execution) => Trial::Clean,
                None => Trial::OtherCrash(execution),
            },
        })
    }

    /// Stops at the first hit. Also returns the number of runs.
    pub fn try_on(&self, harness: &Harness) -> anyhow::Result<(Trial, u32)> {
        let (mut worst, mut runs) = (Trial::Clean, 0);
        // Another crash may be a hang, which is dear to repeat.
        let least = |worst: &Trial| if matches!(worst, Trial::Clean) { MIN_CLEAN_RUNS } else { 1 };
        while runs < self.listed.runs_needed.max(least(&worst)) {
            runs += 1;
            match self.run_once(harness)? {
                hit @ Trial::Hit(_) => return Ok((hit, runs)),
                Trial::Clean => {}
                other => worst = other,
            }
        }
        Ok((worst, runs))
    }

    pub fn result(&self, trial: &Trial, runs: u32) -> Option<CaseResult> {
        let (outcome, other_crash) = match trial {
            Trial::Hit(_) if runs == 1 => (ReproOutcome::Reproduces, None),
            Trial::Hit(_) => (ReproOutcome::Flaky, None),
            Trial::Clean => (ReproOutcome::Gone, None),
            Trial::OtherCrash(execution) => {
                (ReproOutcome::DifferentCrash, Some(execution.report.title.clone()))
            }
            Trial::Blind(_) => return None,
        };
        Some(CaseResult {
            crash: self.listed.crash,
            outcome,
            runs,
            hits: matches!(trial, Trial::Hit(_)).into(),
            other_crash,
        })
    }
}

/// Those of the testcases that show the bug on a build, at most `limit`, each with a run that did.
pub fn showing<'a>(
    specimens: &'a [Specimen],
    harness: &Harness,
    limit: usize,
) -> anyhow::Result<Vec<(&'a Specimen, Arc<Execution>)>> {
    let mut showing = Vec::new();
    // The newest may be one that got through a fix.
    let newest = specimens.iter().max_by_key(|it| it.listed.crash);
    for specimen in newest
        .into_iter()
        .chain(specimens.iter().filter(|it| newest.is_none_or(|newest| !std::ptr::eq(newest, *it))))
    {
        if showing.len() < if specimen.is_hang() { 1 } else { limit }
            && let (Trial::Hit(witness), _) = specimen.try_on(harness)?
        {
            showing.push((specimen, witness));
        }
    }
    Ok(showing)
}
