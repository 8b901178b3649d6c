//! Bugs: what lasts. A bug owns variants and buckets, and carries all that people decide.

use super::export::list_with_export;
use super::{BucketId, BugId, CrashId, Done, File, GroupId, Share, Timestamp};
use crate::report::Severity;
use crate::{endpoints, wire};

endpoints! {
    ListBugs: Get "/bugs" View => BugPage;
    ExportBugs: Get "/exports/bugs" View => File;
    GetBug: Get "/bugs/{id}" View => BugDetail;
    MarkSeen: Post "/account/seen" View => Done;
}

list_with_export! {
    /// Lists bugs. Those with no crash, bucket or issue are left out.
    pub struct ListBugs;
    /// Downloads the bugs that pass the filters of `GET /bugs`, at most 100,000.
    pub struct ExportBugs;

    filters {
        pub product: Option<String>,
        pub version: Option<String>,
        pub tool: Option<String>,
        pub target: Option<String>,
        pub kind: Option<BugKind>,
        /// States with commas between them, `open` (the default) or `all`.
        pub state: Option<String>,
        /// The least severity.
        pub severity: Option<Severity>,
        pub assignee: Option<String>,
        pub label: Option<String>,
        /// Only bugs that appeared since the caller last looked.
        pub unseen: Option<bool>,
        /// Words that must all be in the title or among the frames' functions and files.
        pub search: Option<String>,
        pub sort: Option<BugSort>,
    }
}

wire! {
    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum BugKind {
        Bucket,
        Group,
    }

    #[derive(Copy, Eq)]
    #[derive(strum::IntoStaticStr, strum::VariantArray)]
    #[strum(serialize_all = "snake_case")]
    #[serde(rename_all = "snake_case")]
    pub enum BugState {
        New,
        Confirmed,
        Fixed,
        Verified,
        Regressed,
        /// What muting sets.
        Ignored,
    }

    /// Every order is descending.
    #[derive(Copy, Default, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum BugSort {
        /// By severity, then by count.
        #[default]
        Rank,
        Count,
        FirstSeen,
        LastSeen,
    }

    pub struct BugPage {
        pub bugs: Vec<BugRow>,
        /// How many bugs pass the filters.
        pub total: i64,
        /// How many of them appeared since the caller last looked.
        pub unseen: i64,
        /// Crashes that are in no bug, since nothing in them could be read.
        pub unread_crashes: i64,
        /// Whether the server holds any crash, whatever the filters.
        pub any_stored: bool,
        pub next: Option<String>,
    }

    pub struct BugRow {
        pub id: BugId,
        pub title: String,
        pub severity: Severity,
        /// In a list of one product, a bug that was fixed only in other products is `confirmed`, and one
        /// that regressed only in others is `fixed`.
        pub state: BugState,
        /// It is fixed, but not in each of its products. The list of open bugs has it too.
        #[serde(default)]
        pub partly_fixed: bool,
        /// Ids, ascending.
        pub buckets: Vec<BucketId>,
        /// Absent if it has buckets, and they hold all its crashes.
        pub group: Option<GroupId>,
        /// Includes crashes that were only counted or have been pruned.
        pub count: i64,
        pub first_seen: Option<Timestamp>,
        pub last_seen: Option<Timestamp>,
        /// Crashes a day for 14 days, today last.
        pub trend: Vec<i64>,
        /// Most frequent first, as are `versions` and `tools`; at most five of each.
        pub products: Vec<String>,
        pub versions: Vec<String>,
        pub tools: Vec<String>,
        /// How many there are in all, as are the next two.
        pub product_count: i64,
        pub version_count: i64,
        pub tool_count: i64,
        /// Lowest quality number, then smallest, then newest.
        pub best_testcase: Option<BestTestcase>,
        pub unseen: bool,
        /// The caller sees all of its crashes, which it takes to mute, merge, split or file it, or to give it a bucket.
        pub whole: bool,
        pub assignee: Option<String>,
        pub labels: Vec<String>,
        pub ticket: Option<TicketSummary>,
    }

    pub struct BugName {
        pub id: BugId,
        pub title: String,
    }

    pub struct BestTestcase {
        pub crash: CrashId,
        pub size: i64,
        pub quality: i64,
    }

    /// A bug's issue in an outside tracker.
    pub struct TicketSummary {
        pub tracker: String,
        /// As the tracker spells it: `1234`, `PROJ-7`.
        pub key: String,
        /// The project, if that is not the tracker's and the key does not name it.
        pub project: Option<String>,
        pub url: String,
        /// The tracker's own words; empty until the first sync.
        pub status: String,
        pub closed: bool,
        pub resolution: Option<String>,
        /// In the tracker.
        pub assignee: Option<String>,
        /// The address of the original, if this is a duplicate of an issue that cannot be followed.
        pub duplicate_of: Option<String>,
        /// The issue that was linked before it was closed as a duplicate of this one.
        pub replaces: Option<String>,
    }

    /// Reads one bug. A bug that was merged answers as the one it went into.
    pub struct GetBug {
        pub id: BugId,
    }

    pub struct BugDetail {
        pub bug: BugRow,
        /// The crash to show: that of the best testcase, else the newest.
        pub sample_crash: Option<CrashId>,
        /// Crashes an hour for 48 hours, this hour last.
        pub hourly: Vec<i64>,
        pub products: Vec<Share>,
        pub versions: Vec<Share>,
        pub tools: Vec<Share>,
        pub targets: Vec<Share>,
        pub platforms: Vec<Share>,
    }

    /// Records that the caller has looked at every bug there is now.
    pub struct MarkSeen {}
}

crate::names::named!(BugState);

impl BugState {
    pub const OPEN: [Self; 3] = [Self::New, Self::Confirmed, Self::Regressed];

    /// Every further crash of such a bug is evidence, so none may be dropped.
    pub fn has_had_fix(self) -> bool {
        matches!(self, Self::Fixed | Self::Verified | Self::Regressed)
    }
}

impl BugId {
    /// The address of the bug's page in the web app.
    pub fn page(self) -> String {
        format!("/bugs/{self}")
    }
}
