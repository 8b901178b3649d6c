//! Sending crashes.

use std::collections::BTreeMap;

use super::source::{Source, with_source};
use super::{BucketId, BugId, CrashId, GroupId};
use crate::{endpoints, wire};

/// Of a request's body, after decompression.
pub const MAX_BODY_BYTES: usize = 100 << 20;
/// Of each log. A longer one is kept as its head and tail.
pub const MAX_LOG_BYTES: usize = 2 << 20;
pub const MAX_TESTCASE_BYTES: usize = 32 << 20;
/// Of the arguments, the environment, the metadata and the functions that ran, each.
pub const MAX_ANNEX_BYTES: usize = 1 << 20;
pub const MAX_BATCH_CRASHES: usize = 500;

endpoints! {
    SubmitCrashes: Post "/crashes" Submit => Receipts;
    OfferCrashes: Post "/crashes/offers" Submit => OfferReplies;
}

wire! {
    /// Stores a batch of crashes, and answers once they are on disk. The body may be gzipped.
    /// If one crash is malformed, none is stored.
    pub struct SubmitCrashes {
        pub crashes: Vec<NewCrash>,
    }

    /// The program that ran. It tells builds apart that have one version, or none.
    #[derive(Default, Eq, Hash)]
    #[serde(default)]
    pub struct Binary {
        /// Its build id, or a hash of it and of the libraries or the source that it runs.
        pub id: String,
        /// As `-fsanitize` spells them.
        pub sanitizers: Vec<String>,
        /// The fuzzer that it was built for; empty if none is known.
        pub engine: String,
        /// The commit that it was built from. It is the version, unless one is named or the binary is known.
        pub revision: String,
        /// When it was written, in milliseconds since 1970.
        pub modified: Option<i64>,
    }

    #[derive(Copy, Default, Eq)]
    pub struct Rate {
        pub runs: u32,
        /// How many of the runs crashed.
        pub hits: u32,
    }

    pub struct Receipts {
        /// In the order of the request.
        pub receipts: Vec<Receipt>,
    }

    pub struct Receipt {
        /// 0 if the key is that of a crash that was only counted.
        pub id: CrashId,
        pub bug: Option<BugId>,
        pub bucket: Option<BucketId>,
        pub group: Option<GroupId>,
        /// The key was known, and nothing new was stored.
        pub duplicate: bool,
    }

    /// Counts those of the crashes that belong to a frequent bucket and would add nothing to it.
    /// The others are to be submitted.
    pub struct OfferCrashes {
        pub offers: Vec<Offer>,
    }

    pub struct OfferReplies {
        /// In the order of the request: the bucket in which each was counted, or null.
        pub counted_in: Vec<Option<BucketId>>,
    }
}

with_source! {
    /// Logs and the testcase are base64, so that any bytes arrive unchanged.
    #[derive(Default)]
    #[serde(default)]
    pub struct NewCrash {
        /// A crash sent again with the same key is stored once. At most 128 characters.
        pub key: Option<String>,
        pub client: String,
        pub stdout: String,
        pub stderr: String,
        pub crashdata: String,
        pub testcase: Option<String>,
        pub testcase_extension: String,
        /// Lower is better.
        pub testcase_quality: i32,
        pub args: Vec<String>,
        pub env: BTreeMap<String, String>,
        pub metadata: BTreeMap<String, String>,
        /// For a failure that is no crash: what went wrong.
        pub title: Option<String>,
        pub expected: Option<String>,
        /// Whether a replay of the testcase crashed too.
        pub reproduced: Option<bool>,
        /// How often it was replayed, where that is known.
        pub replays: Option<Rate>,
        /// The crash of the same product whose testcase this one has, or a part of it. Deleting that crash deletes this one too.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub copy_of: Option<CrashId>,
        pub functions_run: Vec<String>,
    }
}

with_source! {
    /// A crash without its logs and its testcase.
    #[derive(Default)]
    #[serde(default)]
    pub struct Offer {
        /// The same as in a later submission. A crash offered again with it is counted once.
        pub key: String,
        /// In hex: the hash of what signatures and grouping read from the logs, less lines and addresses.
        pub fingerprint: String,
        /// Of a stack overflow, whose fingerprint has no order of frames: the stack that signatures see.
        pub frames: Vec<String>,
        pub testcase_size: Option<u32>,
        pub testcase_quality: i32,
    }
}
