//! The most frequent values among counts that only grow.

use std::collections::HashMap;
use std::hash::BuildHasher;

use crashyard_shared::api::Share;

pub(super) const MAX_SHARES: usize = 50;

#[derive(Clone, Default)]
pub(super) struct Ranking {
    /// By a keyed hash of the value. Only a value that grows can enter the top, and then its text is at hand.
    counts: HashMap<u64, i64>,
    /// Most frequent first, then by value.
    top: Vec<(i64, String)>,
}

impl Ranking {
    /// The empty value is left out.
    pub fn add(&mut self, value: &str, more: i64) {
        if value.is_empty() {
            return;
        }
        let key = self.counts.hasher().hash_one(value);
        let count = self.counts.entry(key).or_default();
        let before = -*count;
        *count += more;
        let place =
            |top: &[(i64, String)], rank| top.binary_search_by(|it| (it.0, &*it.1).cmp(&(rank, value)));
        if let Ok(at) = place(&self.top, before) {
            self.top.remove(at);
        }
        if let Err(at @ ..MAX_SHARES) = place(&self.top, -*count) {
            self.top.insert(at, (-*count, value.into()));
            self.top.truncate(MAX_SHARES);
        }
    }

    pub fn distinct(&self) -> usize {
        self.counts.len()
    }

    pub fn shares(&self) -> impl Iterator<Item = Share> {
        self.top.iter().map(|(rank, value)| Share { value: value.clone(), count: -rank })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_sorting_all_counts() {
        let (mut random, mut ranking) = (fastrand::Rng::with_seed(1), Ranking::default());
        let mut counts: HashMap<String, i64> = HashMap::new();
        for _ in 0..1000 {
            let (value, more) = (random.usize(..150).to_string(), random.i64(1..4));
            ranking.add(&value, more);
            *counts.entry(value).or_default() += more;
            let mut sorted = Vec::from_iter(counts.iter().map(|(value, count)| (-count, value.clone())));
            sorted.sort();
            sorted.truncate(MAX_SHARES);
            assert_eq!((&ranking.top, ranking.distinct()), (&sorted, counts.len()));
        }
    }
}
