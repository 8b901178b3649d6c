//! How much of something is covered.

use std::iter::Sum;
use std::ops::AddAssign;

use crate::wire;

wire! {
    #[derive(Copy, Default, Eq)]
    pub struct Tally {
        pub covered: i64,
        pub total: i64,
    }

    /// Branches and functions are 0 of 0 where the report had none.
    #[derive(Copy, Default, Eq)]
    pub struct Totals {
        pub lines: Tally,
        pub branches: Tally,
        pub functions: Tally,
    }
}

impl Tally {
    pub fn of(counts: impl Iterator<Item = u64>) -> Self {
        counts.fold(Self::default(), |tally, count| Self {
            covered: tally.covered + i64::from(count > 0),
            total: tally.total + 1,
        })
    }

    pub fn missed(self) -> i64 {
        self.total - self.covered
    }

    /// Hundredths of a percent, rounded down so that 100% means all. `None` with nothing to cover.
    pub fn basis_points(self) -> Option<i64> {
        (self.covered * 10_000).checked_div(self.total)
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.covered += other.covered;
        self.total += other.total;
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.lines += other.lines;
        self.branches += other.branches;
        self.functions += other.functions;
    }
}

impl Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}
