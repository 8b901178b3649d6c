//! A bug's state, the evidence that its fix held, and a product's overview.

use super::bugs::BugState;
use super::builds::{short_version, version_in_words};
use super::submit::Rate;
use super::trackers::{Attempt, Ticket};
use super::{BugId, CollectionId, CrashId, EventId, Share, Timestamp};
use crate::report::Severity;
use crate::{endpoints, wire};

pub const MAX_BULK_BUGS: usize = 1000;
pub const MAX_COMMENT_BYTES: usize = 64 << 10;
pub const MAX_LABEL_CHARS: usize = 64;
pub const MAX_LABELS: usize = 32;

endpoints! {
    ChangeBugs: Post "/bugs/changes" Triage => Changed;
    AddComment: Post "/bugs/{id}/comments" Triage => Commented;
    GetLifecycle: Get "/bugs/{id}/lifecycle" View => Lifecycle;
    GetEvidence: Get "/bugs/{id}/evidence" View => Evidence;
    GetTriageChoices: Get "/triage-choices" View => TriageChoices;
    GetOverview: Get "/overview" View => Overview;
}

wire! {
    /// Sets the state, assignee or labels of up to 1000 bugs. What is left out stays as it is.
    #[derive(Default)]
    pub struct ChangeBugs {
        pub bugs: Vec<BugId>,
        pub state: Option<BugState>,
        /// With `fixed` or `verified`: the first version, tag or commit that has the fix. Without a state it
        /// sets `fixed`, unless that very fix is verified.
        pub fixed_in: Option<String>,
        /// For a bug of several products: the one that gets or loses its fix. Unless given, it is the one that
        /// `fixed_in` fits, and without a version all of them. Muting is always of the whole bug, and takes
        /// seeing all of its crashes, as does unmuting.
        pub product: Option<String>,
        /// Instead of `state`: gives a muted bug the state that it had, and a fixed one its last open state.
        #[serde(default)]
        pub reopen: bool,
        /// The name of a user who can see the bugs; empty takes the assignee off.
        pub assignee: Option<String>,
        #[serde(default)]
        pub add_labels: Vec<String>,
        #[serde(default)]
        pub remove_labels: Vec<String>,
        /// What the caller last saw of the bugs. If a state or an assignee that is to be set has changed
        /// since, nothing is set and the answer is 409.
        #[serde(default)]
        pub seen: Vec<SeenBug>,
    }

    pub struct SeenBug {
        pub id: BugId,
        pub state: BugState,
        pub assignee: Option<String>,
        /// The versions that its fixes named, if the caller has seen those.
        pub fixed_in: Option<Vec<String>>,
    }

    pub struct Changed {
        /// How many bugs were not already as asked.
        pub changed: i64,
        /// What to undo, in any order, to take it back: one event for several bugs, else one a field.
        pub events: Vec<EventId>,
    }

    /// Adds a comment to a bug's history, and makes the caller watch the bug. Its assignee and watchers are
    /// told, and whoever the text names as `@name`.
    pub struct AddComment {
        pub id: BugId,
        pub text: String,
    }

    pub struct Commented {
        /// The mentions that told nobody, since no user of that name can see the bug.
        pub unreached: Vec<String>,
    }

    /// Reads a bug's fix and its issue in a tracker.
    pub struct GetLifecycle {
        pub id: BugId,
    }

    pub struct Lifecycle {
        /// The first of `fixes`.
        pub fix: Option<Fix>,
        /// One a product, kept while the bug is fixed, verified or regressed.
        pub fixes: Vec<Fix>,
        /// If it has fixes: the products in which it crashes and has none. It is still open there.
        pub unfixed: Vec<String>,
        pub ticket: Option<Ticket>,
        /// A filing whose outcome is not known yet.
        pub attempt: Option<Attempt>,
        /// The caller watches this bug.
        pub watching: bool,
    }

    pub struct Fix {
        /// Empty if the bug had no crash when it was fixed.
        pub product: String,
        pub version: Option<String>,
        pub at: Timestamp,
        /// The version on which the bug came back, or `build` and the start of the binary's id.
        pub regressed_on: Option<String>,
    }

    /// Weighs whether a bug is really fixed.
    pub struct GetEvidence {
        pub id: BugId,
    }

    pub struct Evidence {
        /// For a bug of several products: the one that this is about, whose fix holds least.
        pub product: Option<String>,
        pub verdict: Verdict,
        /// The verdict in words.
        pub summary: String,
        /// Only their order of arrival says that the builds on which it has crashed again have the fix.
        #[serde(default)]
        pub order_is_assumed: bool,
        pub findings: Vec<Finding>,
        /// What replays have shown of each path, for each target that has taken it. Empty before the first replay.
        pub paths: Vec<PathEvidence>,
        /// Builds that did not count, or that were placed by anything but their version, and why.
        pub caveats: Vec<String>,
        /// The replays on each build, latest first.
        pub replays: Vec<Replay>,
        /// From the last version without the bug to the first with it.
        pub introduced: Option<VersionRange>,
        /// From the last version with the bug to the first without it.
        pub fixed: Option<VersionRange>,
        /// What workers have done with the bug. Null if none has.
        pub life: Option<Life>,
    }

    pub struct Life {
        /// How often its best reproduced testcase crashed. Null if no testcase did.
        pub rate: Option<Rate>,
        /// The smallest testcase, in bytes, before and after.
        pub minimized: Option<(u64, u64)>,
        /// Whether `introduced` is from bisection, and not from sightings.
        pub bisected: bool,
        /// While it is regressed: where bisection has shown it to come back.
        pub returned: Option<VersionRange>,
        /// The last, on the newest build.
        pub check: Option<FixCheck>,
    }

    pub struct FixCheck {
        pub result: CheckResult,
        /// The build's name.
        pub build: String,
        /// What was seen, in a sentence.
        pub text: String,
        /// The crash with the input that got through.
        pub crash: Option<CrashId>,
    }

    /// The worst comes first.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    pub enum CheckResult {
        /// A stored testcase still shows the bug.
        Crashes,
        /// None does, but fuzzing from them found an input that does.
        Bypassed,
        /// An input that showed the bug now ends in another crash, such as an abort.
        OtherCrash,
        /// No input enters the faulting function.
        Unreached,
        CannotTell,
        /// The testcases ran clean, and nothing more was tried.
        Clean,
        Proven,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Verdict {
        /// Nobody says that it is fixed.
        Open,
        NotFixed,
        /// The crash is gone, but so is the coverage of its line.
        Hidden,
        Unproven,
        Likely,
        Proven,
    }

    pub struct Finding {
        pub topic: Topic,
        pub weight: Weight,
        pub text: String,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Topic {
        Replay,
        Fuzzing,
        Coverage,
    }

    /// What a finding says about the fix.
    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Weight {
        For,
        Against,
        Neither,
    }

    pub struct PathEvidence {
        pub title: String,
        /// Innermost first.
        pub frames: Vec<String>,
        /// Of the first frame, in one of the builds: `parser.c:88`.
        pub position: Option<String>,
        pub target: String,
        pub state: PathState,
        /// The build on which it was replayed.
        pub build: Option<String>,
        pub testcases: i64,
        /// How many of them are in that state; for `untested`, how many ran clean.
        pub alike: i64,
        /// One that still crashes, else the best.
        pub crash: Option<CrashId>,
        /// One of its testcases is known to have crashed when it was replayed.
        pub reproducible: bool,
    }

    #[derive(Copy, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    pub enum PathState {
        Crashes,
        /// A testcase ends in another crash, which may hide this one.
        OtherCrash,
        /// Not every testcase has run, often enough, on a build that should have the fix.
        Untested,
        /// It has none, or none that has ever reproduced.
        NoTestcase,
        Fixed,
    }

    pub struct Replay {
        pub version: String,
        pub at: Timestamp,
        pub crashed: bool,
        /// The build should have the fix.
        pub has_fix: bool,
    }

    pub struct VersionRange {
        /// Not part of the range.
        pub after: Option<String>,
        pub until: String,
        /// Newest first. Empty unless the product's repository, or a worker's, knows both ends.
        pub commits: Vec<RangeCommit>,
        /// The range has more commits than are listed.
        pub more: bool,
        /// Bisection has narrowed it to `until` alone, the first of `commits`.
        #[serde(default)]
        pub exact: bool,
    }

    pub struct RangeCommit {
        pub id: String,
        pub summary: String,
        pub author: String,
        pub at: Timestamp,
    }

    /// Lists the users who can be assigned and the labels in use.
    #[derive(Default)]
    pub struct GetTriageChoices {
        /// Only the users who can see this bug.
        pub bug: Option<BugId>,
    }

    #[derive(Default)]
    pub struct TriageChoices {
        pub users: Vec<String>,
        pub labels: Vec<String>,
    }

    /// Sums up a product.
    pub struct GetOverview {
        pub product: String,
    }

    pub struct Overview {
        /// Every state, with its number of bugs.
        pub states: Vec<Share>,
        /// Most severe first.
        pub open: Vec<OpenBugs>,
        /// Twelve weeks, this one last.
        pub weeks: Vec<Week>,
        /// Crashes, most frequent first; at most ten, as are `versions`.
        pub tools: Vec<Share>,
        pub versions: Vec<Share>,
        /// The trend of the newest collection, oldest first.
        pub coverage: Vec<CoveragePoint>,
        /// That trend's target and tools; either may be empty.
        pub coverage_target: String,
        pub coverage_tools: Vec<String>,
    }

    /// Open bugs of one severity, by the time since they were first seen.
    pub struct OpenBugs {
        pub severity: Severity,
        pub under_a_week: i64,
        pub under_a_month: i64,
        pub under_a_quarter: i64,
        pub older: i64,
    }

    pub struct Week {
        /// Monday, 00:00 UTC.
        pub start: Timestamp,
        pub new: i64,
        pub fixed: i64,
    }

    pub struct CoveragePoint {
        pub collection: CollectionId,
        pub at: Timestamp,
        pub lines_covered: i64,
        pub lines_total: i64,
    }
}

