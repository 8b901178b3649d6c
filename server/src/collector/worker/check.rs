//! Checking for a fix: replay every path, attack the fix, and confirm that the faulting code still runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Context;
use crashyard_shared::api::lifecycle::{CheckResult, FixCheck};
use crashyard_shared::api::repro::CaseResult;
use crashyard_shared::api::submit::NewCrash;
use crashyard_shared::api::tasks::{Change, PathJob, PathResult, TaskOutcome};
use crashyard_shared::words::plural;

use super::attack::{SHRINKING, Witness, attack};
use super::bisect;
use super::desk::Desk;
use super::trials::{Specimen, Trial, showing};
use crate::collector::ClientError;
use crate::collector::corpus::add_input;
use crate::collector::execute::Execution;
use crate::collector::harness::{Harness, faulting_function, is_same_fault};
use crate::collector::interrupt::Interrupted;
use crate::collector::likeness::alike_across_builds;
use crate::ids::{BugId, CrashId};

const WITNESSES: usize = 2;

/// One path on the newest build.
struct Tested<'a> {
    job: &'a PathJob,
    specimens: Vec<Specimen>,
    /// `None` if the build has lost the target.
    harness: Option<Harness>,
    result: PathResult,
    check: FixCheck,
}

pub fn check(
    desk: &Desk,
    paths: &[PathJob],
    attacks: bool,
    other_bugs: &[BugId],
) -> anyhow::Result<TaskOutcome> {
    let mut tested = paths.iter().map(|job| replay(desk, job)).collect::<anyhow::Result<Vec<_>>>()?;
    let mut check =
        tested.iter().map(|it| &it.check).min_by_key(|it| it.result).context("the bug has no path")?.clone();
    if attacks && check.result == CheckResult::Clean {
        check = match prove(desk, &tested, other_bugs, &check) {
            Err(error) if !error.is::<Interrupted>() && !error.is::<ClientError>() => FixCheck {
                result: CheckResult::CannotTell,
                text: format!("Its testcases ran clean, but {error:#}."),
                ..check
            },
            proven => proven?,
        };
    }
    // Paths that went while others stay may be other bugs.
    if attacks && matches!(check.result, CheckResult::Proven | CheckResult::Crashes) {
        for path in tested.iter_mut().filter(|it| {
            it.check.result == CheckResult::Clean && !it.job.has_fixed_range && it.job.builds.len() > 1
        }) {
            path.result.fixed = bisect::search(desk, path.job, &path.specimens, Change::Fixed)?;
        }
    }
    desk.log.say(match check.result {
        CheckResult::Clean => check.text.clone(),
        result => format!("{}. {}", result.in_words(), check.text),
    });
    Ok(TaskOutcome::Checked { check, paths: tested.into_iter().map(|it| it.result).collect() })
}

/// What a replay has shown: the result, that in a sentence, and the crash with the input.
type Shown = (CheckResult, String, Option<CrashId>);

fn replay<'a>(desk: &Desk, job: &'a PathJob) -> anyhow::Result<Tested<'a>> {
    let build = job.builds.last().context("the path has no build")?;
    let (specimens, harness) =
        (Specimen::fetch_all(&desk.client, &job.cases)?, desk.harness(build, &job.target)?);
    let unrun = |result, text: String| ((result, text, None), Vec::new());
    let ((result, text, crash), replays) = match &harness {
        None => unrun(CheckResult::Unreached, format!("The build has no target {} any more.", job.target)),
        Some(_) if specimens.is_empty() => {
            unrun(CheckResult::CannotTell, "The testcases of one of its paths have been deleted.".into())
        }
        Some(harness) => {
            let (shown, replays) = run_testcases(desk, job, &specimens, harness)?;
            // A build whose sanitizer is only in its label runs everything clean.
            if shown.0 == CheckResult::Clean
                && let Some(old) = desk.harness(&job.builds[0], &job.target)?
                && let Some(lacking) =
                    harness.lacking(&old.needed_sanitizers(&specimens[0].case.stored.report))
            {
                unrun(
                    CheckResult::CannotTell,
                    format!("The build lacks the sanitizer {lacking}, which found the bug."),
                )
            } else {
                (shown, replays)
            }
        }
    };
    let testcases = plural(specimens.len() as i64, "testcase");
    desk.log.say(format!("{} on {}, {testcases}: {text}", job.target, build.name()));
    let check = FixCheck { result, build: build.name(), text, crash };
    let result =
        PathResult { path: job.path, target: job.target.clone(), build: build.id, replays, fixed: None };
    Ok(Tested { job, specimens, harness, result, check })
}

