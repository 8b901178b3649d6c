//! Outside bug trackers, and the issues in them that bugs are tied to.

use std::collections::BTreeMap;

use super::{BugId, CrashId, Done, Timestamp, TrackerId};
use crate::report::Severity;
use crate::{endpoints, wire};

endpoints! {
    ListTrackers: Get "/trackers" View => Vec<Tracker>;
    AddTracker: Post "/trackers" Admin => Tracker;
    EditTracker: Patch "/trackers/{id}" Admin => Tracker;
    RemoveTracker: Delete "/trackers/{id}" Admin => Done;
    SyncTracker: Post "/trackers/{id}/sync" Triage => Synced;
    ListTrackerOptions: Get "/tracker-options" View => Vec<TrackerOption>;
    PreviewTicket: Get "/bugs/{id}/ticket/preview" Triage => Preview;
    FileTicket: Post "/bugs/{id}/ticket" Triage => Filed;
    LinkTicket: Put "/bugs/{id}/ticket" Triage => Ticket;
    UnlinkTicket: Delete "/bugs/{id}/ticket" Triage => Done;
    SendTestcase: Post "/bugs/{id}/ticket/testcase" Triage => Filed;
}

wire! {
    #[derive(Copy, Eq)]
    #[derive(strum::IntoStaticStr, strum::VariantArray)]
    #[strum(serialize_all = "snake_case")]
    #[serde(rename_all = "snake_case")]
    pub enum TrackerKind {
        Bugzilla,
        Github,
        Gitlab,
        Jira,
    }

    /// Lists the trackers. No route returns a tracker's token. A restricted user gets only names and kinds.
    pub struct ListTrackers {}

    pub struct Tracker {
        pub id: TrackerId,
        pub name: String,
        pub kind: TrackerKind,
        pub url: String,
        pub project: String,
        pub options: BTreeMap<String, String>,
        pub templates: Templates,
        pub auto_file: AutoFile,
        /// How many bugs have their issue in it.
        pub links: i64,
        pub synced: Option<Timestamp>,
        /// Why a call has failed since it last worked.
        pub error: Option<String>,
    }

    /// In Jinja's syntax. An empty one stands for the built-in template.
    #[derive(Default)]
    #[serde(default)]
    pub struct Templates {
        pub title: String,
        pub body: String,
        /// The comment that brings a better testcase.
        pub testcase: String,
    }

    /// The rule that files new reproducible bugs by itself.
    #[derive(Default)]
    #[serde(default)]
    pub struct AutoFile {
        /// The most bugs to file in 24 hours; 0 turns the rule off.
        pub daily_cap: u32,
        /// Empty for every product.
        pub product: String,
        /// The least severity.
        pub severity: Severity,
    }

    /// Adds a tracker.
    pub struct AddTracker {
        pub name: String,
        pub kind: TrackerKind,
        /// The base of its API.
        pub url: String,
        pub project: String,
        pub token: String,
        #[serde(default)]
        pub options: BTreeMap<String, String>,
    }

    /// Changes a tracker. What is left out stays as it is. A new `url` needs the `token` again.
    /// Links keep their project. The reply has the error if the changed tracker does not work.
    #[derive(Default)]
    pub struct EditTracker {
        pub id: TrackerId,
        pub url: Option<String>,
        pub project: Option<String>,
        pub token: Option<String>,
        pub options: Option<BTreeMap<String, String>>,
        pub templates: Option<Templates>,
        pub auto_file: Option<AutoFile>,
    }

    /// Removes a tracker and unlinks its issues.
    pub struct RemoveTracker {
        pub id: TrackerId,
    }

    /// Reads the status of every linked issue now.
    pub struct SyncTracker {
        pub id: TrackerId,
    }

    #[derive(Default)]
    pub struct Synced {
        pub issues: i64,
        pub changed: i64,
    }

    /// Lists the options that each kind of tracker takes.
    pub struct ListTrackerOptions {}

    pub struct TrackerOption {
        pub kind: TrackerKind,
        pub name: String,
        pub default: String,
        /// Empty when any text will do.
        pub choices: Vec<String>,
        pub help: String,
    }

    /// A bug's issue in a tracker, as of the last sync.
    pub struct Ticket {
        pub tracker: String,
        pub key: String,
        /// The issue's project, if that is not the tracker's and the key does not name it.
        pub project: Option<String>,
        pub url: String,
        /// The tracker's own words, as is `resolution`.
        pub status: String,
        pub resolution: Option<String>,
        pub closed: bool,
        pub assignee: Option<String>,
        /// The issue that was linked before it was closed as a duplicate of this one.
        pub replaces: Option<String>,
        /// The address of the original, if this is a duplicate of an issue that cannot be followed.
        pub duplicate_of: Option<String>,
        pub synced: Option<Timestamp>,
        pub error: Option<String>,
        /// A crash whose testcase is better than any that the issue was sent.
        pub better_testcase: Option<CrashId>,
    }

    pub struct Attempt {
        pub tracker: String,
        pub at: Timestamp,
        pub error: Option<String>,
    }

    /// Shows what filing a bug would send.
    pub struct PreviewTicket {
        pub id: BugId,
        /// The tracker's name.
        pub tracker: String,
    }

    pub struct Preview {
        pub title: String,
        pub body: String,
        /// Why the bug looks security-relevant, if it does.
        pub sensitive: Option<String>,
        /// Why the tracker cannot keep an issue private, if it cannot.
        pub public_because: Option<String>,
        /// What will happen to the testcase.
        pub testcase: String,
    }

    /// Files a bug and links it. Answers 409 if it has an issue, or if an earlier try may have made one.
    #[derive(Default)]
    pub struct FileTicket {
        pub id: BugId,
        pub tracker: String,
        /// From the template unless given, as is `body`.
        pub title: Option<String>,
        pub body: Option<String>,
        /// File it as private even if it does not look security-relevant.
        #[serde(default)]
        pub private: bool,
        /// File a security-relevant bug where the tracker cannot keep it private.
        #[serde(default)]
        pub allow_public: bool,
    }

    pub struct Filed {
        pub ticket: Ticket,
        /// What did not go as planned, such as an attachment that was refused.
        pub warnings: Vec<String>,
    }

    /// Links a bug to an existing issue.
    pub struct LinkTicket {
        pub id: BugId,
        pub tracker: String,
        /// The issue's number, key or address.
        pub key: String,
    }

    /// Unlinks a bug's issue, or gives up on a filing whose outcome is not known.
    pub struct UnlinkTicket {
        pub id: BugId,
    }

    /// Comments on a bug's issue with a testcase.
    pub struct SendTestcase {
        pub id: BugId,
        /// The bug's best unless given.
        pub crash: Option<CrashId>,
        /// Send a security-relevant bug's testcase to a public issue.
        #[serde(default)]
        pub allow_public: bool,
    }
}

crate::names::named!(TrackerKind);
