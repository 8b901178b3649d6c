//! Replaying stored testcases on a build. The collector runs them; the server keeps the outcomes.

use super::submit::Binary;
use super::{BucketId, BugId, CrashId, Done, Timestamp};
use crate::{endpoints, wire};

/// Of one path and target, the newest so many are replayed.
pub const MAX_PATH_TESTCASES: usize = 200;
pub const MAX_RUNS: u32 = 10_000;
pub const MAX_RECORDED_REPLAYS: usize = 50_000;

endpoints! {
    ListReproCases: Get "/repro/cases" View => ReproCases;
    RecordRepro: Post "/crashes/{id}/repro" Triage => Done;
    RecordReplays: Post "/repro/results" Triage => Done;
    GetBugRepro: Get "/bugs/{id}/repro" View => BugRepro;
}

wire! {
    /// Chooses the testcases to replay: that of `crash`, those of `bucket` or of `bug`, or else those of each
    /// open bug of `product` and `target`. That answers 404 if the server has heard of no such product or target.
    #[derive(Default)]
    pub struct ListReproCases {
        pub crash: Option<CrashId>,
        pub bucket: Option<BucketId>,
        pub bug: Option<BugId>,
        /// With a bucket or a bug that has crashes in this product: only those.
        pub product: Option<String>,
        pub target: Option<String>,
        /// The id of the binary that is to run them. The targets as which it has crashed count as `target`.
        pub binary: Option<String>,
        /// Takes fixed and verified bugs too.
        pub all: Option<bool>,
    }

    pub struct ReproCases {
        /// By bug, then by path. The best testcase of each comes first.
        pub cases: Vec<ReproCase>,
        /// The products that the build is known to be of: `product` if it exists, else those that have run `binary`.
        pub products: Vec<String>,
        /// Those of the suite's bugs that are open.
        pub open: Vec<BugId>,
        /// Bugs of the product and the target that have no testcase.
        pub without_testcase: Vec<BugId>,
        /// Bugs of the product that only other targets have hit.
        pub of_other_targets: Vec<BugId>,
        /// To be sent back with the results.
        pub last_crash: CrashId,
    }

    pub struct ReproCase {
        /// The crash that has the testcase.
        pub crash: CrashId,
        pub bug: Option<BugId>,
        /// Those of the bug's buckets. A crash that matches one is the same bug.
        pub signatures: Vec<String>,
        pub product: String,
        pub target: String,
        /// The same for the cases of one path.
        pub path: i64,
        /// How many clean runs it takes to call the testcase gone. More than 1 if it is flaky.
        pub runs_needed: u32,
        /// It has been replayed, and has never crashed.
        pub unreproduced: bool,
    }

    /// Records what several testcases did on one build, and judges the fixes of their bugs.
    pub struct RecordReplays {
        /// Empty when unknown.
        pub version: String,
        pub binary: Option<Binary>,
        pub machine: String,
        /// From the list of cases. A testcase that came later does not hold up the verdict, unless its path is new.
        pub last_crash: Option<CrashId>,
        pub results: Vec<CaseResult>,
    }

    pub struct CaseResult {
        pub crash: CrashId,
        pub outcome: ReproOutcome,
        pub runs: u32,
        /// How many of the runs showed the bug.
        pub hits: u32,
        /// The title of another crash that a run showed.
        pub other_crash: Option<String>,
    }

    /// Records what a crash's testcase did on a build.
    pub struct RecordRepro {
        pub id: CrashId,
        /// Of the build; empty when unknown.
        pub version: String,
        pub binary: Option<Binary>,
        pub machine: String,
        pub outcome: ReproOutcome,
        pub runs: u32,
        /// How many of the runs showed this bug.
        pub hits: u32,
        /// The title of another crash that a run showed.
        pub other_crash: Option<String>,
    }

    /// The worst comes first.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    #[derive(strum::IntoStaticStr, strum::VariantArray)]
    #[strum(serialize_all = "snake_case")]
    #[serde(rename_all = "snake_case")]
    pub enum ReproOutcome {
        /// Every run showed the bug.
        Reproduces,
        /// Some did.
        Flaky,
        /// None did, but one crashed in another way.
        #[strum(serialize = "different crash")]
        DifferentCrash,
        /// None crashed.
        Gone,
    }

    /// Reads how to replay a bug, and what came of it so far.
    pub struct GetBugRepro {
        pub id: BugId,
    }

    pub struct BugRepro {
        /// For a POSIX shell. Null if the bug has no testcase.
        pub command: Option<String>,
        /// One for each build, newest first: the worst of its testcases' last results.
        pub results: Vec<ReproResult>,
    }

    pub struct ReproResult {
        pub crash: CrashId,
        pub created: Timestamp,
        pub version: String,
        /// The version, else the start of the binary's id.
        pub build: String,
        pub machine: String,
        pub outcome: ReproOutcome,
        pub runs: i64,
        pub hits: i64,
        pub other_crash: Option<String>,
        /// How many were replayed on the build.
        pub testcases: i64,
        /// How many of them had this outcome.
        pub alike: i64,
    }
}

crate::names::named!(ReproOutcome);
