//! Corpora: for one product and target, a set of inputs by hash.

use super::{Done, Timestamp};
use crate::{endpoints, wire};

pub const MAX_CORPUS_INPUTS: i64 = 2_000_000;
/// In one request or reply.
pub const MAX_LISTED_INPUTS: usize = 5000;

endpoints! {
    AddInputs: Post "/corpus" Submit => AddedInputs;
    ListInputs: Get "/corpus" View => InputPage;
    DeleteCorpus: Delete "/corpus" View => Done;
}

wire! {
    /// Adds to a corpus those of the inputs whose piece the server has.
    pub struct AddInputs {
        pub product: String,
        pub target: String,
        /// In hex, at most 5000.
        pub hashes: Vec<String>,
    }

    pub struct AddedInputs {
        pub added: i64,
        /// Upload their pieces, and ask again.
        pub missing: Vec<String>,
        pub corpus: Corpus,
    }

    /// Lists a corpus's inputs in the order in which they came, 5000 at a time. Answers 404 if there is no such corpus.
    pub struct ListInputs {
        pub product: String,
        pub target: String,
        /// The `last` of an earlier page.
        pub after: Option<i64>,
    }

    /// Deletes a corpus whose target is in none of the newest builds, and answers 409 for any other. It takes an admin,
    /// or a user who may push builds.
    pub struct DeleteCorpus {
        pub product: String,
        pub target: String,
    }

    pub struct InputPage {
        pub hashes: Vec<String>,
        pub last: i64,
        pub corpus: Corpus,
    }

    #[derive(Default)]
    pub struct Corpus {
        pub inputs: i64,
        pub bytes: i64,
        /// Changes whenever inputs are dropped, and differs between corpora.
        pub edition: i64,
        pub pruned: Option<Timestamp>,
    }
}
