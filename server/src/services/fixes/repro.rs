//! Keeping the outcomes of replays. The collector runs them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crashyard_shared::api::Done;
use crashyard_shared::api::crashes::CrashRow;
use crashyard_shared::api::repro::*;
use crashyard_shared::lifecycle::markup::one_line;

use super::{regression, verification};
use crate::error::{Error, Result};
use crate::ids::{BinaryId, BugId};
use crate::services::crashes::command::command;
use crate::services::{App, Caller, bugs, input};
use crate::store::builds::binaries;
use crate::store::crashes::{self, bodies};
use crate::store::events::{Source, What};
use crate::store::fixes::replays::{self, Occasion, Replay};
use crate::store::{Db, fixes};

pub fn record(app: &App, caller: &Caller, request: RecordRepro) -> Result<Done> {
    let RecordRepro { id: crash, version, binary, machine, outcome, runs, hits, other_crash } = request;
    let results = vec![CaseResult { crash, outcome, runs, hits, other_crash }];
    record_all(app, caller, RecordReplays { version, binary, machine, last_crash: None, results })
}

pub fn record_all(app: &App, caller: &Caller, mut request: RecordReplays) -> Result<Done> {
    input::line("version", &request.version, 255)?;
    input::line("machine", &request.machine, 255)?;
    input::binary(request.binary.as_ref())?;
    if request.results.len() > MAX_RECORDED_REPLAYS {
        return Err(Error::field("results", format!("a request has at most {MAX_RECORDED_REPLAYS}")));
    }
    request.results.iter_mut().try_for_each(check)?;
    let mut by_bug: BTreeMap<_, Vec<_>> = BTreeMap::new();
    app.store.read(|db| {
        request.results.iter().try_for_each(|result| {
            let crash = crashes::row(db, &caller.scope, result.crash)?;
            by_bug.entry((crash.bug, crash.product)).or_default().push(result);
            Ok(())
        })
    })?;
    // A whole suite in one transaction would hold up submissions.
    let mut bugs = BTreeSet::new();
    for results in by_bug.values() {
        bugs.extend(app.store.write(|db| add_all(app, db, caller, &request, results))?);
    }
    bugs.into_iter().try_for_each(|bug| verification::after_replays(app, bug))?;
    Ok(Done {})
}

pub fn check(result: &mut CaseResult) -> Result {
    result.other_crash = result.other_crash.as_ref().map(|title| one_line(title, 500));
    if result.runs > MAX_RUNS {
        Err(Error::field("runs", format!("cannot be more than {MAX_RUNS}")))
    } else if result.hits > result.runs {
        Err(Error::field("hits", "cannot be more than runs"))
    } else if (result.hits > 0) != (result.outcome <= ReproOutcome::Flaky) {
        Err(Error::field(
            "hits",
            format!("cannot be {} when the outcome is “{}”", result.hits, result.outcome.as_str()),
        ))
    } else {
        Ok(())
    }
}

/// Returns the bugs that the crashes are of now, which regrouping may have changed.
fn add_all(
    app: &App,
    db: &Db,
    caller: &Caller,
    request: &RecordReplays,
    results: &[&CaseResult],
) -> Result<Vec<BugId>> {
    let mut by_bug: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &result in results {
        let crash = crashes::row(db, &caller.scope, result.crash)?;
        by_bug.entry(crash.bug).or_default().push((crash, result));
    }
    by_bug.values().try_for_each(|results| add(app, db, caller, request, results))?;
    Ok(by_bug.into_keys().flatten().collect())
}

/// The results are of one bug and one product.
fn add(
    app: &App,
    db: &Db,
    caller: &Caller,
    request: &RecordReplays,
    results: &[(CrashRow, &CaseResult)],
) -> Result {
    let Some((crash, worst)) = results.iter().min_by_key(|(_, result)| result.outcome) else { return Ok(()) };
    let binary =
        binaries::find_or_add(db, &crash.product, &request.version, request.binary.as_ref(), app.now())?.id;
    let last_crash = request.last_crash.map_or_else(|| crashes::last_id(db), Ok)?;
    let occasion = Occasion { binary, machine: &request.machine, last_crash, at: app.now() };
    results.iter().try_for_each(|(crash, result)| keep(app, db, &occasion, crash, result))?;
    let Some(bug) = crash.bug else { return Ok(()) };
    let (build, outcome) = (binaries::get(db, binary)?.name(), worst.outcome.as_str());
    let summary = match (results.len(), results.iter().filter(|it| it.1.outcome == worst.outcome).count()) {
        (1, _) => format!("replayed crash {} on {build}: {outcome}", crash.id),
        (all, alike) => format!("replayed {all} testcases on {build}: {outcome} ({alike} of them)"),
    };
    let sources = results.iter().map(|(crash, _)| Source::of_tool(&crash.product, &crash.tool));
    caller.event(app, What::Replayed, summary).bug(bug).only_of(sources).record(db).map(drop)
}

/// One that crashed is left to be judged against the bug's fix.
pub fn keep(app: &App, db: &Db, occasion: &Occasion, crash: &CrashRow, result: &CaseResult) -> Result {
    let hit = crashes::hit(db, crash.id)?.ok_or_else(|| Error::missing("crash", crash.id))?;
    replays::add(db, hit.part, occasion, result)?;
    match crash.bug {
        Some(bug) if result.hits > 0 && !fixes::holding(db, &[bug])?.is_empty() => {
            regression::suspect(app, db, bug, occasion.binary, [&crash.product, &crash.tool])
        }
        _ => Ok(()),
    }
}

pub fn of_bug(app: &App, caller: &Caller, GetBugRepro { id }: GetBugRepro) -> Result<BugRepro> {
    app.store.read(|db| {
        let bug = bugs::row(app, db, caller, id)?;
        let command = bug.best_testcase.map(|best| -> Result<String> {
            let crash = crashes::row(db, &caller.scope, best.crash)?;
            Ok(command(bug.id, &crash, &bodies::get(db, crash.id)?.annex))
        });
        let mut last_of_each = replays::of_bug(db, &caller.scope, bug.id, None)?;
        let mut met = HashSet::new();
        last_of_each.retain(|replay| met.insert((replay.binary, replay.path, replay.testcase)));
        let mut by_binary: BTreeMap<BinaryId, Vec<Replay>> = BTreeMap::new();
        last_of_each.into_iter().for_each(|replay| by_binary.entry(replay.binary).or_default().push(replay));
        let mut builds: Vec<Vec<Replay>> = by_binary.into_values().collect();
        builds.sort_by_key(|replays| std::cmp::Reverse(replays[0].id));
        let results = builds.iter().map(|replays| sum_up(db, replays)).collect::<Result<_>>()?;
        Ok(BugRepro { command: command.transpose()?, results })
    })
}

/// Of one binary, newest first, and not empty.
fn sum_up(db: &Db, replays: &[Replay]) -> Result<ReproResult> {
    let worst = replays.iter().min_by_key(|replay| (replay.outcome, replay.id)).unwrap_or(&replays[0]);
    let build = binaries::get(db, worst.binary)?;
    Ok(ReproResult {
        crash: worst.crash,
        created: replays[0].created,
        build: build.name(),
        version: build.version,
        machine: worst.machine.clone(),
        outcome: worst.outcome,
        runs: worst.runs.into(),
        hits: worst.hits.into(),
        other_crash: worst.other_crash.clone(),
        testcases: replays.len() as i64,
        alike: replays.iter().filter(|replay| replay.outcome == worst.outcome).count() as i64,
    })
}
