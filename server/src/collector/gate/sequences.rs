//! Orders of inputs that may bring a target to the state in which the fuzzer saw it crash.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crashyard_shared::api::submit::MAX_TESTCASE_BYTES;

use crate::collector::corpus::read_input;
use crate::collector::testcase::Testcase;

const MAX_INPUTS: usize = 2000;
/// A sequence that cannot be shortened must still fit into a testcase.
const MAX_BYTES: usize = MAX_TESTCASE_BYTES / 2;
/// A sequence has room for its inputs twice, so that each comes after every other.
const ROUNDS: usize = 2;
const SAMPLES: usize = 100;

/// The fuzzer does not say what it ran before a crash, but whatever reached new code is in its corpus.
pub struct Sequences<'a> {
    /// The newest last: those are the likeliest to reach what has changed.
    untried: Vec<PathBuf>,
    /// The inputs that the fuzzer died on. It may have taken them out of the corpus.
    suspects: &'a [Testcase],
    /// The suspects, with a part of the corpus.
    batch: Vec<Testcase>,
    samples: Range<usize>,
}

impl<'a> Sequences<'a> {
    pub fn new(mut untried: Vec<PathBuf>, suspects: &'a [Testcase]) -> Self {
        untried.sort_by_cached_key(|path| path.metadata().and_then(|it| it.modified()).ok());
        Self { untried, suspects, batch: Vec::new(), samples: 0..0 }
    }

    /// One crash may hide another, so a batch that `has_crashed` is sampled before the next is taken.
    pub fn next(&mut self, has_crashed: bool) -> io::Result<Option<Vec<Testcase>>> {
        if has_crashed && self.samples.end == 0 {
            self.samples = 0..SAMPLES;
        }
        if let Some(sample) = self.samples.next() {
            fastrand::shuffle(&mut self.batch);
            return Ok(Some(repeated(&self.batch[..self.batch.len().div_ceil(1 << (sample % 4))])));
        }
        if self.untried.is_empty() && !self.batch.is_empty() {
            return Ok(None);
        }
        (self.batch, self.samples) = (self.take_untried()?, 0..0);
        Ok(Some(repeated(&self.batch)))
    }

    fn take_untried(&mut self) -> io::Result<Vec<Testcase>> {
        let mut inputs = self.suspects.to_vec();
        let mut bytes: usize = inputs.iter().map(|it| it.bytes.len()).sum();
        while let Some(path) = self.untried.pop() {
            let Some(input) = read_input(&path)? else { continue };
            bytes += input.len();
            inputs.push(Testcase::new(input, ""));
            if inputs.len() >= MAX_INPUTS / ROUNDS || bytes >= MAX_BYTES / ROUNDS {
                break;
            }
        }
        inputs.reverse();
        Ok(inputs)
    }
}

/// Few inputs come many times, which also fills what only ever grows.
fn repeated(inputs: &[Testcase]) -> Vec<Testcase> {
    let mut bytes = 0;
    let has_room = |input: &&Testcase| {
        let before = bytes;
        bytes += input.bytes.len();
        before < MAX_BYTES
    };
    inputs.iter().cycle().take(MAX_INPUTS).take_while(has_room).cloned().collect()
}

/// Deletes ever shorter runs of inputs, for as long as the rest `shows` the crash and there is time.
pub fn shorten<T: Clone>(
    sequence: &[T],
    allowance: Duration,
    shows: impl Fn(&[T]) -> anyhow::Result<bool>,
) -> anyhow::Result<Vec<T>> {
    let (start, mut best, mut span) = (Instant::now(), sequence.to_vec(), sequence.len() / 2);
    while span > 0 {
        let mut end = best.len();
        while end > 0 && start.elapsed() < allowance {
            let from = end.saturating_sub(span);
            let shorter = [&best[..from], &best[end..]].concat();
            if !shorter.is_empty() && shows(&shorter)? {
                best = shorter;
            }
            end = from;
        }
        span /= 2;
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_inputs_that_matter_are_left_in_their_order() {
        let mut random = fastrand::Rng::with_seed(3);
        let shows = |inputs: &[u8]| {
            let mut rest = inputs.iter();
            Ok(b"XYZ".iter().all(|mark| rest.any(|it| it == mark)))
        };
        for _ in 0..100 {
            let mut inputs = Vec::new();
            for mark in *b"XYZ" {
                inputs.extend((0..random.usize(..300)).map(|_| b"abXYZ"[random.usize(..5)]).chain([mark]));
            }
            assert_eq!(shorten(&inputs, Duration::MAX, shows).unwrap(), b"XYZ");
        }
    }
}
