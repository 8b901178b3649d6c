//! The demo's workers. They lease real tasks, and answer from the story in place of running anything.

use crashyard_shared::api::builds::StoredBuild;
use crashyard_shared::api::corpora::ListInputs;
use crashyard_shared::api::lifecycle::{CheckResult, FixCheck, VersionRange};
use crashyard_shared::api::repro::{CaseResult, ReproCase, ReproOutcome};
use crashyard_shared::api::submit::Rate;
use crashyard_shared::api::tasks::*;

use super::builds::{BROKEN_OUTPUT, BROKEN_TARGET};
use super::calendar::{DAYS, RELEASES};
use super::crashes::Crashes;
use super::repository::{NAME, Project};
use crate::clock::{DAY, HOUR};
use crate::error::Result;
use crate::ids::CrashId;
use crate::services::builds::corpora;
use crate::services::tasks::leases;
use crate::services::{App, Caller};

const MACHINES: [&str; 2] = ["work-01", "work-02"];
/// Not every day, so that the demo starts quickly.
const WORKING_DAYS: [i64; 5] = [7, 22, 28, 39, DAYS];
const RUNS: u32 = 10;

/// A text in a bug's log, and the commit that brought the bug.
const INTRODUCED: &[(&str, &str)] = &[
    ("FPE in", "Work out the aspect ratio"),
    ("use-after-free", "Cache the last row"),
    ("double-free", "Free the cached row on a reset"),
    ("stack-buffer-overflow", "Accept longer text chunks"),
];
const FIXED: &[(&str, &str)] = &[
    ("FPE in", "Refuse an image of zero height"),
    ("in expand_run", "Check a run's length against its row"),
];
/// The bug whose fix lets an input through.
const BYPASSED: &str = "in look_up";
/// The bug that no stored build has the sanitizer for.
const UNREPRODUCED: &str = "runtime error";

pub(super) struct Worker<'a> {
    pub app: &'a App,
    pub caller: &'a Caller,
    pub project: &'a Project,
    pub crashes: &'a mut Crashes,
}

