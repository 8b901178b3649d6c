//! Running many inputs in few processes.

use std::ffi::OsStr;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::handle::{Harness, OVERHEAD, Run};
use crate::collector::corpus::read_input;
use crate::collector::engines::LIBFUZZER;
use crate::collector::execute::{Ending, Execution};
use crate::collector::sandbox::Confined;

const BATCH_INPUTS: usize = 500;

impl Harness {
    /// Each input that does not fail is run by a process that ends well. `failed` gets the others. With `profiles`,
    /// what ran is written to that folder.
    pub(super) fn run_all(
        &self,
        folder: &Path,
        mut inputs: Vec<PathBuf>,
        profiles: Option<&Path>,
        mut failed: impl FnMut(&Path) -> anyhow::Result<ControlFlow<()>>,
    ) -> anyhow::Result<ControlFlow<()>> {
        // Only libFuzzer says which input it has begun.
        let (is_batched, mut size) = (self.target.engine == LIBFUZZER, BATCH_INPUTS);
        while !inputs.is_empty() {
            let first = inputs.len().saturating_sub(if is_batched { size } else { 1 });
            let culprit = match is_batched || profiles.is_some() {
                true => self.run_batch(folder, &inputs[first..], profiles)?,
                false => {
                    (!matches!(self.replay(&read_input(&inputs[first])?.unwrap_or_default())?, Run::Clean))
                        .then_some(0)
                }
            };
            let Some(at) = culprit else {
                (_, size) = (inputs.drain(first..), BATCH_INPUTS.min(size * 2));
                continue;
            };
            size = (size / 2).max(1);
            if failed(&inputs.remove(first + at))?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// The index of the input that it failed on.
    fn run_batch(
        &self,
        folder: &Path,
        inputs: &[PathBuf],
        profiles: Option<&Path>,
    ) -> anyhow::Result<Option<usize>> {
        let room = self.sandbox.room()?;
        let mut command = self.command(room.path(), "symbolize=0:detect_leaks=0");
        command.envs(profiles.map(|folder| (OsStr::new("LLVM_PROFILE_FILE"), folder.join("%m.profraw"))));
        match self.reads_stdin()? {
            true => command.stdin(std::fs::File::open(&inputs[0])?),
            false => command.args(self.flags_to_die_quietly()).args(inputs),
        };
        let (readable, timeout) =
            ([&self.build.folder, folder], self.options.timeout() * (inputs.len() as u32).min(20) + OVERHEAD);
        let finished = self.sandbox.run(
            command,
            Confined { writable: profiles, ..self.confined(room.path(), &readable, timeout) },
        )?;
        if finished.ending == Ending::Exited(0) {
            return Ok(None);
        }
        let log = String::from_utf8_lossy(&finished.stderr);
        let last = log.lines().rev().find_map(|line| line.strip_prefix("Running: "));
        match last.and_then(|last| inputs.iter().position(|path| path == Path::new(last))) {
            None if self.target.engine == LIBFUZZER => {
                bail!("it ran no input: {}", Execution::of_tool(finished).describe_end())
            }
            at => Ok(at.or(Some(0))),
        }
    }
}
