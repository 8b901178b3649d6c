//! Leasing tasks to workers. One that dies costs only time.

use crashyard_shared::api::Done;
use crashyard_shared::api::tasks::*;
use crashyard_shared::lifecycle::markup::one_line;

use super::outcomes;
use super::survey::{self, Availability, Found};
use super::wanted::Wanted;
use crate::clock::DAY;
use crate::error::{Error, Result};
use crate::ids::TaskId;
use crate::services::builds::known;
use crate::services::fixes::regression;
use crate::services::{App, Caller, input};
use crate::store::Db;
use crate::store::builds::products;
use crate::store::tasks::leases::{self, TaskRow};
use crate::store::tasks::workers;

/// An idle worker is noted only so often, so that a thousand of them write little.
const SEEN_PRECISION_SECONDS: i64 = 300;

pub fn lease(app: &App, caller: &Caller, worker: LeaseTask) -> Result<Leased> {
    input::name("worker", &worker.worker, 255)?;
    input::line("recipe", &worker.recipe, 64)?;
    input::line("machine", &worker.machine, 255)?;
    caller.require_product(&worker.product)?;
    let now = app.now();
    let (product, last_seen, lost) = app.store.read(|db| {
        let Some(product) = products::find(db, &worker.product)? else {
            return Err(known::product(db, &caller.scope, &worker.product)
                .err()
                .unwrap_or(Error::missing("product", "of that name")));
        };
        Ok((
            product,
            workers::last_seen(db, product, &worker.worker)?,
            leases::held_by(db, product, &worker.worker)?,
        ))
    })?;
    if !lost.is_empty() || last_seen.is_none_or(|at| at <= now - SEEN_PRECISION_SECONDS) {
        app.store.write(|db| {
            let lost = leases::held_by(db, product, &worker.worker)?;
            lost.into_iter()
                .try_for_each(|id| leases::end(db, id, TaskState::Failed, "Its worker started anew", now))?;
            last_seen.map_or_else(|| workers::forget(db, now - DAY), |_| Ok(()))?;
            workers::note(db, product, &worker, now)
        })?;
    }
    let claim = |Wanted { task, job }| {
        app.store.write(|db| {
            if survey::availability(db, product, &task, app.now())? != Availability::Free {
                return Ok(None);
            }
            let (id, attempt) = leases::begin(db, product, &task, &worker, app.now())?;
            Ok(Some(Lease { id, attempt, title: task.title, job }))
        })
    };
    // Asked first: a task that ends during the survey may call for one that the survey has passed.
    let others_busy = app.store.read(|db| leases::any_running(db, product, now))?;
    Ok(match survey::next(app, product, &worker, claim)? {
        Found::Task(lease) => Leased { task: Some(lease), others_busy },
        Found::Busy => Leased { task: None, others_busy: true },
        Found::Nothing => Leased { task: None, others_busy },
    })
}

/// With its product's name. A lease that is over still holds while nobody else has the task.
fn held(db: &Db, caller: &Caller, id: TaskId, attempt: i64) -> Result<(TaskRow, String)> {
    let task = leases::get(db, id)?.ok_or_else(|| Error::missing("task", id))?;
    let product = products::name(db, task.product)?;
    if !caller.scope.has_whole(&product) {
        Err(Error::missing("task", id))
    } else if task.attempt != attempt || task.state != TaskState::Running {
        Err(Error::Conflict("The task has ended, or gone to another worker".into()))
    } else {
        Ok((task, product))
    }
}

pub fn renew(app: &App, caller: &Caller, RenewLease { id, attempt, log }: RenewLease) -> Result<Done> {
    input::size("log", log.len(), MAX_TASK_LOG_BYTES)?;
    app.store.write(|db| {
        leases::renew(db, held(db, caller, id, attempt)?.0.id, &log, app.now() + LEASE_SECONDS)
    })?;
    Ok(Done {})
}

pub fn finish(
    app: &App,
    caller: &Caller,
    FinishTask { id, attempt, log, outcome }: FinishTask,
) -> Result<Finished> {
    input::size("log", log.len(), MAX_TASK_LOG_BYTES)?;
    let (task, product) = app.store.read(|db| held(db, caller, id, attempt))?;
    let end = |db: &Db, state, summary: &str| {
        leases::renew(db, held(db, caller, id, attempt)?.0.id, &log, app.now())?;
        workers::note_end(db, id, app.now())?;
        let summary = one_line(summary, MAX_SUMMARY_CHARS);
        leases::end(db, id, state, &summary, app.now()).map(|()| Finished { summary })
    };
    match outcome {
        TaskOutcome::Failed { reason } => app.store.write(|db| end(db, TaskState::Failed, &reason)),
        TaskOutcome::Abandoned => app.store.write(|db| {
            let finished = end(db, TaskState::Failed, "Its worker was stopped")?;
            leases::forgive(db, id).map(|()| finished)
        }),
        outcome => {
            let finished = outcomes::apply(app, &task, &product, outcome, |db, summary| {
                end(db, TaskState::Done, summary)
            })?;
            task.bug.map_or(Ok(()), |bug| regression::judge(app, Some(bug))).map(|()| finished)
        }
    }
}
