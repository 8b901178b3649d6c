//! Finding the next task without looking at every bug for every worker that asks.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use crashyard_shared::api::tasks::{LeaseTask, MAX_ATTEMPTS, TaskState};
use parking_lot::Mutex;

use super::wanted::{Product, Wanted};
use super::{for_bugs, for_corpora};
use crate::clock::DAY;
use crate::error::Result;
use crate::ids::{BugId, ProductId};
use crate::services::App;
use crate::services::bugs::groups::REGROUP;
use crate::store::builds::stored;
use crate::store::tasks::facts;
use crate::store::tasks::leases::{self, NewTask};
use crate::store::{Db, bugs, jobs};

/// Corpora grow and paths gain testcases without changing the stamp.
const TRUSTED_SECONDS: i64 = 60;

/// So long at most, a new bug waits for grouping to say whether it is a known one.
const PROVISIONAL_SECONDS: i64 = 30;

/// By product, and by how the workers build from source. Only a cache: any node may lease any task.
#[derive(Default)]
pub struct Surveys(Mutex<HashMap<(ProductId, Option<String>), SharedSurvey>>);

type SharedSurvey = Arc<Mutex<Survey>>;

#[derive(Default)]
struct Survey {
    product: Option<Product>,
    stamp: (i64, i64, i64),
    begun: i64,
    unseen: VecDeque<Subject>,
    /// More may follow for these from a task that is running, or from grouping.
    waiting: Vec<Subject>,
    waiting_since: i64,
}

#[derive(Clone, Copy)]
enum Subject {
    Bug(BugId),
    Corpora,
}

#[derive(PartialEq)]
pub enum Availability {
    Free,
    Running,
    Over,
}

pub enum Found<T> {
    Task(T),
    /// Another worker is being served, or more may follow.
    Busy,
    Nothing,
}

pub fn availability(db: &Db, product: ProductId, task: &NewTask, now: i64) -> Result<Availability> {
    Ok(match leases::find(db, product, task)? {
        Some(row) if row.state == TaskState::Done => Availability::Over,
        _ if leases::is_running(db, product, &task.subject, now)? => Availability::Running,
        Some(row) if row.failures >= MAX_ATTEMPTS && row.lease_until > now - DAY => Availability::Over,
        _ => Availability::Free,
    })
}

fn is_provisional(db: &Db, product: &Product, bug: BugId, now: i64) -> Result<bool> {
    Ok(bugs::created(db, bug)? > now - PROVISIONAL_SECONDS
        && jobs::find(db, REGROUP.name, &product.name)?.is_some())
}

fn recipe(worker: &LeaseTask) -> Option<&str> {
    Some(worker.recipe.as_str()).filter(|it| !it.is_empty())
}

/// `claim` gives `None` if another node was quicker.
pub fn next<T>(
    app: &App,
    id: ProductId,
    worker: &LeaseTask,
    claim: impl Fn(Wanted) -> Result<Option<T>>,
) -> Result<Found<T>> {
    let shared =
        app.own::<Surveys>().0.lock().entry((id, recipe(worker).map(Into::into))).or_default().clone();
    let Some(mut survey) = shared.try_lock() else { return Ok(Found::Busy) };
    let (stamp, now) = (app.store.read(leases::stamp)?, app.now());
    let (has_new_build, is_old) = (stamp.2 != survey.stamp.2, now - survey.begun >= TRUSTED_SECONDS);
    // A survey under way is finished first, or one that is begun anew for every event would never reach the last bugs.
    let mut is_fresh = has_new_build || survey.product.is_none() || is_old && stamp != survey.stamp;
    if is_fresh {
        survey.begin(app, id, &worker.product, stamp)?;
    } else if survey.waiting_since != now {
        let waiting = std::mem::take(&mut survey.waiting);
        waiting.into_iter().for_each(|subject| survey.unseen.push_front(subject));
    }
    survey.waiting_since = now;
    loop {
        while let Some(subject) = survey.unseen.pop_front() {
            if let Some(task) = survey.look_at(app, subject, worker, &claim)? {
                survey.unseen.push_front(subject);
                return Ok(Found::Task(task));
            }
        }
        if is_fresh || !worker.thorough && !is_old && stamp == survey.stamp {
            return Ok(if survey.waiting.is_empty() { Found::Nothing } else { Found::Busy });
        }
        survey.begin(app, id, &worker.product, stamp)?;
        is_fresh = true;
    }
}

impl Survey {
    fn begin(&mut self, app: &App, id: ProductId, name: &str, stamp: (i64, i64, i64)) -> Result {
        let (builds, bugs) =
            app.store.read(|db| Ok((stored::of_product(db, name)?, facts::bugs(db, id)?)))?;
        let subjects = bugs.into_iter().map(Subject::Bug).chain([Subject::Corpora]);
        let unseen = subjects.filter(|_| !builds.is_empty()).collect();
        *self = Self {
            product: Some(Product { id, name: name.into(), builds }),
            stamp,
            begun: app.now(),
            unseen,
            ..Self::default()
        };
        Ok(())
    }

    /// A bug's tasks build on each other, so they are done one at a time.
    fn look_at<T>(
        &mut self,
        app: &App,
        subject: Subject,
        worker: &LeaseTask,
        claim: impl Fn(Wanted) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let Some(product) = &self.product else { return Ok(None) };
        let all = match subject {
            Subject::Bug(bug) if app.store.read(|db| is_provisional(db, product, bug, app.now()))? => {
                self.waiting.push(subject);
                return Ok(None);
            }
            Subject::Bug(bug) => app.store.read(|db| for_bugs::wanted(db, product, bug, recipe(worker)))?,
            Subject::Corpora => for_corpora::wanted(app, product)?,
        };
        for wanted in all {
            let claimed = match app.store.read(|db| availability(db, product.id, &wanted.task, app.now()))? {
                Availability::Over => continue,
                Availability::Free => claim(wanted)?,
                Availability::Running => None,
            };
            self.waiting.extend(claimed.is_none().then_some(subject));
            return Ok(claimed);
        }
        Ok(None)
    }
}