/// Until one shows the bug. Returns the worst that any has shown.
fn run_testcases(
    desk: &Desk,
    job: &PathJob,
    specimens: &[Specimen],
    harness: &Harness,
) -> anyhow::Result<(Shown, Vec<CaseResult>)> {
    let mut worst = (CheckResult::Clean, "Its testcases ran clean.".to_owned(), None);
    let (mut replays, mut old_bugs) = (Vec::new(), Vec::new());
    for specimen in specimens {
        let ((mut trial, runs), id) = (specimen.try_on(harness)?, specimen.listed.crash);
        if let Trial::OtherCrash(other) = &trial
            && runs_on_into_old_bug(desk, job, specimen, harness, other, &mut old_bugs)?
        {
            let older = &other.report.title;
            desk.log.say(format!(
                "the testcase of crash {id} gets past this bug, and into an older one: {older}"
            ));
            trial = Trial::Clean;
        }
        let told = |result, words: &str, crash| {
            (result, format!("The testcase of crash {id} {words}."), Some(crash))
        };
        match &trial {
            Trial::Hit(_) => worst = told(CheckResult::Crashes, "still shows the bug", id),
            // It has never shown the bug, so nothing else that it does counts.
            _ if specimen.listed.unreproduced => continue,
            Trial::OtherCrash(other) if worst.0 > CheckResult::OtherCrash => {
                let words = format!("now ends in another crash: {}", other.report.title);
                worst = told(CheckResult::OtherCrash, &words, submit(desk, harness, specimen, other)?);
            }
            Trial::Blind(reason) if worst.0 > CheckResult::CannotTell => {
                worst = told(CheckResult::CannotTell, &format!("could not be run: {reason}"), id);
            }
            _ => {}
        }
        replays.extend(specimen.result(&trial, runs));
        if worst.0 == CheckResult::Crashes {
            break;
        }
    }
    Ok((worst, replays))
}

fn submit(desk: &Desk, harness: &Harness, specimen: &Specimen, run: &Execution) -> anyhow::Result<CrashId> {
    let input = &specimen.case.testcase;
    let explained = Some(harness.limited(specimen.case.limits()).explain(input)?).filter(|it| it.crashed);
    let crash = harness.to_crash(&desk.machine, explained.as_ref().unwrap_or(run), Some(input));
    Ok(desk.submit(NewCrash { reproduced: Some(true), copy_of: Some(specimen.listed.crash), ..crash })?.id)
}

/// One input may hold two bugs. The other is neither this one in a new form nor in its way, if the old build has it too,
/// and yet showed this bug first. `old_bugs` are those that have been shown to be there.
fn runs_on_into_old_bug(
    desk: &Desk,
    job: &PathJob,
    specimen: &Specimen,
    harness: &Harness,
    other: &Arc<Execution>,
    old_bugs: &mut Vec<Arc<Execution>>,
) -> anyhow::Result<bool> {
    let is_elsewhere = faulting_function(&other.report)
        .is_some_and(|it| faulting_function(&specimen.case.stored.report) != Some(it));
    if !is_elsewhere || specimen.case.is_sequence() {
        return Ok(false);
    }
    let Some(old) = desk.harness(&job.builds[0], &job.target)? else { return Ok(false) };
    if !matches!(specimen.try_on(&old)?.0, Trial::Hit(_)) {
        return Ok(false);
    }
    let is_other = |execution: &Execution| is_same_fault(&other.report, &execution.report);
    if old_bugs.iter().any(|known| is_other(known)) {
        return Ok(true);
    }
    let least =
        harness.shrink(&specimen.case.testcase.bytes, 1, SHRINKING, |execution, _| is_other(execution))?;
    let is_old = old.replay(&least)?.crash().is_some_and(|it| {
        alike_across_builds(&other.report, &it.report) && !specimen.case.is_reported_by(&it)
    });
    old_bugs.extend(is_old.then(|| other.clone()));
    Ok(is_old)
}

