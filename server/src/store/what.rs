//! What can happen. The names and the data are stored, and the names show in the API.

use serde::{Deserialize, Serialize};

use crate::ids::{BugId, CollectionId, CrashId, FuzzerId, UserId};

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", content = "data")]
pub enum What {
    #[serde(rename = "audit.address")]
    AddressLearned,
    #[serde(rename = "audit.build.deleted")]
    BuildDeleted,
    #[serde(rename = "audit.corpus.deleted")]
    CorpusDeleted,
    #[serde(rename = "audit.mail")]
    MailServerSet,
    #[serde(rename = "audit.password_changed")]
    PasswordChanged,
    #[serde(rename = "audit.pruned")]
    Pruned,
    #[serde(rename = "audit.repository.added")]
    RepositoryAdded,
    #[serde(rename = "audit.repository.edited")]
    RepositoryEdited,
    #[serde(rename = "audit.repository.removed")]
    RepositoryRemoved,
    #[serde(rename = "audit.retention")]
    RetentionSet,
    #[serde(rename = "audit.token_added")]
    TokenAdded,
    #[serde(rename = "audit.token_revoked")]
    TokenRevoked,
    #[serde(rename = "audit.tracker")]
    TrackerSet,
    #[serde(rename = "audit.user_added")]
    UserAdded,
    #[serde(rename = "audit.user_edited")]
    UserEdited,
    #[serde(rename = "audit.webhook")]
    WebhookSet,
    #[serde(rename = "bucket.created")]
    BucketCreated,
    #[serde(rename = "bucket.deleted")]
    BucketDeleted,
    #[serde(rename = "bucket.edited")]
    BucketEdited,
    /// With the crash that was its first.
    #[serde(rename = "bug.appeared")]
    Appeared(CrashId),
    /// The server itself has joined or parted bugs, or drawn the consequence of that.
    #[serde(rename = "bug.regrouped")]
    Regrouped,
    #[serde(rename = "bug.regressed")]
    Regressed(Regression),
    /// It crashed since its fix, on a build that cannot be placed.
    #[serde(rename = "bug.doubted")]
    Doubted(Regression),
    /// A worker has narrowed down where it came from.
    #[serde(rename = "bug.bisected")]
    Bisected,
    /// A worker has checked for a fix, and found something else than the last time.
    #[serde(rename = "bug.checked")]
    Checked,
    #[serde(rename = "bug.proven")]
    Proven,
    #[serde(rename = "bug.spiked")]
    Spiked,
    #[serde(rename = "coverage.configured")]
    CoverageConfigured,
    #[serde(rename = "coverage.deleted")]
    CoverageDeleted,
    #[serde(rename = "coverage.fell")]
    CoverageFell(Fall),
    #[serde(rename = "crash.deleted")]
    CrashDeleted,
    #[serde(rename = "fuzzer.silent")]
    FellSilent(Silence),
    #[serde(rename = "group.dismissed")]
    Dismissed,
    #[serde(rename = "group.ignored_frames")]
    FramesIgnored,
    #[serde(rename = "group.merged")]
    Merged,
    #[serde(rename = "group.split")]
    Split,
    #[serde(rename = "history.undone")]
    Undone,
    #[serde(rename = "repro.recorded")]
    Replayed,
    #[serde(rename = "ticket.commented")]
    TicketCommented,
    #[serde(rename = "ticket.filed")]
    TicketFiled,
    #[serde(rename = "ticket.held")]
    TicketHeld,
    #[serde(rename = "ticket.linked")]
    TicketLinked,
    #[serde(rename = "ticket.unlinked")]
    TicketUnlinked,
    #[serde(rename = "triage.assignee")]
    Assigned,
    /// One change of several bugs.
    #[serde(rename = "triage.bulk")]
    BulkChanged,
    #[serde(rename = "triage.comment")]
    Commented,
    #[serde(rename = "triage.labels")]
    Labelled,
    #[serde(rename = "triage.state")]
    StateSet,
}

impl What {
    /// Whether it makes its bugs ones that a person has touched.
    pub fn is_decision(&self) -> bool {
        use What::*;
        matches!(self, BucketCreated | BucketDeleted | BucketEdited | Dismissed | Merged | Split)
            || matches!(
                self,
                TicketFiled | TicketLinked | Assigned | BulkChanged | Commented | Labelled | StateSet
            )
    }

    /// What its words tell of, unless the event says more exactly. `None` stands for all of the bug's crashes.
    pub fn sources(&self) -> Option<Vec<Source>> {
        use What::*;
        match self {
            Regressed(crash) | Doubted(crash) => Some(vec![Source::of_tool(&crash.product, &crash.tool)]),
            Assigned | Labelled | Dismissed | Merged | Split => Some(Vec::new()),
            TicketFiled | TicketLinked | TicketUnlinked => Some(Vec::new()),
            _ => None,
        }
    }
}

/// A product that an event tells of. With a tool it tells of that tool's crashes, and without only of versions.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub product: String,
    pub tool: Option<String>,
}

impl Source {
    pub fn of_product(product: String) -> Self {
        Self { product, tool: None }
    }

    pub fn of_tool(product: &str, tool: &str) -> Self {
        Self { product: product.into(), tool: Some(tool.into()) }
    }
}

/// Who is to hear of an event about one bug, as things stood when it happened.
#[derive(Serialize, Deserialize)]
pub struct Audience {
    pub bug: BugId,
    pub assignee: Option<String>,
    /// Those whom a comment mentions, or who have lost the bug.
    pub named: Vec<String>,
    /// The named, the assignee and the watchers.
    pub readers: Vec<UserId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Regression {
    pub product: String,
    pub version: String,
    pub tool: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Silence {
    pub fuzzer: FuzzerId,
    pub product: String,
    pub tool: String,
    pub title: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Fall {
    pub repository: String,
    /// Those that are tied to the repository.
    pub products: Vec<String>,
    pub tools: Vec<String>,
    pub collection: CollectionId,
    pub previous: CollectionId,
}
