//! Finding a build on which a path crashes, how often it does, its smallest testcase, and its other symptoms.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crashyard_shared::api::builds::StoredBuild;
use crashyard_shared::api::repro::ReproCase;
use crashyard_shared::api::submit::{NewCrash, Rate, Receipt};
use crashyard_shared::api::tasks::{Reproduction, TaskOutcome};

use super::desk::Desk;
use super::trials::{Specimen, Trial};
use crate::collector::execute::Execution;
use crate::collector::harness::{Harness, is_repeat};
use crate::collector::testcase::Testcase;

const MEASURING_RUNS: u32 = 20;
const MEASURING_TIME: Duration = Duration::from_secs(20);

pub fn reproduce(
    desk: &Desk,
    cases: &[ReproCase],
    builds: &[StoredBuild],
    minimizes: bool,
) -> anyhow::Result<TaskOutcome> {
    let (specimens, mut blind, mut has_run) = (Specimen::fetch_all(&desk.client, cases)?, None, false);
    for stored in builds {
        let build = desk.builds.get(stored.id)?;
        for specimen in &specimens {
            let named = &specimen.listed.target;
            let targets =
                Vec::from_iter(build.targets.iter().filter(|_| named.is_empty()).chain(build.target(named)));
            for target in targets {
                let harness = Harness::new(&build, target, &desk.sandbox)?;
                let (rate, last) = measure(|| specimen.run_once(&harness))?;
                desk.log.say(format!(
                    "crash {} on {} {} ({}): {} of {} runs",
                    specimen.listed.crash,
                    target.name,
                    stored.name(),
                    stored.sanitizer,
                    rate.hits,
                    rate.runs
                ));
                match last {
                    Trial::Hit(witness) => {
                        let (bytes, minimized_bytes) = (
                            specimen.case.testcase.bytes.len() as u64,
                            if minimizes {
                                minimize(desk, specimen, &harness, &witness, rate)?
                            } else {
                                None
                            },
                        );
                        let (build, target, crash) = (stored.id, target.name.clone(), specimen.listed.crash);
                        return Ok(TaskOutcome::Reproduced(Reproduction {
                            build,
                            target,
                            crash,
                            rate,
                            bytes,
                            minimized_bytes,
                            left_as_found: !minimizes,
                        }));
                    }
                    Trial::Blind(reason) => blind = Some(reason),
                    _ => has_run = true,
                }
            }
        }
    }
    Ok(match blind.filter(|_| !has_run) {
        Some(reason) => TaskOutcome::Failed { reason: format!("The target could not be run: {reason}") },
        None => TaskOutcome::NotReproduced,
    })
}

/// Also returns a hit if there was one, else the last run.
fn measure(run: impl Fn() -> anyhow::Result<Trial>) -> anyhow::Result<(Rate, Trial)> {
    let (start, mut rate, mut kept) = (Instant::now(), Rate::default(), Trial::Clean);
    while rate.runs == 0
        || rate.runs < MEASURING_RUNS && start.elapsed() < MEASURING_TIME && !matches!(kept, Trial::Blind(_))
    {
        let trial = run()?;
        rate = Rate { runs: rate.runs + 1, hits: rate.hits + u32::from(matches!(trial, Trial::Hit(_))) };
        if !matches!(kept, Trial::Hit(_)) {
            kept = trial;
        }
    }
    Ok((rate, kept))
}

/// Submits the result, and returns its size.
fn minimize(
    desk: &Desk,
    specimen: &Specimen,
    harness: &Harness,
    witness: &Arc<Execution>,
    rate: Rate,
) -> anyhow::Result<Option<u64>> {
    let (case, harness) = (&specimen.case, harness.limited(specimen.case.limits()));
    if case.is_sequence() || specimen.is_hang() {
        return Ok(None);
    }
    let with = |bytes: &[u8]| Testcase { bytes: bytes.to_vec(), extension: case.testcase.extension.clone() };
    let keeps_signature = case.matches_signature(witness, &case.testcase);
    let is_same = |execution: &Execution, bytes: &[u8]| {
        is_repeat(&witness.report, &execution.report)
            && (!keeps_signature || case.matches_signature(execution, &with(bytes)))
    };
    let tries = if rate.hits == rate.runs { 1 } else { (3 * rate.runs / rate.hits).min(MEASURING_RUNS) };
    let shorter = with(&harness.shrink(&case.testcase.bytes, tries, desk.minimize_for, is_same)?);
    if shorter.bytes.len() >= case.testcase.bytes.len() {
        return Ok(None);
    }
    let shows = |execution: &Execution| is_same(execution, &shorter.bytes);
    let (rate, last) = measure(|| {
        Ok(harness.replay(&shorter.bytes)?.crash().filter(|it| shows(it)).map_or(Trial::Clean, Trial::Hit))
    })?;
    let Trial::Hit(seen) = last else { return Ok(None) };
    let explained = Some(harness.explain(&shorter)?).filter(|it| it.crashed && case.is_reported_by(it));
    let crash = case.successor(
        harness.to_crash(&desk.machine, explained.as_ref().unwrap_or(&seen), Some(&shorter)),
        &shorter,
    );
    let Receipt { id, .. } = desk.submit(NewCrash {
        replays: Some(rate),
        copy_of: Some(specimen.listed.crash),
        key: crash.key.as_ref().map(|key| format!("least-{key}")),
        ..crash
    })?;
    desk.log.say(format!(
        "minimised from {} to {} bytes: crash {id}",
        case.testcase.bytes.len(),
        shorter.bytes.len()
    ));
    Ok(Some(shorter.bytes.len() as u64))
}

pub fn compare(
    desk: &Desk,
    case: &ReproCase,
    target: &str,
    builds: &[StoredBuild],
) -> anyhow::Result<TaskOutcome> {
    let (specimens, mut symptoms) =
        (Specimen::fetch_all(&desk.client, std::slice::from_ref(case))?, Vec::new());
    for (specimen, build) in specimens
        .iter()
        .filter(|it| !it.case.is_sequence())
        .flat_map(|it| builds.iter().map(move |build| (it, build)))
    {
        let Some(harness) = desk.harness(build, target)? else { continue };
        let (execution, input) = (harness.explain(&specimen.case.testcase)?, &specimen.case.testcase);
        let seen = if execution.crashed { &execution.report.title } else { "no crash" };
        desk.log.say(format!("{} ({}): {seen}", build.name(), build.sanitizer));
        let is_other = execution.report.kind != specimen.case.stored.report.kind
            || !specimen.case.is_reported_by(&execution);
        if execution.crashed && is_other {
            symptoms.push(
                desk.submit(NewCrash {
                    reproduced: Some(true),
                    copy_of: Some(specimen.listed.crash),
                    ..harness.to_crash(&desk.machine, &execution, Some(input))
                })?
                .id,
            );
        }
    }
    Ok(TaskOutcome::Compared { symptoms })
}
