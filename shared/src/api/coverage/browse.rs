//! The folders and files of one collection. Paths have `/` between names and none at the ends.

use super::{Tally, Totals};
use crate::api::{BugId, CollectionId, ConfigurationId};
use crate::{endpoints, wire};

/// A larger source file is not shown.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;
pub const MAX_FOLDER_DEPTH: u32 = 4;

endpoints! {
    GetFolder: Get "/collections/{id}/folder" View => Node;
    GetCoveredFile: Get "/collections/{id}/file" View => CoveredFile;
}

wire! {
    /// Reads a folder with its children. A file's path gives a node with `folder` false.
    #[derive(Default)]
    pub struct GetFolder {
        pub id: CollectionId,
        /// The root unless given.
        pub path: Option<String>,
        /// Levels of children: 1 unless given, at most 4.
        pub depth: Option<u32>,
        /// A report configuration's id; the repository's default unless given.
        pub configuration: Option<ConfigurationId>,
        /// Takes every file of the report instead.
        pub all_files: Option<bool>,
    }

    #[derive(Default)]
    pub struct Node {
        pub name: String,
        pub path: String,
        pub folder: bool,
        /// How many files it is or holds.
        pub files: i64,
        pub totals: Totals,
        /// Folders first, then by name. Empty below the depth that was asked for.
        pub children: Vec<Node>,
    }

    /// Reads a file's source with its counts.
    pub struct GetCoveredFile {
        pub id: CollectionId,
        pub path: String,
    }

    pub struct CoveredFile {
        pub path: String,
        pub totals: Totals,
        pub source: SourceStatus,
        /// Every line in order. Without source, only the lines that have a count, with empty text.
        pub lines: Vec<SourceLine>,
        pub functions: Vec<CoveredFunction>,
        pub crashes: Vec<CrashMark>,
        /// What each target reaches here, if several were measured at this revision.
        pub targets: Vec<TargetReach>,
    }

    pub struct TargetReach {
        pub target: String,
        /// The numbers of the lines that it covers, rising.
        pub lines: Vec<u32>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum SourceStatus {
        Ok,
        /// The text is shown, as its byte order mark says, or with what is not UTF-8 replaced.
        NotUtf8,
        /// The repository cannot be opened, or has not been mirrored yet.
        MissingRepository,
        MissingRevision,
        MissingFile,
        Submodule,
        Binary,
        TooLarge,
    }

    #[derive(Default)]
    pub struct SourceLine {
        /// From 1.
        pub number: u32,
        /// Without the line's end.
        pub text: String,
        /// Absent on a line with no code.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub count: Option<u64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub branches: Option<Tally>,
        /// Pieces to colour, in order: first byte, end, and kind (0 comment, 1 string, 2 number,
        /// 3 keyword, 4 type, 5 function, 6 directive).
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub spans: Vec<[u32; 3]>,
    }

    pub struct CoveredFunction {
        pub name: String,
        pub line: u32,
        pub count: u64,
    }

    /// A line on which a bug crashes.
    pub struct CrashMark {
        pub line: u32,
        pub bug: BugId,
        pub title: String,
        /// False where the crash's version is unknown: `line` is then the start of the crashing function.
        pub exact: bool,
    }
}

impl SourceStatus {
    pub fn has_text(self) -> bool {
        matches!(self, Self::Ok | Self::NotUtf8)
    }
}
