//! Shrinking an input by deleting ever smaller parts of it.

use std::collections::HashSet;

/// What a trial says of a shorter input.
pub enum Trial {
    Keep,
    Discard,
    /// There is no time left: the result is the best input so far.
    Stop,
}

/// Returns an input from which no line and no byte can be deleted, unless `trial` stops it first.
pub fn minimize<E>(input: &[u8], mut trial: impl FnMut(&[u8]) -> Result<Trial, E>) -> Result<Vec<u8>, E> {
    let mut best = input.to_vec();
    let mut tried = HashSet::new();
    loop {
        let before = best.len();
        // Whole lines first: text stays well-formed that way, and shrinks in few trials.
        for boundaries in [line_boundaries, byte_boundaries] {
            let mut cuts = boundaries(&best);
            let mut span = (cuts.len() - 1).next_power_of_two();
            while span > 0 {
                // From the end, so that a deletion does not move the cuts still to be tried.
                let mut end = cuts.len() - 1;
                while end > 0 {
                    let start = end.saturating_sub(span);
                    let shorter = [&best[..cuts[start]], &best[cuts[end]..]].concat();
                    let fresh = tried.insert(blake3::hash(&shorter));
                    match if fresh { trial(&shorter)? } else { Trial::Discard } {
                        Trial::Stop => return Ok(best),
                        Trial::Keep => (best, end) = (shorter, start),
                        // Small spans slide, to find a pair or a field at any offset.
                        Trial::Discard => end = if span <= 4 { end - 1 } else { start },
                    }
                }
                cuts = boundaries(&best);
                span = if span <= 4 { span - 1 } else { span / 2 };
            }
        }
        if best.len() == before {
            return Ok(best);
        }
    }
}

/// Both ends included, as with bytes.
fn line_boundaries(input: &[u8]) -> Vec<usize> {
    let after_newlines = memchr::memchr_iter(b'\n', input).map(|newline| newline + 1);
    let mut cuts: Vec<_> = [0].into_iter().chain(after_newlines).chain([input.len()]).collect();
    cuts.dedup();
    cuts
}

fn byte_boundaries(input: &[u8]) -> Vec<usize> {
    (0..=input.len()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shrink(input: &[u8], fails: impl Fn(&[u8]) -> bool) -> Vec<u8> {
        minimize::<()>(input, |shorter| Ok(if fails(shorter) { Trial::Keep } else { Trial::Discard }))
            .unwrap()
    }

    #[test]
    fn only_the_bytes_that_matter_are_left() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..50 {
            let mut input: Vec<u8> = (0..random.usize(..300)).map(|_| b"ab\n"[random.usize(..3)]).collect();
            for mark in *b"XYZ" {
                input.insert(random.usize(..=input.len()), mark);
            }
            let mut left = shrink(&input, |shorter| b"XYZ".iter().all(|mark| shorter.contains(mark)));
            left.sort_unstable();
            assert_eq!(left, b"XYZ");
        }
    }

    #[test]
    fn pairs_go_together() {
        let balanced = |text: &[u8]| text.iter().filter(|&&c| c == b'(').count() * 2 + 1 == text.len();
        assert_eq!(shrink(b"(())!()", |shorter| shorter.contains(&b'!') && balanced(shorter)), b"!");
    }
}