fn prove(desk: &Desk, tested: &[Tested], other_bugs: &[BugId], clean: &FixCheck) -> anyhow::Result<FixCheck> {
    let mut by_harness: BTreeMap<_, (&Harness, Vec<&Tested>)> = BTreeMap::new();
    for (path, harness) in tested.iter().filter_map(|path| Some((path, path.harness.as_ref()?))) {
        by_harness
            .entry((path.result.build, &harness.target.name))
            .or_insert((harness, Vec::new()))
            .1
            .push(path);
    }
    let (time, mut executions, mut entered) = (desk.attack_for / by_harness.len() as u32, 0, BTreeSet::new());
    for (harness, paths) in by_harness.into_values() {
        let (folder, corpus, witnesses) =
            (desk.sandbox.room()?, desk.corpus(&harness.target.name)?, witnesses(desk, &paths)?);
        for input in paths.iter().flat_map(|path| &path.specimens).flat_map(|it| it.case.inputs()) {
            add_input(folder.path(), &input.bytes)?;
        }
        let (harness, folders) =
            (harness.limited(paths[0].specimens[0].case.limits()), [folder.path(), &corpus.folder]);
        let (breach, spent) = attack(desk, &harness, &Vec::from_iter(&witnesses), other_bugs, folders, time)?;
        if let Some(breach) = breach {
            let how = if breach.result == CheckResult::Bypassed {
                "an input that gets through"
            } else {
                "that the fault has become another crash"
            };
            let text =
                format!("Its testcases ran clean, but fuzzing from them found {how}: {}.", breach.title);
            return Ok(FixCheck { result: breach.result, text, crash: Some(breach.crash), ..clean.clone() });
        }

        executions += spent;
        let mut asked = BTreeSet::new();
        for Witness { harness: old, execution } in &witnesses {
            let frame = old.faulting_frame(&execution.report).context(
                "the log does not name the faulting function, so it cannot be told whether that still runs",
            )?;
            let name = frame.function.clone().unwrap_or_default();
            if asked.insert(name.clone()) && !harness.enters(frame, &folders)? {
                let text = match harness.has_function(frame) {
                    Some(false) => format!(
                        "Its testcases ran clean, but {name} is not in the target {} any more.",
                        harness.target.name
                    ),
                    _ => format!(
                        "Its testcases ran clean, but no input of {} enters {name} any more.",
                        harness.target.name
                    ),
                };
                return Ok(FixCheck { result: CheckResult::Unreached, text, ..clean.clone() });
            }
            entered.insert(name);
        }
    }
    let (testcases, entered) =
        (tested.iter().map(|it| it.result.replays.len() as i64).sum(), Vec::from_iter(entered).join(", "));
    let text = format!(
        "{} ran clean, {} from them found no way through, and inputs still enter {entered}.",
        plural(testcases, "testcase"),
        plural(executions, "new input")
    );
    Ok(FixCheck { result: CheckResult::Proven, text, ..clean.clone() })
}

fn witnesses(desk: &Desk, paths: &[&Tested]) -> anyhow::Result<Vec<Witness>> {
    let mut all = Vec::new();
    for path in paths {
        let old = desk
            .harness(&path.job.builds[0], &path.job.target)?
            .context("the build that it crashed on has lost its target")?;
        let shown = showing(&path.specimens, &old, WITNESSES)?;
        all.extend(shown.into_iter().map(|(specimen, execution)| Witness {
            harness: old.limited(specimen.case.limits()),
            execution,
        }));
    }
    anyhow::ensure!(!all.is_empty(), "here they do not crash on the build with the bug either");
    Ok(all)
}
