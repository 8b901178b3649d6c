//! One target of one build, in the sandbox: replaying, fuzzing, shrinking, pruning and measuring with it.

mod afl;
mod batch;
mod campaign;
mod coverage;
mod culprits;
mod functions;
mod handle;
mod java;
mod libfuzzer;
mod node;
mod options;
mod reach;
mod shrink;
mod sighting;

use std::collections::HashSet;
use std::path::Path;

pub use campaign::{Campaign, Finding, Listener, Mode, Outcome};
pub use handle::{Harness, Run};
pub use sighting::{faulting_function, is_repeat, is_same_fault, is_same_path, key_of};

use super::engines::AFL;
use crate::pack::Hash;

impl Harness {
    /// Goes on past crashes until the time is up, or the listener has had enough.
    pub fn fuzz(&self, campaign: &Campaign, listener: &mut dyn Listener) -> anyhow::Result<Outcome> {
        if self.target.engine == AFL {
            afl::fuzz(self, campaign, listener)
        } else {
            libfuzzer::fuzz(self, campaign, listener)
        }
    }

    /// Inputs that together cover all that the folder's do. Those that cannot be judged are among them.
    pub fn needed_inputs(&self, corpus: &Path) -> anyhow::Result<HashSet<Hash>> {
        if self.target.engine == AFL {
            afl::needed_inputs(self, corpus)
        } else {
            libfuzzer::needed_inputs(self, corpus)
        }
    }
}
