//! Stored builds: folders of fuzz targets, as in OSS-Fuzz's `$OUT`.

use super::submit::Binary;
use super::{Done, StoredBuildId, Timestamp};
use crate::{endpoints, wire};

pub const MAX_BUILD_BYTES: u64 = 32 << 30;
pub const MAX_BUILD_FILES: usize = 50_000;
pub const MAX_BUILD_TARGETS: usize = 1000;
pub const MAX_PATH_BYTES: usize = 1024;
/// In place of a sanitizer: a build that measures coverage.
pub const COVERAGE: &str = "coverage";

endpoints! {
    PushBuild: Post "/builds" View => PushedBuild;
    ListBuilds: Get "/builds" View => BuildPage;
    GetBuild: Get "/builds/{id}" View => BuildDetail;
    DeleteBuild: Delete "/builds/{id}" View => Done;
}

wire! {
    /// Stores a build once the server has all its pieces. It takes an admin, or a user who may push builds.
    pub struct PushBuild {
        pub product: String,
        pub version: String,
        /// `address`, `undefined`, `memory`, `thread`, `coverage`, `none` or the like.
        pub sanitizer: String,
        pub targets: Vec<BuildTarget>,
        pub files: Vec<BuildFile>,
        /// When the version was committed, in milliseconds since 1970, and later than its parent. It orders builds
        /// that neither a repository nor their version numbers do.
        pub committed_ms: Option<i64>,
    }

    pub struct BuildTarget {
        /// That of its file, at the top of the folder.
        pub name: String,
        pub binary: Binary,
    }

    pub struct BuildFile {
        /// Relative, with `/` between its parts.
        pub path: String,
        pub size: u64,
        pub executable: bool,
        /// The hash of each 8 MiB.
        pub pieces: Vec<String>,
    }

    pub struct PushedBuild {
        /// Null while pieces are missing: upload them, and ask again.
        pub build: Option<StoredBuild>,
        pub missing: Vec<String>,
    }

    pub struct StoredBuild {
        pub id: StoredBuildId,
        pub product: String,
        pub version: String,
        pub sanitizer: String,
        /// `libfuzzer` or `afl++`.
        pub engine: String,
        pub targets: Vec<String>,
        pub bytes: u64,
        pub created: Timestamp,
        pub author: String,
    }

    /// Lists builds by product, the newest version first.
    #[derive(Default)]
    pub struct ListBuilds {
        pub product: Option<String>,
        /// A commit may be abbreviated.
        pub version: Option<String>,
        /// Only the newest of each product, sanitizer and engine.
        pub newest: Option<bool>,
        /// The `next` of the page before.
        pub after: Option<String>,
        /// 50 unless given, at most 500.
        pub limit: Option<u32>,
    }

    pub struct BuildPage {
        pub builds: Vec<StoredBuild>,
        pub total: i64,
        pub next: Option<String>,
        /// All that have builds, whatever the filters.
        pub products: Vec<String>,
        pub may_push: bool,
    }

    pub struct GetBuild {
        pub id: StoredBuildId,
    }

    pub struct BuildDetail {
        pub build: StoredBuild,
        pub targets: Vec<BuildTarget>,
        pub files: Vec<BuildFile>,
    }

    /// It takes an admin, or a user who may push builds.
    pub struct DeleteBuild {
        pub id: StoredBuildId,
    }
}

impl StoredBuild {
    /// The builds of one lane differ only in their source, and so can be compared.
    pub fn lane(&self) -> (&str, &str) {
        (&self.sanitizer, &self.engine)
    }

    pub fn is_for_fuzzing(&self) -> bool {
        self.sanitizer != COVERAGE
    }

    pub fn name(&self) -> String {
        match self.version.is_empty() {
            true => format!("build {}", self.id),
            false => short_version(&self.version).into(),
        }
    }
}

/// For a sentence.
pub fn version_in_words(version: &str) -> &str {
    if version.is_empty() { "a build without a version" } else { short_version(version) }
}

/// A full commit id is cut to ten digits.
pub fn short_version(version: &str) -> &str {
    let is_commit = version.len() >= 40 && version.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_commit { &version[..10] } else { version }
}