impl Worker<'_> {
    pub fn work(&mut self, day: i64) -> Result {
        if !WORKING_DAYS.contains(&day) {
            return Ok(());
        }
        let (clock, today) = (&self.app.clock, (day - DAYS) * DAY);
        // The last day's work must not reach into the future.
        let (mut offset, mut turn) = (today.min(-HOUR / 2), 0);
        clock.set_offset(offset);
        while let Some(Lease { id, attempt, title, job }) = self.lease(MACHINES[turn % 2])? {
            let mut log = format!("{title}\n");
            let outcome = self.answer(job, &mut log)?;
            log += "The demo has made this up; nothing was run.\n";
            (offset, turn) = (offset + 20 + id.0 * 37 % 90, turn + 1);
            clock.set_offset(offset);
            leases::finish(self.app, self.caller, FinishTask { id, attempt, log, outcome })?;
        }
        clock.set_offset(today.max(offset));
        Ok(())
    }

    fn lease(&self, machine: &str) -> Result<Option<Lease>> {
        let [worker, machine, product] = [machine, machine, NAME].map(String::from);
        let request = LeaseTask { worker, machine, product, recipe: "make".into(), ..LeaseTask::default() };
        Ok(leases::lease(self.app, self.caller, request)?.task)
    }

    fn answer(&mut self, job: TaskJob, log: &mut String) -> Result<TaskOutcome> {
        Ok(match job {
            TaskJob::Reproduce { cases, builds, .. } => self.reproduce(&cases[0], &builds, log)?,
            TaskJob::Compare { .. } => TaskOutcome::Compared { symptoms: Vec::new() },
            TaskJob::Bisect { path, change } => TaskOutcome::Bisected(self.bisect(&path, change, log)),
            TaskJob::Check { paths, attacks, .. } => self.check(&paths, attacks, log)?,
            TaskJob::Prune { target, builds }
                if target == BROKEN_TARGET && builds[0].version == RELEASES[3].1 =>
            {
                *log += &format!("{BROKEN_OUTPUT}\n");
                TaskOutcome::Failed {
                    reason: format!("{target} exited with status 127 before it ran an input"),
                }
            }
            TaskJob::Prune { target, .. } => {
                let page = corpora::list(
                    self.app,
                    self.caller,
                    ListInputs { product: NAME.into(), target, after: None },
                )?;
                TaskOutcome::Pruned {
                    edition: page.corpus.edition,
                    dropped: page.hashes.into_iter().step_by(4).collect(),
                }
            }
            TaskJob::Measure { build, .. } => {
                TaskOutcome::Measured { summary: format!("Measured {}", build.targets.join(", ")) }
            }
        })
    }

    fn says(&self, crash: CrashId, text: &str) -> bool {
        self.crashes.get(crash).0.log.contains(text)
    }

    /// Its place in the history.
    fn commit(&self, crash: CrashId, among: &[(&str, &str)]) -> Option<usize> {
        let (_, summary) = among.iter().find(|it| self.says(crash, it.0))?;
        self.project.commits.iter().position(|commit| commit.summary == *summary)
    }

    fn crashes_on(&self, crash: CrashId, build: &StoredBuild, log: &mut String) -> bool {
        let bug = self.crashes.get(crash).0;
        let crashes = match build.version == self.project.commits[0].id {
            true => bug.is_in(RELEASES[0].1) && self.commit(crash, INTRODUCED).is_none(),
            false => bug.is_in(&build.version) && !self.says(crash, UNREPRODUCED),
        };
        *log += &format!("{}: crashed in {} of {RUNS} runs\n", build.name(), if crashes { RUNS } else { 0 });
        crashes
    }

    fn reproduce(
        &mut self,
        case: &ReproCase,
        builds: &[StoredBuild],
        log: &mut String,
    ) -> Result<TaskOutcome> {
        let Some(build) = builds.iter().find(|build| self.crashes_on(case.crash, build, log)) else {
            return Ok(TaskOutcome::NotReproduced);
        };
        let (bytes, shorter) = (self.crashes.get(case.crash).1, 9 + case.crash.0 as usize % 7);
        self.crashes.submit_like(self.app, self.caller, case.crash, &build.version, shorter)?;
        Ok(TaskOutcome::Reproduced(Reproduction {
            build: build.id,
            target: case.target.clone(),
            crash: case.crash,
            rate: Rate { runs: RUNS, hits: RUNS },
            bytes: bytes as u64,
            minimized_bytes: Some(shorter as u64),
            left_as_found: false,
        }))
    }

    fn bisect(&self, path: &PathJob, change: Change, log: &mut String) -> Bisection {
        let (crash, came) = (path.cases[0].crash, change != Change::Fixed);
        let first =
            path.builds.iter().position(|build| self.crashes_on(crash, build, log) == came).unwrap_or(0);
        let (lower, upper) = (path.builds[..first].last(), &path.builds[first]);
        let (all, found) = (
            &self.project.commits,
            self.commit(crash, if came { INTRODUCED } else { FIXED }).filter(|_| change != Change::Returned),
        );
        let range = VersionRange {
            after: found.map(|at| all[at - 1].id.clone()).or(lower.map(|build| build.version.clone())),
            until: found.map_or(&upper.version, |at| &all[at].id).clone(),
            commits: Vec::from_iter(found.map(|at| all[at].clone())),
            more: false,
            exact: found.is_some(),
        };
        Bisection { range, lower: lower.map(|build| build.id), upper: upper.id, distance: None }
    }

    fn check(&mut self, jobs: &[PathJob], attacks: bool, log: &mut String) -> Result<TaskOutcome> {
        let newest = |job: &PathJob| job.builds[job.builds.len() - 1].clone();
        let paths = Vec::from_iter(jobs.iter().map(|job| self.replay(job, &newest(job), log)));
        let (like, build, mut crash) = (jobs[0].cases[0].crash, newest(&jobs[0]), None);
        let (result, text) = if paths.iter().flat_map(|path| &path.replays).any(|it| it.hits > 0) {
            (CheckResult::Crashes, "Its stored testcases still show the bug.")
        } else if !attacks {
            (CheckResult::Clean, "Its testcases ran clean.")
        } else if self.says(like, BYPASSED) {
            crash = Some(self.crashes.submit_like(self.app, self.caller, like, &build.version, 41)?);
            (CheckResult::Bypassed, "Its testcases ran clean, but fuzzing from them found the bug again.")
        } else {
            (
                CheckResult::Proven,
                "Its testcases ran clean, fuzzing from them found nothing, and inputs still enter the faulting function.",
            )
        };
        *log += &format!("{text}\n");
        Ok(TaskOutcome::Checked {
            check: FixCheck { result, build: build.name(), text: text.into(), crash },
            paths,
        })
    }

    fn replay(&self, job: &PathJob, build: &StoredBuild, log: &mut String) -> PathResult {
        let like = job.cases[0].crash;
        let crashes = self.crashes_on(like, build, log);
        let (outcome, hits) =
            if crashes { (ReproOutcome::Reproduces, RUNS) } else { (ReproOutcome::Gone, 0) };
        let result =
            |case: &ReproCase| CaseResult { crash: case.crash, outcome, runs: RUNS, hits, other_crash: None };
        // One crash is answer enough.
        let replays = job.cases.iter().take(if crashes { 1 } else { usize::MAX }).map(result).collect();
        let is_new_fix = !crashes && !job.has_fixed_range && !self.says(like, BYPASSED);
        let fixed = is_new_fix.then(|| self.bisect(job, Change::Fixed, log));
        PathResult { path: job.path, target: job.target.clone(), build: build.id, replays, fixed }
    }
}
