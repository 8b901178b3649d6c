//! What people have decided about groups, laid over what [`super::group`] finds.
//!
//! Decisions name cohorts, which stay the same when a parser or the ignored frames change.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The sets that hold these cohorts are one.
    Together(Vec<i64>),
    /// The second cohorts leave a set that holds any of the first.
    Apart(Vec<i64>, Vec<i64>),
}

/// Each cohort's set, and the key of its evidence.
#[derive(Debug, Default)]
pub struct Sets<'a> {
    pub members: BTreeMap<i64, (usize, &'a str)>,
    /// No set has this number or a higher one.
    pub count: usize,
}

impl Sets<'_> {
    pub fn holding(&self, cohorts: &[i64]) -> HashSet<usize> {
        cohorts.iter().filter_map(|cohort| Some(self.members.get(cohort)?.0)).collect()
    }

    /// A later decision overrules an earlier one, so they are applied oldest first.
    pub fn apply(&mut self, decision: &Decision) {
        match decision {
            Decision::Together(cohorts) => {
                let joined = self.holding(cohorts);
                let Some(&into) = joined.iter().min() else { return };
                self.members.values_mut().filter(|it| joined.contains(&it.0)).for_each(|it| it.0 = into);
            }
            Decision::Apart(staying, leaving) => self.separate(staying, leaving),
        }
    }

    fn separate(&mut self, staying: &[i64], leaving: &[i64]) {
        let keys = |cohorts: &[i64]| -> HashSet<&str> {
            cohorts.iter().filter_map(|cohort| Some(self.members.get(cohort)?.1)).collect()
        };
        // Cohorts that came since go with those that have their key.
        let followers: HashSet<String> =
            keys(leaving).difference(&keys(staying)).map(|key| key.to_string()).collect();
        let (mixed, leaving): (_, HashSet<&i64>) = (self.holding(staying), leaving.iter().collect());
        for (cohort, (set, key)) in &mut self.members {
            if mixed.contains(set) && (leaving.contains(cohort) || followers.contains(*key)) {
                *set = self.count;
            }
        }
        self.count += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::{Apart, Together};
    use super::*;

    fn after(members: &[(usize, &str)], decisions: &[Decision]) -> Vec<usize> {
        let mut sets = Sets { members: (1..).zip(members.iter().copied()).collect(), count: 2 };
        decisions.iter().for_each(|decision| sets.apply(decision));
        sets.members.values().map(|member| member.0).collect()
    }

    #[test]
    fn a_later_cohort_follows_its_key_out_of_a_split_group() {
        let members = [(0, "a"), (0, "b"), (0, "b"), (0, "c")];
        assert_eq!(after(&members, &[Apart(vec![1], vec![2])]), [0, 2, 2, 0]);
    }

    #[test]
    fn the_last_decision_wins() {
        let members = [(0, "a"), (1, "b")];
        assert_eq!(after(&members, &[Apart(vec![1], vec![2]), Together(vec![1, 2])]), [0, 0]);
        assert_eq!(after(&members, &[Together(vec![1, 2]), Apart(vec![1], vec![2])]), [0, 2]);
    }

    #[test]
    fn a_split_holds_when_both_sides_come_to_have_one_key() {
        assert_eq!(after(&[(0, "a"), (0, "a"), (0, "a")], &[Apart(vec![1], vec![2])]), [0, 2, 0]);
    }
}
