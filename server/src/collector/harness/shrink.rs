//! Minimising an input: by deleting from it, by shortening what a byte gives the length of, and by libFuzzer's mutations.

use std::fs;
use std::time::{Duration, Instant};

use super::handle::{Harness, OVERHEAD};
use crate::collector::corpus::read_input;
use crate::collector::engines::LIBFUZZER;
use crate::collector::execute::Execution;
use crate::collector::repro::{Trial, minimize};

/// So many searches in a row may find only other bugs.
const MUTATION_TRIES: usize = 8;

impl Harness {
    /// Stops when nothing more is gained. A flaky input gets `tries` runs to show the bug.
    pub fn shrink(
        &self,
        input: &[u8],
        tries: u32,
        allowance: Duration,
        is_same: impl Fn(&Execution, &[u8]) -> bool,
    ) -> anyhow::Result<Vec<u8>> {
        let (start, mut best) = (Instant::now(), input.to_vec());
        let shows = |input: &[u8]| {
            for _ in 0..tries {
                if let Some(execution) = self.replay(input)?.crash() {
                    return anyhow::Ok(is_same(&execution, input));
                }
            }
            Ok(false)
        };
        loop {
            // Deleting leaves some of the time to mutating.
            let until = start.elapsed() + allowance.saturating_sub(start.elapsed()) * 3 / 4;
            best = minimize(&best, |shorter| match start.elapsed() < until {
                true => shows(shorter).map(|shows| if shows { Trial::Keep } else { Trial::Discard }),
                false => Ok(Trial::Stop),
            })?;
            let mut gained = None;
            for shorter in with_shorter_field(&best).take_while(|_| start.elapsed() < until) {
                if shows(&shorter)? {
                    gained = Some(shorter);
                    break;
                }
            }
            let tries = if gained.is_some() { 0 } else { MUTATION_TRIES };
            for _ in (0..tries).take_while(|_| start.elapsed() < allowance) {
                let Some(shorter) = self.shorter_crash(&best)? else { break };
                if shows(&shorter)? {
                    gained = Some(shorter);
                    break;
                }
            }
            let Some(shorter) = gained else { return Ok(best) };
            best = shorter;
        }
    }

    /// With any crash.
    fn shorter_crash(&self, input: &[u8]) -> anyhow::Result<Option<Vec<u8>>> {
        if self.target.engine != LIBFUZZER || input.len() < 2 {
            return Ok(None);
        }
        let room = self.sandbox.room()?;
        fs::write(room.path().join("input"), input)?;
        let mut command = self.command(room.path(), "symbolize=0:halt_on_error=1");
        command.args(self.replay_flags()).args([
            "-minimize_crash_internal_step=1",
            "-max_total_time=1",
            "-exact_artifact_path=shorter",
            "input",
        ]);
        self.sandbox.run(
            command,
            self.confined(room.path(), &[&self.build.folder], self.options.timeout() + OVERHEAD),
        )?;
        Ok(read_input(&room.path().join("shorter"))?.filter(|shorter| shorter.len() < input.len()))
    }
}

/// Takes each byte for the length of what follows it, and lowers both alike.
fn with_shorter_field(input: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let fields = input.iter().enumerate().filter(|(at, length)| at + usize::from(**length) < input.len());
    fields.flat_map(move |(at, &length)| {
        let (end, cuts) = (
            at + 1 + usize::from(length),
            (0..8).map(move |halvings| length >> halvings).filter(|cut| *cut > 0),
        );
        cuts.map(move |cut| {
            [&input[..at], &[length - cut], &input[at + 1..end - usize::from(cut)], &input[end..]].concat()
        })
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_length_falls_with_its_field() {
        assert_eq!(Vec::from_iter(super::with_shorter_field(b"\x02abz")), [&b"\x00z"[..], b"\x01az"]);
    }
}
