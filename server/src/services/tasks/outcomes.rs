//! Keeping what a task has shown.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::repro::{CaseResult, MAX_RUNS, ReproOutcome};
use crashyard_shared::api::submit::Rate;
use crashyard_shared::api::tasks::{Bisection, Change, Finished, Reproduction, TaskOutcome};
use crashyard_shared::lifecycle::markup::one_line;
use crashyard_shared::words::plural;

use super::checks::{self, Report};
use crate::error::{Error, Result};
use crate::ids::{BugId, CorpusId};
use crate::services::bugs::life;
use crate::services::builds::pieces::release;
use crate::services::builds::versions::Versions;
use crate::services::{App, input};
use crate::store::builds::{corpora, pieces};
use crate::store::events::{Source, What};
use crate::store::tasks::facts;
use crate::store::tasks::leases::{PathKey, Purpose, TaskRow};
use crate::store::{Db, bugs, crashes};

const MAX_COMMITS: usize = 100;
const INPUTS_PER_TRANSACTION: usize = 2000;

/// `end` is called with a summary, in the transaction that keeps the outcome.
pub fn apply(
    app: &App,
    task: &TaskRow,
    product: &str,
    outcome: TaskOutcome,
    end: impl Fn(&Db, &str) -> Result<Finished>,
) -> Result<Finished> {
    let write = |keep: &dyn Fn(&Db, &Report) -> Result<String>| {
        app.store.write(|db| {
            // It may have been merged since the lease.
            let bug =
                task.bug.map(|bug| bugs::get(db, bug)).transpose()?.map_or(BugId::default(), |bug| bug.id);
            end(
                db,
                &keep(
                    db,
                    &Report { app, product: task.product, name: product, bug, machine: &task.machine },
                )?,
            )
        })
    };
    match (&task.purpose.0, outcome) {
        (Purpose::Reproduce(key), TaskOutcome::NotReproduced) => write(&|db, _| {
            facts::change(db, task.product, key, |facts| facts.reproduction = None)?;
            Ok("No testcase showed the bug on any build that was tried".into())
        }),
        (Purpose::Reproduce(key), TaskOutcome::Reproduced(found)) => {
            write(&|db, report| reproduced(db, report, key, &found))
        }
        (Purpose::Compare(key), TaskOutcome::Compared { symptoms }) => write(&|db, _| {
            let scope = Scope::default().only(Some(product.into()), None);
            for &crash in &symptoms {
                facts::add_symptom(db, key.0, crashes::row(db, &scope, crash)?.id)?;
            }
            Ok(format!("It gave {} there", plural(symptoms.len() as i64, "other symptom")))
        }),
        (Purpose::Bisect(key, change), TaskOutcome::Bisected(found)) => {
            let found = completed(&Versions::of(app, product)?, found)?;
            write(&|db, report| bisected(db, report, key, *change, &found))
        }
        (Purpose::Check { last_crash }, TaskOutcome::Checked { check, mut paths }) => {
            let versions = Versions::of(app, product)?;
            for path in &mut paths {
                path.fixed = path.fixed.take().map(|found| completed(&versions, found)).transpose()?;
            }
            let check = checks::weigh(app, task, product, &versions, check, &paths)?;
            write(&|db, report| checks::keep(db, report, &check, &paths, *last_crash))
        }
        (Purpose::Prune(corpus), TaskOutcome::Pruned { edition, dropped }) => {
            let summary = prune(app, task, *corpus, edition, &dropped)?;
            write(&|_, _| Ok(summary.clone()))
        }
        (Purpose::Measure, TaskOutcome::Measured { summary }) => write(&|_, _| Ok(summary.clone())),
        _ => Err(Error::field("outcome", "is not one of this kind of task")),
    }
}

