//! Finding the inputs of a corpus that kill libFuzzer without its saying which.
//!
//! Without a sanitizer that watches the heap, damage to it shows late: on another input, between two, or in the
//! handler that was to save the input.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::handle::Harness;
use crate::collector::execute::Ending;
use crate::collector::sandbox::Confined;

/// An input may need others beside it to do harm, so the suspects are halved in several ways.
const HALVINGS_TRIED: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(3600);

/// Makes libFuzzer load only these.
pub(super) fn seed_with(command: &mut Command, room: &Path, inputs: &[PathBuf]) -> io::Result<()> {
    if !inputs.is_empty() {
        let paths = Vec::from_iter(inputs.iter().map(|path| path.display().to_string()));
        fs::write(room.join("sample"), paths.join(","))?;
        command.arg("-seed_inputs=@sample");
    }
    Ok(())
}

pub(super) struct Search<'a> {
    pub harness: &'a Harness,
    pub corpus: &'a Path,
    pub goes_on: &'a mut dyn FnMut() -> bool,
}

impl Search<'_> {
    /// Whether the target dies of loading the inputs, or within so many mutations after. False once the time is up.
    pub fn dies(&mut self, inputs: &[PathBuf], mutations: usize) -> anyhow::Result<bool> {
        if !(self.goes_on)() {
            return Ok(false);
        }
        let (harness, room) = (self.harness, self.harness.sandbox.room()?);
        let mut command = harness.command(room.path(), "symbolize=0:halt_on_error=1");
        command.args(harness.flags_to_die_quietly());
        command.args(harness.options.flags.get("max_len").map(|it| format!("-max_len={it}")));
        command.arg(format!("-runs={}", inputs.len() + mutations));
        seed_with(&mut command, room.path(), inputs)?;
        let mut was_stopped = false;
        let mut goes_on = || {
            was_stopped = !(self.goes_on)();
            !was_stopped
        };
        let readable = [&harness.build.folder, self.corpus];
        let how =
            Confined { goes_on: Some(&mut goes_on), ..harness.confined(room.path(), &readable, TIMEOUT) };
        let ending = harness.sandbox.run(command, how)?.ending;
        Ok(ending != Ending::Exited(0) && !was_stopped)
    }

    /// The fewest of the inputs that were seen to kill it, which is none if all together do not.
    pub fn narrow(&mut self, mut suspects: Vec<PathBuf>, mutations: usize) -> anyhow::Result<Vec<PathBuf>> {
        if suspects.is_empty() || !self.dies(&suspects, mutations)? {
            return Ok(Vec::new());
        }
        let mut tries = 0;
        while suspects.len() > 1 && tries < HALVINGS_TRIED {
            fastrand::shuffle(&mut suspects);
            let (one, other) = suspects.split_at(suspects.len() / 2);
            (suspects, tries) = if self.dies(one, mutations)? {
                (one.to_vec(), 0)
            } else if self.dies(other, mutations)? {
                (other.to_vec(), 0)
            } else {
                (suspects, tries + 1)
            };
        }
        Ok(suspects)
    }
}
