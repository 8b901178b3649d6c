//! Which revision to try next, in the search for the one that changed something.

use std::ops::Range;

/// A run of revisions between two that tell nothing is tried if it is this share of the range, or more.
const ISLAND_SHARE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Before,
    After,
    /// It did not build, crashed in another way, or could not be run. It bounds nothing.
    Unknown,
}

/// Over revisions in their order, of which the last is after the change.
pub struct Bisect {
    sides: Vec<Option<Side>>,
    /// What precedes the first revision is known to be before the change.
    has_floor: bool,
}

impl Bisect {
    pub fn new(revisions: usize) -> Self {
        let mut sides = vec![None; revisions.saturating_sub(1)];
        sides.push(Some(Side::After));
        Self { sides, has_floor: false }
    }

    pub fn with_floor(self, has_floor: bool) -> Self {
        Self { has_floor, ..self }
    }

    pub fn note(&mut self, at: usize, side: Side) {
        self.sides[at] = Some(side);
    }

    /// The last revision that was shown to be before the change, and the first that was shown to be after.
    pub fn bounds(&self) -> (Option<usize>, usize) {
        let after =
            self.sides.iter().position(|side| *side == Some(Side::After)).unwrap_or(self.sides.len() - 1);
        (self.sides[..after].iter().rposition(|side| *side == Some(Side::Before)), after)
    }

    /// Revisions that tell nothing come in stretches. So the search gallops from them to the two edges of their
    /// stretch, and looks inside only for a large island.
    pub fn next(&self) -> Option<usize> {
        let (before, after) = self.bounds();
        let start = before.map_or(0, |at| at + 1);
        let middle = |gap: &Range<usize>| gap.start + (gap.len() - 1) / 2;
        let unknown = Vec::from_iter((start..after).filter(|&at| self.sides[at].is_some()));
        let (Some(&first), Some(&last)) = (unknown.first(), unknown.last()) else {
            return (start < after).then(|| middle(&(start..after)));
        };
        let (below, above, stride) = (start..first, last + 1..after, 3 * (last - first));
        // Without a floor the whole past may be broken, as it is before a harness was written.
        let has_floor = self.has_floor || before.is_some();
        let stride = if has_floor { stride } else { self.sides.len() };
        if !above.is_empty() && (above.len() >= below.len() || !has_floor) {
            return Some(middle(&above).min(above.start + stride));
        }
        if !below.is_empty() {
            return Some(middle(&below).max((below.end - 1).saturating_sub(stride)));
        }
        let widest = unknown.windows(2).map(|pair| pair[0] + 1..pair[1]).max_by_key(Range::len)?;
        (widest.len() * ISLAND_SHARE >= after - start).then(|| middle(&widest))
    }

    /// Asks `side_of` until nothing is left to try.
    pub fn run<E>(
        mut self,
        mut side_of: impl FnMut(usize) -> Result<Side, E>,
    ) -> Result<(Option<usize>, usize), E> {
        while let Some(at) = self.next() {
            self.note(at, side_of(at)?);
        }
        Ok(self.bounds())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Found = ((Option<usize>, usize), usize);

    fn search(revisions: usize, change: usize, broken: &[usize], has_floor: bool) -> Found {
        let mut builds = 0;
        let bounds = Bisect::new(revisions).with_floor(has_floor).run::<()>(|at| {
            builds += 1;
            Ok(match at {
                _ if broken.contains(&at) => Side::Unknown,
                _ if at < change => Side::Before,
                _ => Side::After,
            })
        });
        (bounds.unwrap(), builds)
    }

    #[test]
    fn every_change_is_found_in_log2_builds() {
        for revisions in 1..200 {
            for change in 0..revisions {
                let (bounds, builds) = search(revisions, change, &[], false);
                assert_eq!(bounds, (change.checked_sub(1), change));
                assert!(builds <= revisions.next_power_of_two().ilog2() as usize);
            }
        }
    }

    fn log2(count: usize) -> usize {
        count.next_power_of_two().ilog2() as usize
    }

    #[test]
    fn a_broken_stretch_costs_the_logarithm_of_its_length_and_widens_the_range_no_further() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let revisions = random.usize(2..2 << random.clone().usize(1..11));
            let length = random.usize(1..revisions.min(2 << random.clone().usize(..10)));
            let first = random.usize(..revisions - length);
            let stretch = first..first + length;
            let change =
                if random.bool() { random.usize(first..=stretch.end) } else { random.usize(..revisions) };
            let builds = |at: &usize| !stretch.contains(at);
            let expected = ((0..change).rfind(builds), (change..revisions).find(builds).unwrap());
            for has_floor in [true, false] {
                let (bounds, made) = search(revisions, change, &Vec::from_iter(stretch.clone()), has_floor);
                let allowed =
                    if has_floor { log2(revisions) + 2 * log2(length) + 6 } else { 2 * log2(revisions) + 5 };
                assert_eq!(bounds, expected);
                assert!(made <= allowed, "{made} builds for {change} of {revisions}, with {stretch:?}");
            }
        }
    }

    #[test]
    fn scattered_broken_revisions_bound_nothing_and_hide_no_large_island() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let revisions = random.usize(2..100);
            let change = random.usize(..revisions);
            let broken = Vec::from_iter((0..random.usize(..60)).map(|_| random.usize(..revisions - 1)));
            let (before, after) = search(revisions, change, &broken, random.bool()).0;
            assert!(before.is_none_or(|at| at < change && !broken.contains(&at)));
            assert!(after >= change && !broken.contains(&after));
            let range = Vec::from_iter(before.map_or(0, |at| at + 1)..after);
            let island = range.split(|at| broken.contains(at)).map(<[_]>::len).max().unwrap();
            assert!(island == 0 || island * ISLAND_SHARE < range.len());
        }
    }

    #[test]
    fn a_long_past_that_does_not_build_costs_little() {
        let (bounds, builds) = search(4000, 3900, &Vec::from_iter(0..3500), false);
        assert_eq!(bounds, (Some(3899), 3900));
        assert!(builds <= 13);
    }
}
