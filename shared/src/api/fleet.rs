//! The fuzzers at work, and what their finds say about when to stop.

use super::submit::Binary;
use super::{Done, FuzzerId, Timestamp};
use crate::{endpoints, wire};

/// A fuzzer that has not been heard of for this long, and never said that it ended, is silent.
pub const SILENT_AFTER_SECONDS: i64 = 10 * 60;
/// A fuzzer that runs but has found no new coverage for this long is stalled.
pub const STALLED_AFTER_SECONDS: i64 = 6 * 3600;
/// A fuzzer leaves the list when it has not been heard of for this long.
pub const LISTED_SECONDS: i64 = 7 * 24 * 3600;
pub const MAX_REPORTED_FUZZERS: usize = 1000;

endpoints! {
    ReportFuzzers: Post "/fuzzers" Submit => Done;
    ListFuzzers: Get "/fuzzers" View => Fleet;
    GetFuzzer: Get "/fuzzers/{id}" View => FuzzerDetail;
    ForgetFuzzer: Delete "/fuzzers/{id}" Triage => Done;
    ListCampaigns: Get "/campaigns" View => Campaigns;
}

wire! {
    /// Records the statistics of running fuzzers.
    pub struct ReportFuzzers {
        pub fuzzers: Vec<FuzzerReport>,
    }

    /// Times are ages, so that the machine's clock need not agree with the server's.
    #[derive(Default)]
    #[serde(default)]
    pub struct FuzzerReport {
        pub machine: String,
        /// Tells the fuzzer from others on the machine with the same product, tool and target.
        pub name: String,
        pub product: String,
        pub version: String,
        pub tool: String,
        pub target: String,
        pub binary: Option<Binary>,
        /// Changes when the fuzzer starts counting anew, and is empty while unknown. A count that falls says so too.
        pub run: String,
        pub statistics: Statistics,
        pub seconds_running: Option<i64>,
        /// Since it last found new coverage.
        pub seconds_since_find: Option<i64>,
        /// Since it last showed that it is alive.
        pub seconds_since_update: i64,
        /// No more reports are to be expected.
        pub ended: bool,
    }

    /// What a fuzzer does not tell is null.
    #[derive(Copy, Default)]
    pub struct Statistics {
        /// In this run.
        pub executions: Option<i64>,
        pub executions_per_second: Option<i64>,
        /// Since it last found new coverage.
        pub executions_since_find: Option<i64>,
        /// In inputs.
        pub corpus_size: Option<i64>,
        pub edges: Option<i64>,
    }

    /// Lists fuzzers by machine, a page at a time, with the course of their sum.
    #[derive(Default)]
    pub struct ListFuzzers {
        pub product: Option<String>,
        pub tool: Option<String>,
        /// How far back the samples go: 24 unless given, at most 2160.
        pub hours: Option<u32>,
        /// Narrows only `fuzzers` and `total`.
        pub state: Option<FuzzerState>,
        /// The `next` of the page before.
        pub after: Option<String>,
        /// At most 500, which is the default.
        pub limit: Option<u32>,
    }

    /// How many fuzzers are in each state, on all pages.
    #[derive(Copy, Default)]
    pub struct FleetTotals {
        pub running: i64,
        pub stalled: i64,
        pub silent: i64,
        pub ended: i64,
        /// Of those that are running or stalled.
        pub executions_per_second: i64,
    }

    pub struct Fleet {
        pub fuzzers: Vec<Fuzzer>,
        /// On all pages.
        pub total: i64,
        /// Null on the last page.
        pub next: Option<String>,
        pub totals: FleetTotals,
        /// Speeds of fuzzers that ran at the same time are summed; corpus sizes and edges are the sums of each target's largest.
        pub samples: Samples,
        /// Of all fuzzers, whatever the filters; as is `tools`.
        pub products: Vec<String>,
        pub tools: Vec<String>,
    }

    pub struct Fuzzer {
        pub id: FuzzerId,
        pub machine: String,
        pub name: String,
        pub product: String,
        pub version: String,
        pub tool: String,
        pub target: String,
        pub state: FuzzerState,
        pub statistics: Statistics,
        /// Over all its runs.
        pub total_executions: i64,
        pub first_seen: Timestamp,
        pub last_seen: Timestamp,
        pub last_find: Option<Timestamp>,
        /// With 95% confidence, at most one execution in this many finds new coverage.
        pub new_coverage_one_in: Option<i64>,
    }

    #[derive(Copy, Eq)]
    #[derive(strum::IntoStaticStr, strum::VariantArray)]
    #[strum(serialize_all = "snake_case")]
    #[serde(rename_all = "snake_case")]
    pub enum FuzzerState {
        Running,
        Stalled,
        Silent,
        Ended,
    }

    /// Series of one length, oldest first. A step without a report is null.
    #[derive(Default)]
    pub struct Samples {
        pub start: Timestamp,
        pub step_seconds: i64,
        pub executions_per_second: Vec<Option<i64>>,
        pub corpus_size: Vec<Option<i64>>,
        pub edges: Vec<Option<i64>>,
    }

    /// Reads one fuzzer with its course.
    pub struct GetFuzzer {
        pub id: FuzzerId,
        /// How far back the samples go: 24 unless given, at most 2160.
        pub hours: Option<u32>,
    }

    pub struct FuzzerDetail {
        pub fuzzer: Fuzzer,
        pub samples: Samples,
    }

    /// Takes a fuzzer off the list until it reports again. Its executions still count.
    pub struct ForgetFuzzer {
        pub id: FuzzerId,
    }

    /// Estimates, for each product and tool, what more fuzzing would find.
    #[derive(Default)]
    pub struct ListCampaigns {
        pub product: Option<String>,
        pub tool: Option<String>,
    }

    pub struct Campaigns {
        /// By product, then by tool.
        pub campaigns: Vec<Campaign>,
    }

    /// All that one tool has found in one product.
    pub struct Campaign {
        pub product: String,
        pub tool: String,
        /// Those that are in a bug, also if they were only counted.
        pub crashes: i64,
        pub bugs: i64,
        /// Bugs with exactly one crash.
        pub singletons: i64,
        /// Bugs with exactly two.
        pub doubletons: i64,
        pub last_new_bug: Option<Timestamp>,
        pub curve: BugCurve,
        /// There are too few crashes for the estimates from them to mean much.
        pub thin: bool,
        /// Good-Turing: of a million further crashes, how many would be a bug not seen yet.
        pub new_bugs_per_million_crashes: Option<i64>,
        /// The same, at most, with 95% confidence.
        pub new_bugs_per_million_crashes_bound: Option<i64>,
        /// Chao1, which estimates a lower bound.
        pub unseen_bugs: Option<Interval>,
        /// As reported by `watch` and `run`.
        pub executions: Option<i64>,
        /// With 95% confidence, at most one execution in this many shows a new bug. Absent if there are
        /// crashes, but `thin` ones.
        pub new_bug_one_in: Option<i64>,
        /// The same for new coverage, by the fuzzer for which it is likeliest.
        pub new_coverage_one_in: Option<i64>,
    }

    /// How many distinct bugs were known at the end of each step.
    #[derive(Default)]
    pub struct BugCurve {
        pub start: Timestamp,
        pub step_seconds: i64,
        pub bugs: Vec<i64>,
    }

    /// An estimate with its 95% confidence interval, in whole numbers.
    #[derive(Copy)]
    pub struct Interval {
        pub estimate: i64,
        pub low: i64,
        pub high: i64,
    }
}

crate::names::named!(FuzzerState);

impl FuzzerState {
    pub fn is_at_work(self) -> bool {
        matches!(self, Self::Running | Self::Stalled)
    }
}
