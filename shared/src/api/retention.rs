//! Deleting the logs and testcases of crashes that a bug has enough of. Every count stays.

use crate::words::plural;
use crate::{endpoints, wire};

endpoints! {
    GetRetention: Get "/admin/retention" Admin => Retention;
    SetRetention: Put "/admin/retention" Admin => Retention;
    PreviewRetention: Get "/admin/retention/preview" Admin => Pruning;
}

wire! {
    /// Reads the retention rule.
    pub struct GetRetention {}

    pub struct Retention {
        /// Null while retention is off.
        pub keep_newest: Option<u32>,
    }

    /// Keeps each bug's first and newest crashes, each variant's best for each target, and those that an
    /// issue or a replay names. Prunes the others every hour, and thins old builds and coverage.
    pub struct SetRetention {
        /// Null turns retention off.
        pub keep_newest: Option<u32>,
    }

    /// Counts what a rule would prune now. Nothing is deleted.
    pub struct PreviewRetention {
        pub keep_newest: u32,
    }

    #[derive(Default)]
    pub struct Pruning {
        pub crashes: i64,
        pub bugs: i64,
        pub builds: i64,
        pub collections: i64,
    }
}

impl Pruning {
    pub fn in_words(&self) -> String {
        self.worded(plural)
    }

    /// `count` gives a number with its noun.
    pub fn worded(&self, count: fn(i64, &str) -> String) -> String {
        let others = [(self.builds, "old build"), (self.collections, "old collection")];
        let others = others
            .iter()
            .filter(|it| it.0 > 0)
            .map(|(number, noun)| format!(" and {}", count(*number, noun)));
        format!(
            "{} of {}{}",
            count(self.crashes, "crash"),
            count(self.bugs, "bug"),
            String::from_iter(others)
        )
    }

    pub fn is_nothing(&self) -> bool {
        self.crashes == 0 && self.builds == 0 && self.collections == 0
    }
}
