//! Listing and reading single crashes.

use super::export::list_with_export;
use super::submit::Binary;
use super::{BucketId, BugId, CrashId, Done, File, GroupId, Timestamp};
use crate::report::{Report, Severity};
use crate::{endpoints, wire};

endpoints! {
    ListCrashes: Get "/crashes" View => CrashPage;
    ExportCrashes: Get "/exports/crashes" View => File;
    GetCrash: Get "/crashes/{id}" View => CrashDetail;
    EditCrash: Patch "/crashes/{id}" Triage => Done;
    DeleteCrash: Delete "/crashes/{id}" Triage => Done;
    DownloadTestcase: Get "/crashes/{id}/testcase" View => File;
    DownloadLog: Get "/crashes/{id}/log" View => File;
    CountFindings: Get "/findings" View => FindingCounts;
    GetFilterValues: Get "/filter-values" View => FilterValues;
}

list_with_export! {
    /// Lists stored crashes.
    pub struct ListCrashes;
    /// Downloads the crashes that pass the filters of `GET /crashes`, at most 100,000.
    pub struct ExportCrashes;

    filters {
        pub product: Option<String>,
        pub version: Option<String>,
        pub tool: Option<String>,
        pub target: Option<String>,
        pub os: Option<String>,
        pub platform: Option<String>,
        pub since: Option<Timestamp>,
        pub until: Option<Timestamp>,
        pub placement: Option<Placement>,
        pub bug: Option<BugId>,
        pub bucket: Option<BucketId>,
        /// Words that must all be in the title or among the frames' functions and files.
        pub search: Option<String>,
        pub sort: Option<CrashSort>,
    }
}

wire! {
    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Placement {
        Bucketed,
        /// In no bucket: in a group, or unread.
        Unbucketed,
        /// In no bucket, and with neither frames nor a message to group by.
        Unread,
    }

    #[derive(Copy, Default, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum CrashSort {
        #[default]
        Newest,
        Oldest,
        /// By testcase size; leaves out crashes without a testcase.
        Smallest,
        Largest,
    }

    pub struct CrashPage {
        pub crashes: Vec<CrashRow>,
        /// How many crashes pass the filters.
        pub total: i64,
        /// Whether the server holds any crash, whatever the filters.
        pub any_stored: bool,
        pub next: Option<String>,
    }

    pub struct CrashRow {
        pub id: CrashId,
        pub created: Timestamp,
        pub title: String,
        pub severity: Severity,
        pub product: String,
        /// Empty when unknown, as is `target`.
        pub version: String,
        pub platform: String,
        pub os: String,
        pub tool: String,
        pub target: String,
        pub client: String,
        pub bug: Option<BugId>,
        pub bucket: Option<BucketId>,
        /// Set only for a crash in no bucket.
        pub group: Option<GroupId>,
        pub testcase: Option<TestcaseInfo>,
    }

    pub struct TestcaseInfo {
        pub size: i64,
        /// Lower is better.
        pub quality: i64,
        pub binary: bool,
        /// Without the dot; may be empty.
        pub extension: String,
    }

    /// Reads one crash with its report and the ends of its logs.
    pub struct GetCrash {
        pub id: CrashId,
    }

    pub struct CrashDetail {
        pub crash: CrashRow,
        /// The program that ran, if the client said.
        pub binary: Option<Binary>,
        pub report: Report,
        /// The frames that signatures are matched against.
        pub signature_frames: Vec<String>,
        /// Title of the bug that the crash belongs to.
        pub bug_title: Option<String>,
        /// Those that are not empty.
        pub logs: Vec<LogText>,
        /// The first bytes of the testcase.
        pub testcase_head: Option<Vec<u8>>,
        pub args: Vec<String>,
        pub env: Vec<(String, String)>,
        pub metadata: Vec<(String, String)>,
        /// For a failure that is no crash: what should have happened.
        pub expected: Option<String>,
        /// Whether the collector's replay crashed too, if it tried.
        pub reproduced: Option<bool>,
        /// The functions that ran, if the run's coverage was attached.
        pub functions_run: Vec<String>,
    }

    pub struct LogText {
        pub stream: Stream,
        /// Decoded lossily, without colour codes.
        pub text: String,
        /// Of the stored log, in bytes.
        pub size: i64,
        /// `text` leaves out the middle of the stored log; the download has all of it.
        pub abridged: bool,
        /// The log was over the limit, and only its head and tail were stored.
        pub truncated: bool,
    }

    #[derive(Copy, Eq, Hash)]
    #[derive(strum::IntoStaticStr, strum::VariantArray)]
    #[strum(serialize_all = "snake_case")]
    #[serde(rename_all = "snake_case")]
    pub enum Stream {
        Stdout,
        Stderr,
        Crashdata,
    }

    /// Sets the quality of a crash's testcase.
    pub struct EditCrash {
        pub id: CrashId,
        pub testcase_quality: i32,
    }

    /// Deletes a crash, and takes it out of every count.
    pub struct DeleteCrash {
        pub id: CrashId,
    }

    /// Downloads the testcase's exact bytes.
    pub struct DownloadTestcase {
        pub id: CrashId,
    }

    /// Downloads a log's exact bytes.
    pub struct DownloadLog {
        pub id: CrashId,
        pub stream: Stream,
    }

    /// Counts the findings that a list of bugs does not show. Answers 404 for a product, a target or a
    /// version of which the server has heard nothing.
    pub struct CountFindings {
        pub product: String,
        pub target: Option<String>,
        pub version: Option<String>,
    }

    pub struct FindingCounts {
        /// As it is stored, where the request has abbreviated a commit.
        pub version: Option<String>,
        /// Crashes that are in no bug, since nothing in them could be read.
        pub unread: i64,
        /// Crashes, unread or of open bugs, whose testcase has crashed in no replay.
        pub unreproduced: i64,
        /// A crash waits to be judged against a fix, so a state may be about to change.
        pub judging: bool,
    }

    /// Lists the values that the filters of crashes and bugs can take.
    #[derive(Default)]
    pub struct GetFilterValues {
        /// Narrows all lists but `products` to this product.
        pub product: Option<String>,
    }

    #[derive(Default)]
    pub struct FilterValues {
        pub products: Vec<String>,
        pub versions: Vec<String>,
        pub tools: Vec<String>,
        pub targets: Vec<String>,
        pub operating_systems: Vec<String>,
        pub platforms: Vec<String>,
    }
}

crate::names::named!(Stream);
