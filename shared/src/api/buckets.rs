//! Buckets: bugs that a person has confirmed, each defined by a signature.
//!
//! They are listed by [`super::bugs::ListBugs`], and their changes by [`super::history::ListEvents`].

use super::crashes::CrashRow;
use super::{Done, Timestamp};
use crate::{endpoints, wire};

endpoints! {
    GetBucket: Get "/buckets/{id}" View => Bucket;
    DraftBucket: Get "/crashes/{id}/bucket-draft" View => BucketDraft;
    PreviewBucket: Post "/bucket-previews" View => BucketPreview;
    CreateBucket: Post "/buckets" Triage => Bucket;
    EditBucket: Patch "/buckets/{id}" Triage => Bucket;
    DeleteBucket: Delete "/buckets/{id}" Triage => Done;
    ListNearMisses: Get "/crashes/{id}/near-misses" View => Vec<NearMiss>;
    OptimizeBucket: Get "/buckets/{id}/optimizations" View => Optimizations;
}

wire! {
    /// Reads one bucket.
    pub struct GetBucket {
        pub id: i64,
    }

    pub struct Bucket {
        pub id: i64,
        pub bug: i64,
        pub created: Timestamp,
        /// JSON text, as it was saved.
        pub signature: String,
        pub description: String,
        /// Asks harnesses to stop submitting crashes that match.
        pub frequent: bool,
        /// Stays in the signature archive when its bug is fixed.
        pub permanent: bool,
        pub do_not_reduce: bool,
        /// Includes crashes that were only counted or have been pruned.
        pub size: i64,
        /// Present while a background job is still moving crashes in or out.
        pub reassigning: Option<Reassignment>,
    }

    pub struct Reassignment {
        pub done: i64,
        /// 0 while unknown.
        pub total: i64,
    }

    /// Proposes a bucket for the crash `id`. Nothing is saved.
    #[derive(Default)]
    pub struct DraftBucket {
        pub id: i64,
        /// How many frames the signature names; 8 unless given.
        pub stack_frames: Option<u32>,
        /// Whether to add the class of the crash address even to a good stack; true unless given.
        pub force_crash_address: Option<bool>,
        pub force_crash_instruction: Option<bool>,
    }

    pub struct BucketDraft {
        pub signature: String,
        pub description: String,
        /// Why the signature needs a close look, such as that the crash has no stack.
        pub warning: Option<String>,
    }

    /// Shows what saving a signature would do. A bad signature is a 200 with `error`.
    pub struct PreviewBucket {
        /// The bucket being edited; absent for a new one.
        pub bucket: Option<i64>,
        pub signature: String,
    }

    #[derive(Default)]
    pub struct BucketPreview {
        /// If set, all else is empty.
        pub error: Option<SignatureProblem>,
        /// The bucket's size after saving.
        pub size: i64,
        pub entering: CrashSample,
        pub leaving: CrashSample,
        /// Other buckets with crashes that match too, largest first. Those crashes stay where they are.
        pub overlaps: Vec<Overlap>,
        /// False if there were too many logs or testcases to read at once. The counts are then
        /// lower bounds, and saving finishes the work in the background.
        pub complete: bool,
        /// Against the saved signature; empty for a new bucket.
        pub diff: Vec<DiffLine>,
    }

    pub struct SignatureProblem {
        pub message: String,
        /// From 1, as is `column`, which counts characters.
        pub line: u32,
        pub column: u32,
    }

    #[derive(Default)]
    pub struct CrashSample {
        pub count: i64,
        /// Some of them, as varied as possible, newest first.
        pub crashes: Vec<CrashRow>,
    }

    pub struct Overlap {
        pub bucket: i64,
        pub description: String,
        /// How many of its crashes match.
        pub count: i64,
    }

    pub struct DiffLine {
        pub change: DiffChange,
        pub text: String,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum DiffChange {
        Same,
        Added,
        Removed,
    }

    /// Saves a bucket and moves the matching crashes that are in no bucket into it.
    #[derive(Default)]
    pub struct CreateBucket {
        pub signature: String,
        /// If empty, the title of a crash that matches.
        #[serde(default)]
        pub description: String,
        #[serde(default)]
        pub frequent: bool,
        #[serde(default)]
        pub permanent: bool,
        #[serde(default)]
        pub do_not_reduce: bool,
        /// The crash it was drafted from. If the bucket takes that crash's whole group, it inherits
        /// the group's bug.
        pub crash: Option<i64>,
        /// Adds the bucket to this bug, which must be made of buckets.
        pub bug: Option<i64>,
    }

    /// Changes the fields that are given. A new signature moves crashes in and out.
    #[derive(Default)]
    pub struct EditBucket {
        pub id: i64,
        pub signature: Option<String>,
        pub description: Option<String>,
        pub frequent: Option<bool>,
        pub permanent: Option<bool>,
        pub do_not_reduce: Option<bool>,
    }

    /// Deletes a bucket. Its crashes are kept and triaged again.
    pub struct DeleteBucket {
        pub id: i64,
    }

    /// Lists the buckets whose signatures nearly match the crash `id`, nearest first.
    pub struct ListNearMisses {
        pub id: i64,
    }

    pub struct NearMiss {
        pub bucket: i64,
        pub description: String,
        pub size: i64,
        /// How many edits the signature needs.
        pub distance: u32,
        /// What does not match, in words.
        pub differences: Vec<String>,
        /// The bucket's signature, fitted to the crash.
        pub proposal: Proposal,
    }

    /// A broader signature. To take it, save it with [`EditBucket`].
    pub struct Proposal {
        pub signature: String,
        /// Against the saved signature.
        pub diff: Vec<DiffLine>,
        /// Crashes in no bucket that it takes in.
        pub gained: CrashSample,
        /// Other buckets with crashes that it newly matches. Always empty in [`Optimizations`].
        pub overlaps: Vec<Overlap>,
    }

    /// Proposes broader signatures that take in crashes of the same kind and touch no other bucket.
    pub struct OptimizeBucket {
        pub id: i64,
    }

    pub struct Optimizations {
        /// Single steps, best first. Empty if there is nothing to gain.
        pub steps: Vec<Proposal>,
        /// Where taking the best step again and again ends, if that is further than the first step.
        pub all_at_once: Option<Proposal>,
    }
}
