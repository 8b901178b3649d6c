//! Which commit contains which, for many pairs. Git walks the history anew for each.

use std::collections::HashMap;

use super::CommitId;

/// Rows of [`Walker`] have a byte for each commit.
const MAX_KEPT_BYTES: usize = 32 << 20;

/// Commits with all of their ancestors. Each is numbered after its parents, so it only ever grows.
#[derive(Default)]
pub struct Graph {
    numbers: HashMap<CommitId, u32>,
    /// Of all commits, one after the other.
    parents: Vec<u32>,
    /// For each commit: where its parents end, and the first root that it contains.
    nodes: Vec<(u32, u32)>,
}

impl Graph {
    /// Adds the commit if it is new. `None` if some of its history cannot be read.
    pub fn number(
        &mut self,
        commit: CommitId,
        parents_of: impl Fn(CommitId) -> Option<Vec<CommitId>>,
    ) -> Option<usize> {
        if let Some(&number) = self.numbers.get(&commit) {
            return Some(number as usize);
        }
        let mut path = vec![(commit, parents_of(commit)?)];
        while let Some((last, parents)) = path.last() {
            if let Some(&parent) = parents.iter().find(|parent| !self.numbers.contains_key(parent)) {
                path.push((parent, parents_of(parent)?));
                continue;
            }
            let (number, start) = (self.nodes.len() as u32, self.parents.len());
            self.parents.extend(parents.iter().map(|parent| self.numbers[parent]));
            let root = self.parents[start..].iter().map(|&parent| self.nodes[parent as usize].1).min();
            self.nodes.push((self.parents.len() as u32, root.unwrap_or(number)));
            self.numbers.insert(*last, number);
            path.pop();
        }
        Some(self.nodes.len() - 1)
    }

    /// If not, they may still share a later root.
    pub fn share_first_root(&self, one: usize, other: usize) -> bool {
        self.nodes[one].1 == self.nodes[other].1
    }

    fn parents(&self, commit: usize) -> impl Iterator<Item = usize> {
        let start = commit.checked_sub(1).map_or(0, |before| self.nodes[before].0);
        self.parents[start as usize..self.nodes[commit].0 as usize].iter().map(|&parent| parent as usize)
    }

    /// Whether `commit` contains each of the commits from `first` up to itself.
    fn ancestors(&self, first: usize, commit: usize) -> Vec<bool> {
        let mut reached = vec![false; commit - first + 1];
        reached[commit - first] = true;
        for at in (first..=commit).rev() {
            if reached[at - first] {
                self.parents(at).filter(|&it| it >= first).for_each(|parent| reached[parent - first] = true);
            }
        }
        reached
    }

    /// For every commit, whether it is an ancestor or a descendant of `commit`.
    fn kin(&self, commit: usize) -> Vec<bool> {
        let mut kin = self.ancestors(0, commit);
        for at in commit + 1..self.nodes.len() {
            kin.push(self.parents(at).any(|parent| parent >= commit && kin[parent]));
        }
        kin
    }
}

/// Walks between two commits, until the walks from one commit have cost as much as finding all of its kin. So
/// both comparing neighbours and comparing all with a few take linear time.
#[derive(Default)]
pub struct Walker {
    walked: HashMap<usize, usize>,
    kin: HashMap<usize, Vec<bool>>,
}

impl Walker {
    /// Whether one of the two contains the other. That is the one with the higher number.
    pub fn are_in_line(&mut self, graph: &Graph, one: usize, other: usize) -> bool {
        let known = |of, to: usize| self.kin.get(&of)?.get(to).copied();
        if let Some(answer) = known(one, other).or_else(|| known(other, one)) {
            return answer;
        }
        let size = graph.nodes.len();
        for end in [one, other] {
            let walked = self.walked.entry(end).or_default();
            *walked += one.abs_diff(other);
            if *walked > 2 * size {
                *walked = 0;
                if self.kin.len() * size > MAX_KEPT_BYTES {
                    self.kin.clear();
                }
                self.kin.insert(end, graph.kin(end));
            }
        }
        graph.ancestors(one.min(other), one.max(other))[0]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_agrees_with_the_closure_of_any_history_in_any_order_of_asking() {
        let mut random = fastrand::Rng::with_seed(1);
        let id = |commit: usize| CommitId::from_bytes(&[commit as u8; 20]).unwrap();
        for _ in 0..20 {
            let (mut parents, mut contained) = (Vec::<Vec<usize>>::new(), Vec::<BTreeSet<usize>>::new());
            for commit in 0..60_usize {
                let count = if commit == 0 { 0 } else { [0, 1, 1, 1, 1, 1, 2, 3][random.usize(..8)] };
                parents.push((0..count).map(|_| random.usize(commit.saturating_sub(6)..commit)).collect());
                let inherited = parents[commit].iter().flat_map(|&parent| contained[parent].clone());
                contained.push(inherited.chain([commit]).collect());
            }
            let read =
                |of: CommitId| Some(parents[of.as_bytes()[0] as usize].iter().copied().map(id).collect());
            let (mut graph, mut walker) = (Graph::default(), Walker::default());
            for _ in 0..3000 {
                let (one, other) = (random.usize(..60), random.usize(..60));
                let [left, right] = [one, other].map(|commit| graph.number(id(commit), read).unwrap());
                let is_in_line = walker.are_in_line(&graph, left, right);
                assert_eq!(is_in_line && left <= right, contained[other].contains(&one));
            }
        }
    }
}
