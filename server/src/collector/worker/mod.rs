//! `worker`: leasing tasks, and doing them.

mod attack;
mod bisect;
mod check;
mod corpora;
mod desk;
mod payloads;
mod probe;
mod reproduce;
mod source;
pub(super) mod trials;

use std::sync::atomic::Ordering;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crashyard_shared::api::lifecycle::CheckResult;
use crashyard_shared::api::tasks::{
    FinishTask, Finished, LEASE_SECONDS, Lease, LeaseTask, Leased, MAX_SUMMARY_CHARS, RenewLease, TaskJob,
    TaskOutcome,
};
use crashyard_shared::lifecycle::markup::one_line;

use super::ClientError;
use super::backoff::patiently;
use super::interrupt::{self, Interrupted};
pub use desk::{Desk, Log};
pub use source::Source;

const LONGEST_PAUSE: Duration = Duration::from_secs(20);
/// For a server that is away, in a worker that is to end by itself.
const PATIENCE: Duration = Duration::from_secs(120);

/// Until it is interrupted, or with `until_idle` until no task is left.
pub fn work(desks: &[Desk], name: &str, until_idle: bool) -> anyhow::Result<()> {
    let (patience, mut pause) = (if until_idle { PATIENCE } else { Duration::MAX }, Duration::ZERO);
    while interrupt::received().is_none() {
        let (mut has_worked, mut is_waiting) = (false, false);
        for desk in desks {
            let (machine, product) = (desk.machine.machine.clone(), desk.machine.product.clone());
            let request = LeaseTask {
                worker: name.into(),
                machine,
                product,

                recipe: desk.source.as_ref().map(Source::recipe).unwrap_or_default(),
                thorough: until_idle,
            };
            let Leased { task, others_busy } = match patiently(patience, || desk.client.call(&request)) {
                Err(_) if interrupt::received().is_some() => return Ok(()),
                leased => leased?,
            };
            (has_worked, is_waiting) = (has_worked || task.is_some(), is_waiting || others_busy);
            task.map_or(Ok(()), |lease| carry_out(desk, lease, patience))?;
        }
        if until_idle && !has_worked && !is_waiting {
            break;
        }
        let longest = if until_idle { Duration::from_secs(1) } else { LONGEST_PAUSE };
        pause = if has_worked {
            Duration::ZERO
        } else {
            (pause * 5 / 4).clamp(Duration::from_millis(500), longest)
        };
        interrupt::sleep(pause.mul_f64(0.75 + fastrand::f64() / 2.0));
    }
    Ok(())
}

fn carry_out(
    desk: &Desk,
    Lease { id, attempt, title, job }: Lease,
    patience: Duration,
) -> anyhow::Result<()> {
    let (client, log, cancelled) = (&desk.client, &desk.log, &desk.sandbox.cancelled);
    log.begin(&title);
    let done = thread::scope(|scope| {
        let (running, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let every = Duration::from_secs(LEASE_SECONDS as u64 / 6);
            while ended.recv_timeout(every) == Err(mpsc::RecvTimeoutError::Timeout) {
                let renewed = client.with_patience(every).call(&RenewLease { id, attempt, log: log.text() });
                cancelled.fetch_or(
                    renewed.is_err_and(|error| matches!(error.status(), Some(404 | 409))),
                    Ordering::Relaxed,
                );
            }
        });
        let _running = running;
        run(desk, job)
    });
    cancelled.store(false, Ordering::Relaxed);
    let outcome = done.unwrap_or_else(|error| {
        log.say(format!("{error:#}"));
        let is_blameless = error.is::<Interrupted>() || ClientError::is_passing(&error);
        if is_blameless {
            TaskOutcome::Abandoned
        } else {
            TaskOutcome::Failed { reason: format!("{error:#}") }
        }
    });
    let finish = |outcome| {
        let request = FinishTask { id, attempt, log: log.text(), outcome };
        patiently(patience, || client.call(&request))
    };
    let proof = match &outcome {
        TaskOutcome::Checked { check, .. } if check.result == CheckResult::Proven => {
            Some(one_line(&check.text, MAX_SUMMARY_CHARS))
        }
        _ => None,
    };
    match finish(outcome) {
        // The server knows of paths and builds that the task did not have.
        Ok(Finished { summary }) if proof.is_some_and(|text| text != summary) => {
            log.say(format!("But the server does not take that for proof. {summary}"));
        }
        Err(error) if error.status().is_some_and(|status| matches!(status, 400 | 404 | 409 | 413)) => {
            log.say(error.to_string());
            _ = finish(TaskOutcome::Failed { reason: error.to_string() });
        }
        Err(_) if interrupt::received().is_some() => {}
        finished => _ = finished?,
    }
    Ok(())
}

fn run(desk: &Desk, job: TaskJob) -> anyhow::Result<TaskOutcome> {
    match job {
        TaskJob::Reproduce { cases, builds, minimizes } => {
            reproduce::reproduce(desk, &cases, &builds, minimizes)
        }
        TaskJob::Compare { case, target, builds } => reproduce::compare(desk, &case, &target, &builds),
        TaskJob::Bisect { path, change } => bisect::bisect(desk, &path, change).map(TaskOutcome::Bisected),
        TaskJob::Check { paths, attacks, other_bugs } => check::check(desk, &paths, attacks, &other_bugs),
        TaskJob::Prune { target, builds } => corpora::prune(desk, &target, &builds),
        TaskJob::Measure { build, repository } => corpora::measure(desk, &build, &repository),
    }
}
