//! Folds a stack so that the program's own frames lead.

use std::ops::Range;

use crashyard_shared::report::Frame;

const LONGEST_CYCLE: usize = 16;

/// Frames by their index.
#[derive(Debug, PartialEq)]
pub enum Run {
    Shown(usize),
    Runtime(Range<usize>),
    /// Further turns of the `cycle` frames before them.
    Repeats {
        frames: Range<usize>,
        cycle: usize,
    },
}

pub fn fold(frames: &[Frame]) -> Vec<Run> {
    // A stack that is all runtime would fold to nothing.
    let has_own = frames.iter().any(|frame| !frame.runtime);
    let mut runs = Vec::new();
    let mut at = 0;
    while at < frames.len() {
        let runtime = frames[at..].iter().take_while(|frame| has_own && frame.runtime).count();
        if runtime > 0 {
            runs.push(Run::Runtime(at..at + runtime));
            at += runtime;
        } else if let Some((cycle, turns)) = recursion(&frames[at..]) {
            runs.extend((at..at + cycle).map(Run::Shown));
            runs.push(Run::Repeats { frames: at + cycle..at + cycle * turns, cycle });
            at += cycle * turns;
        } else {
            runs.push(Run::Shown(at));
            at += 1;
        }
    }
    runs
}

/// The shortest cycle with which `frames` begins at least three times, and how often.
fn recursion(frames: &[Frame]) -> Option<(usize, usize)> {
    (1..=LONGEST_CYCLE.min(frames.len() / 3)).find_map(|cycle| {
        let turns = frames.chunks(cycle).take_while(|turn| *turn == &frames[..cycle]).count();
        (turns >= 3).then_some((cycle, turns))
    })
}

#[cfg(test)]
mod tests {
    use super::{Run::*, *};

    /// A letter a frame; capitals are the runtime's.
    fn folded(names: &str) -> Vec<Run> {
        let frame = |name: char| Frame {
            function: Some(name.into()),
            runtime: name.is_uppercase(),
            ..Frame::default()
        };
        fold(&names.chars().map(frame).collect::<Vec<_>>())
    }

    #[test]
    fn runtime_frames_fold_unless_there_are_no_others() {
        assert_eq!(folded("ABcD"), [Runtime(0..2), Shown(2), Runtime(3..4)]);
        assert_eq!(folded("AB"), [Shown(0), Shown(1)]);
    }

    #[test]
    fn recursion_shows_one_turn() {
        assert_eq!(
            folded("xabababm"),
            [Shown(0), Shown(1), Shown(2), Repeats { frames: 3..7, cycle: 2 }, Shown(7)]
        );
        assert_eq!(folded("aa"), [Shown(0), Shown(1)]);
    }
}
