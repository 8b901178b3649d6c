//! The fuzz targets of stored builds, and how they are doing.

use super::corpora::Corpus;
use super::lifecycle::CoveragePoint;
use super::{Done, StoredBuildId};
use crate::{endpoints, wire};

endpoints! {
    ListFuzzTargets: Get "/targets" View => FuzzTargets;
    ReportHealth: Post "/targets/health" Submit => Done;
}

wire! {
    /// Lists the targets of the newest builds, and those that only have a corpus.
    #[derive(Default)]
    pub struct ListFuzzTargets {
        pub product: Option<String>,
    }

    pub struct FuzzTargets {
        /// By product, then by name.
        pub targets: Vec<FuzzTarget>,
        /// Those with a coverage build that is not measured, since they have no repository.
        pub without_repository: Vec<String>,
        /// The caller may push builds, and so delete a corpus that is in none.
        pub may_push: bool,
    }

    pub struct FuzzTarget {
        pub product: String,
        pub name: String,
        /// Of the newest builds that have it. Empty if it only has a corpus.
        pub sanitizers: Vec<String>,
        pub corpus: Option<Corpus>,
        /// How many are running.
        pub fuzzers: i64,
        pub executions_per_second: i64,
        /// Of its newest collection.
        pub coverage: Option<CoveragePoint>,
        pub health: Health,
        /// What it printed when it failed.
        pub detail: String,
    }

    /// The worst comes first.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    #[derive(strum::IntoStaticStr, strum::VariantArray)]
    #[strum(serialize_all = "snake_case")]
    #[serde(rename_all = "snake_case")]
    pub enum Health {
        /// It does not start fuzzing.
        Broken,
        /// It crashes before it has run an input, or on the empty one.
        #[strum(serialize = "crashing at start")]
        CrashingAtStart,
        /// It has found no new coverage for six hours.
        Stalled,
        /// Nothing fuzzes it.
        Idle,
        Healthy,
    }

    /// Records whether a build's target could be fuzzed.
    pub struct ReportHealth {
        pub build: StoredBuildId,
        pub target: String,
        pub health: Health,
        pub detail: String,
    }
}

crate::names::named!(Health);