impl VersionRange {
    pub fn commit(&self) -> Option<&RangeCommit> {
        self.commits.first().filter(|_| self.exact)
    }

    /// Reads on from "introduced" or "fixed".
    pub fn in_words(&self) -> String {
        let until = version_in_words(&self.until);
        match (self.commit(), &self.after) {
            (Some(commit), _) => format!("by {until} of {}: {}", commit.author, commit.summary),
            (None, Some(after)) => format!("after {}, in {until} at the latest", version_in_words(after)),
            (None, None) => format!("in {until} or earlier"),
        }
    }
}

impl PathEvidence {
    pub fn name(&self) -> String {
        let name = if self.frames.is_empty() { self.title.clone() } else { self.frames.join(" ← ") };
        let name = self.position.as_ref().map_or(name.clone(), |position| format!("{name} at {position}"));
        if self.target.is_empty() { name } else { format!("{name} ({})", self.target) }
    }

    /// Reads on from the path's name.
    pub fn in_words(&self) -> String {
        let on = self.build.as_ref().map(|build| format!(" on {}", short_version(build))).unwrap_or_default();
        let share = format!(
            "{} of {} testcase{}",
            self.alike,
            self.testcases,
            if self.testcases == 1 { "" } else { "s" }
        );
        match self.state {
            // A worker stops at the first that crashes.
            PathState::Crashes if self.alike < self.testcases => format!("at least {share} crashed{on}"),
            PathState::Crashes => format!("{share} crashed{on}"),
            PathState::OtherCrash => format!("{share} ended in another crash{on}"),
            PathState::Untested if self.build.is_none() => "not replayed on a build with the fix".into(),
            PathState::Untested | PathState::Fixed => format!("{share} ran clean{on}"),
            PathState::NoTestcase => "no testcase that reproduces it is stored".into(),
        }
    }
}
