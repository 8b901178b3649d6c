//! Running stored testcases on the build at hand, and saying only what the runs have shown.

use std::cell::OnceCell;

use crashyard_shared::api::repro::{CaseResult, ReproCase, ReproOutcome};

use super::{Case, blind_build, blind_run, settings};
use crate::collector::execute::{Ending, Execution, Runner};
use crate::collector::origin::{Guess, Origin, OriginArgs};

pub struct Bench<'a> {
    pub runner: Runner,
    args: &'a OriginArgs,
    runs: u32,
    /// From after the first run, with its stderr: a wrapper may build the binary, and name it.
    first_run: OnceCell<(Origin, Vec<u8>)>,
    build: blind_build::Build,
}

pub enum Replayed {
    /// With a run that showed the bug, if one did.
    Told(CaseResult, Option<Box<Execution>>),
    /// The runs could not have shown the bug, for this reason.
    Blind(String),
    /// It ran clean, as it always has.
    NeverReproduced,
}

impl<'a> Bench<'a> {
    pub fn new(runner: &Runner, args: &'a OriginArgs, runs: u32) -> Self {
        Self {
            runner: runner.for_inputs(),
            args,
            runs,
            first_run: OnceCell::new(),
            build: Default::default(),
        }
    }

    /// As far as it is known now.
    pub fn origin(&self) -> anyhow::Result<Origin> {
        self.resolve(self.first_run.get().map_or(&[], |(_, printed)| printed))
    }

    fn resolve(&self, printed: &[u8]) -> anyhow::Result<Origin> {
        self.args.resolve(Guess { command: Some(&self.runner.command), printed, ..Guess::default() })
    }

    /// `None` if the binary is no longer the one that ran first.
    pub fn steady_origin(&self) -> anyhow::Result<Option<Origin>> {
        let now = self.origin()?;
        Ok(self.first_run.get().is_none_or(|(first, _)| first.binary_id() == now.binary_id()).then_some(now))
    }

    pub fn replay(&self, listed: &ReproCase, case: &Case) -> anyhow::Result<Replayed> {
        if case.is_sequence() && !self.runner.takes_several_inputs() {
            return Ok(Replayed::Blind(
                "it is a sequence, and takes a harness that runs several files in one process".into(),
            ));
        }
        let runner = settings::as_found(&self.runner, &case.stored);
        let (mut runs, mut hits, mut other_crash, mut witness) = (0, 0, None, None);
        let mut blind = None;
        // A flaky testcase is run on until it crashes, or chance no longer explains that it does not.
        while (hits > 0 || blind.is_none())
            && (runs < self.runs || runs < listed.runs_needed && hits == 0 && other_crash.is_none())
        {
            let execution = case.run(&runner)?;
            let origin = self.origin_after(&execution)?;
            runs += 1;
            if case.is_reported_by(&execution) {
                (hits, witness) = (hits + 1, Some(execution));
            } else if let Some(report) = case.among_other_reports(&execution) {
                (hits, witness) = (hits + 1, Some(report));
            } else if let Some(reason) = blind_run::reason(&runner, &origin.identity, case, &execution) {
                blind = Some(reason);
            } else if let Some(reason) = self.build.reason(&runner, origin, case, &execution)? {
                blind = Some(reason);
            } else if case.fails_as_before(&execution) {
                (hits, witness) = (hits + 1, Some(execution));
            } else if execution.crashed && !case.is_old_noise(&execution) {
                other_crash = Some(execution.report.title);
            } else if let Ending::Signalled(_) = execution.ending {
                // The out-of-memory killer, say: the program never got to show that the bug is gone.
                other_crash = Some(format!("The process {}", execution.describe_ending()));
            }
        }
        let outcome = match (hits, blind) {
            (0, Some(reason)) => return Ok(Replayed::Blind(reason)),
            (0, None) if other_crash.is_some() => ReproOutcome::DifferentCrash,
            (0, None) if listed.unreproduced => return Ok(Replayed::NeverReproduced),
            (0, None) => ReproOutcome::Gone,
            _ if hits == runs => ReproOutcome::Reproduces,
            _ => ReproOutcome::Flaky,
        };
        Ok(Replayed::Told(
            CaseResult { crash: listed.crash, outcome, runs, hits, other_crash },
            witness.map(Box::new),
        ))
    }

    fn origin_after(&self, execution: &Execution) -> anyhow::Result<&Origin> {
        if let Some((origin, _)) = self.first_run.get() {
            return Ok(origin);
        }
        let first = (self.resolve(&execution.stderr)?, execution.stderr.clone());
        Ok(&self.first_run.get_or_init(|| first).0)
    }
}