/// A range between stored builds gets its commits from the product's repository.
fn completed(versions: &Versions, mut found: Bisection) -> Result<Bisection> {
    let range = &mut found.range;
    range.after.iter().chain([&range.until]).try_for_each(|version| input::line("range", version, 255))?;
    input::count("commits", range.commits.len(), MAX_COMMITS)?;
    for commit in &mut range.commits {
        input::line("commits", &commit.id, 64)?;
        (commit.summary, commit.author) = (one_line(&commit.summary, 200), one_line(&commit.author, 100));
    }
    if range.commits.is_empty() {
        *range = versions.range(range.after.as_deref(), &range.until);
        range.exact = range.commits.len() == 1;
    }
    Ok(found)
}

fn reproduced(db: &Db, report: &Report, key: &PathKey, found: &Reproduction) -> Result<String> {
    let (build, Rate { runs, hits }) = (report.build(db, found.build)?, found.rate);
    if !(1..=runs.min(MAX_RUNS)).contains(&hits) || !build.targets.contains(&found.target) {
        return Err(Error::field("outcome", "shows no crash of a target of that build"));
    }
    let outcome = if hits == runs { ReproOutcome::Reproduces } else { ReproOutcome::Flaky };
    let result = CaseResult { crash: found.crash, outcome, runs, hits, other_crash: None };
    report.keep_replays(db, &build, &found.target, &[result], crashes::last_id(db)?)?;
    facts::change(db, report.product, key, |facts| {
        facts.reproduction = Some(found.clone());
        (facts.lane, facts.crashed_on) = ((build.sanitizer.clone(), build.engine.clone()), build.id);
    })?;
    let minimised = found
        .minimized_bytes
        .map(|bytes| format!("; minimised from {} to {}", found.bytes, plural(bytes as i64, "byte")));
    Ok(format!("It crashed in {hits} of {runs} runs on {}{}", build.name(), minimised.unwrap_or_default()))
}

fn bisected(db: &Db, report: &Report, key: &PathKey, change: Change, found: &Bisection) -> Result<String> {
    // The fix is told with its proof.
    let words = |db: &Db| {
        let shown = life::Shown::read(db, report.bug, report.product)?;
        let told = if change == Change::Returned { shown.returned() } else { shown.introduced() };
        told.map(|range| range.map(|it| it.in_words()))
    };
    let (before, verb) = (words(db)?, change.in_words());
    facts::change(db, report.product, key, |facts| match change {
        Change::Introduced => facts.introduced = Some(found.clone()),
        // A later check may have seen it crash again.
        Change::Fixed => facts.fixed = facts.fixed.as_ref().map(|_| found.clone()),
        Change::Returned => facts.returned = Some(found.clone()),
    })?;
    if let Some(words) = words(db)?.filter(|words| Some(words) != before.as_ref()) {
        let event = report.app.event(What::Bisected, format!("found that it was {verb} {words}"));
        event.bug(report.bug).only_of([Source::of_product(report.name.into())]).record(db)?;
    }
    Ok(match (change, found.lower) {
        (Change::Returned, None) => "Its testcases also crash on the build that was taken to be fixed".into(),
        _ => format!("{}{} {}", verb[..1].to_uppercase(), &verb[1..], found.range.in_words()),
    })
}

fn prune(app: &App, task: &TaskRow, corpus: CorpusId, edition: i64, dropped: &[String]) -> Result<String> {
    let before = app.store.read(|db| corpora::get(db, corpus))?.figures;
    // Another pruning may have dropped what this one relies on.
    if before.edition != edition {
        return Ok("The corpus was pruned meanwhile, so nothing is dropped".into());
    }
    for chunk in input::hashes("dropped", dropped)?.chunks(INPUTS_PER_TRANSACTION) {
        let unnamed = app.store.write(|db| {
            corpora::drop_inputs(
                db,
                corpus,
                &Vec::from_iter(pieces::find(db, task.product, chunk)?.values().map(|piece| piece.id)),
            )
        })?;
        release(app, &unnamed)?;
    }
    app.store.write(|db| {
        corpora::drop_inputs(db, corpus, &[])?;
        corpora::note_pruned(db, corpus, app.now())?;
        Ok(format!("Kept {} of {}", corpora::get(db, corpus)?.figures.inputs, plural(before.inputs, "input")))
    })
}
