//! What a campaign's finds say about what it has not found.
//!
//! Crashes are taken as independent draws from a fixed population of bugs. A greybox fuzzer breaks
//! that in two ways: its corpus grows, and it drops crashes that cover nothing new.

#[cfg(test)]
mod simulation;

/// Below this many crashes, one more crash moves the estimates too far to act on them.
pub const ENOUGH_CRASHES: u64 = 30;

/// Of the normal distribution: 95% lies within the first, and below the second.
const Z_TWO_SIDED: f64 = 1.96;
const Z_ONE_SIDED: f64 = 1.645;

/// How often each known bug has crashed.
pub struct Finds {
    counts: Vec<u64>,
}

/// With its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Finds {
    pub fn new(crashes_by_bug: impl IntoIterator<Item = u64>) -> Self {
        Self { counts: crashes_by_bug.into_iter().filter(|&count| count > 0).collect() }
    }

    pub fn crashes(&self) -> u64 {
        self.counts.iter().sum()
    }

    pub fn bugs(&self) -> u64 {
        self.counts.len() as u64
    }

    /// How many bugs crashed exactly `times` times.
    pub fn seen(&self, times: u64) -> u64 {
        self.counts.iter().filter(|&&count| count == times).count() as u64
    }

    /// Few crashes, or hardly a repeat among them: then nothing shows how large the population is.
    pub fn is_thin(&self) -> bool {
        self.crashes() < ENOUGH_CRASHES || self.seen(1) * 10 > self.crashes() * 9
    }

    /// Good-Turing: the chance that the next crash is a bug not seen yet.
    pub fn chance_of_new_bug(&self) -> Option<f64> {
        (self.crashes() > 0).then(|| self.seen(1) as f64 / self.crashes() as f64)
    }

    /// The most that the chance of a new bug can be for each of `trials`, with 95% confidence.
    /// The trials are the crashes, or all executions.
    pub fn bound_on_new_bug(&self, trials: u64) -> Option<f64> {
        // The truth varies with the sample too, which is what the doubletons add (Esty's variance).
        let variance = self.seen(1) + 2 * self.seen(2);
        chance(self.seen(1) as f64 + margin(variance), trials)
    }

    /// Chao1: how many bugs have not been seen. It is a lower bound where bugs differ in rarity.
    pub fn unseen_bugs(&self) -> Option<Estimate> {
        let crashes = Some(self.crashes() as f64).filter(|&crashes| crashes > 0.0)?;
        let (f1, f2) = (self.seen(1) as f64, self.seen(2) as f64);
        let k = (crashes - 1.0) / crashes;
        let (value, variance) = if f2 > 0.0 {
            let ratio = f1 / f2;
            let terms = k / 2.0 * ratio.powi(2) + k * k * ratio.powi(3) + k * k / 4.0 * ratio.powi(4);
            (k * f1 * f1 / (2.0 * f2), f2 * terms)
        } else {
            let value = k * f1 * (f1 - 1.0).max(0.0) / 2.0;
            let total = self.bugs() as f64 + value;
            (value, value + k * k / 4.0 * (f1 * (2.0 * f1 - 1.0).powi(2) - f1.powi(4) / total))
        };
        if value == 0.0 {
            return Some(Estimate { value, low: 0.0, high: self.most_unseen_when_none_expected(crashes) });
        }
        // The interval is log-normal, since the number cannot be negative.
        let spread = (Z_TWO_SIDED * (1.0 + variance.max(0.0) / (value * value)).ln().sqrt()).exp();
        Some(Estimate { value, low: value / spread, high: value * spread })
    }

    /// A bug seen `i` times would have been missed with a chance of about e^-i.
    fn most_unseen_when_none_expected(&self, crashes: f64) -> f64 {
        let sum = |term: fn(f64) -> f64| self.counts.iter().map(|&count| term(count as f64)).sum::<f64>();
        let bugs = self.bugs() as f64;
        let missed = sum(|i| (-i).exp()) / bugs;
        let variance = sum(|i| (-i).exp() - (-2.0 * i).exp()) - sum(|i| i * (-i).exp()).powi(2) / crashes;
        (bugs + Z_TWO_SIDED * variance.max(0.0).sqrt()) / (1.0 - missed) - bugs
    }
}

/// The most that the chance of new coverage can be for each execution, with 95% confidence, after
/// `executions` without any. The corpus is fixed while nothing is found, so these are fair draws.
pub fn bound_on_new_coverage(executions: u64) -> Option<f64> {
    chance(margin(0), executions)
}

/// How far a Poisson mean can lie above a count, by Wilson and Hilferty; 3 where nothing happened.
fn margin(count: u64) -> f64 {
    let next = count as f64 + 1.0;
    let most = next * (1.0 - 1.0 / (9.0 * next) + Z_ONE_SIDED / (3.0 * next.sqrt())).powi(3);
    (most - count as f64).max(3.0)
}

fn chance(events: f64, trials: u64) -> Option<f64> {
    (trials > 0).then(|| (events / trials as f64).min(1.0))
}
