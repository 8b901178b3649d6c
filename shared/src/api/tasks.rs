//! Workers and their tasks. A task follows from the state of bugs, builds and corpora, and is leased.

use super::builds::StoredBuild;
use super::lifecycle::{FixCheck, VersionRange};
use super::repro::{CaseResult, ReproCase};
use super::submit::Rate;
use super::{BugId, CrashId, Done, StoredBuildId, TaskId, Timestamp};
use crate::{endpoints, wire};

/// A lease that is not renewed within this time is over.
pub const LEASE_SECONDS: i64 = 30;
/// After so many a task rests for a day.
pub const MAX_ATTEMPTS: i64 = 3;
pub const MAX_SUMMARY_CHARS: usize = 500;
pub const MAX_TASK_LOG_BYTES: usize = 64 << 10;

endpoints! {
    LeaseTask: Post "/tasks/leases" Triage => Leased;
    RenewLease: Post "/tasks/{id}/renewals" Triage => Done;
    FinishTask: Post "/tasks/{id}/result" Triage => Finished;
    ListTasks: Get "/tasks" View => TaskPage;
    GetTask: Get "/tasks/{id}" View => TaskDetail;
}

wire! {
    /// Gives a worker its next task, and ends any lease that it still holds.
    #[derive(Default)]
    pub struct LeaseTask {
        /// The same each time that it starts, and no other worker's.
        pub worker: String,
        pub machine: String,
        pub product: String,
        /// Stands for how it builds any commit, and is empty if it cannot. A search that named no commit is made again
        /// when this changes.
        #[serde(default)]
        pub recipe: String,
        /// Looks at everything anew, and not only at what has changed.
        pub thorough: bool,
    }

    pub struct Leased {
        pub task: Option<Lease>,
        /// More may follow from what other workers are doing.
        pub others_busy: bool,
    }

    pub struct Lease {
        pub id: TaskId,
        pub attempt: i64,
        pub title: String,
        pub job: TaskJob,
    }

    #[serde(rename_all = "snake_case")]
    pub enum TaskJob {
        /// Finds a build on which the path crashes, measures how often, and with `minimizes` shortens its testcase.
        Reproduce { cases: Vec<ReproCase>, builds: Vec<StoredBuild>, minimizes: bool },
        /// Runs the testcase on builds with other sanitizers.
        Compare { case: ReproCase, target: String, builds: Vec<StoredBuild> },
        Bisect { path: PathJob, change: Change },
        /// Replays every path on the newest build. With `attacks`, it goes on to prove a fix.
        /// People have told `other_bugs` apart from this one, so their crashes say nothing of its fix.
        Check { paths: Vec<PathJob>, attacks: bool, other_bugs: Vec<BugId> },
        /// Keeps the inputs that any of the builds needs.
        Prune { target: String, builds: Vec<StoredBuild> },
        Measure { build: StoredBuild, repository: String },
    }

    /// One path of a bug, as one target takes it.
    pub struct PathJob {
        pub path: i64,
        pub target: String,
        /// The best first.
        pub cases: Vec<ReproCase>,
        /// Of one sanitizer and engine, oldest first. The last is the one to test.
        pub builds: Vec<StoredBuild>,
        /// The last of them on which it has crashed.
        pub crashed_on: StoredBuildId,
        /// Where it went is known already.
        pub has_fixed_range: bool,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Change {
        Introduced,
        Fixed,
        /// It came back after a fix.
        Returned,
    }

    /// Answers 409 if the task has gone to another worker.
    pub struct RenewLease {
        pub id: TaskId,
        pub attempt: i64,
        pub log: String,
    }

    /// Answers 409 if the task has gone to another worker.
    pub struct FinishTask {
        pub id: TaskId,
        pub attempt: i64,
        pub log: String,
        pub outcome: TaskOutcome,
    }

    pub struct Finished {
        /// What the server has made of the outcome.
        pub summary: String,
    }

    #[serde(rename_all = "snake_case")]
    pub enum TaskOutcome {
        /// It is tried again.
        Failed { reason: String },
        /// The worker is stopping. The attempt does not count.
        Abandoned,
        NotReproduced,
        Reproduced(Reproduction),
        /// The crashes that the testcase gave on the other builds.
        Compared { symptoms: Vec<CrashId> },
        Bisected(Bisection),
        Checked { check: FixCheck, paths: Vec<PathResult> },
        /// Inputs by their hash.
        Pruned { edition: i64, dropped: Vec<String> },
        Measured { summary: String },
    }

    pub struct Reproduction {
        pub build: StoredBuildId,
        /// Its name in that build.
        pub target: String,
        pub crash: CrashId,
        pub rate: Rate,
        pub bytes: u64,
        /// The size of the shorter testcase that was submitted.
        pub minimized_bytes: Option<u64>,
        /// The task did not ask for a shorter one.
        #[serde(default)]
        pub left_as_found: bool,
    }

    pub struct Bisection {
        pub range: VersionRange,
        /// The last stored build that was shown to be before the change.
        pub lower: Option<StoredBuildId>,
        /// The first that was shown to be after it.
        pub upper: StoredBuildId,
        /// How many commits the range ends before that build, if the source was searched.
        pub distance: Option<u32>,
    }

    pub struct PathResult {
        pub path: i64,
        pub target: String,
        pub build: StoredBuildId,
        pub replays: Vec<CaseResult>,
        /// Where its testcases stopped crashing, if that was searched for.
        pub fixed: Option<Bisection>,
    }

    /// Lists the workers of the last day, and tasks: those that run, then the newest.
    #[derive(Default)]
    pub struct ListTasks {
        pub product: Option<String>,
        pub bug: Option<BugId>,
        /// 50 unless given, at most 500.
        pub limit: Option<u32>,
    }

    pub struct TaskPage {
        /// The 100 that were heard last.
        pub workers: Vec<Worker>,
        pub worker_count: i64,
        pub tasks: Vec<Task>,
    }

    pub struct Worker {
        pub machine: String,
        pub product: String,
        pub builds_source: bool,
        /// Exact to five minutes.
        pub last_seen: Timestamp,
        pub task: Option<TaskId>,
    }

    pub struct Task {
        pub id: TaskId,
        pub product: String,
        pub bug: Option<BugId>,
        pub title: String,
        pub state: TaskState,
        pub attempts: i64,
        pub machine: String,
        pub started: Timestamp,
        pub ended: Option<Timestamp>,
        /// What came of it.
        pub summary: String,
    }

    #[derive(Copy, Eq)]
    #[derive(strum::IntoStaticStr, strum::VariantArray)]
    #[strum(serialize_all = "snake_case")]
    #[serde(rename_all = "snake_case")]
    pub enum TaskState {
        Running,
        Done,
        Failed,
    }

    pub struct GetTask {
        pub id: TaskId,
    }

    pub struct TaskDetail {
        pub task: Task,
        pub log: String,
    }
}

impl Change {
    /// Reads on from "it was".
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Introduced => "introduced",
            Self::Fixed => "fixed",
            Self::Returned => "brought back",
        }
    }
}

crate::names::named!(TaskState);
