//! Disjoint sets of indexes.

use foldhash::HashMap;
use std::hash::Hash;

pub struct Partition {
    parent: Vec<usize>,
}

impl Partition {
    pub fn new(size: usize) -> Self {
        Self { parent: (0..size).collect() }
    }

    /// The least index of the set that holds `index`.
    pub fn root(&mut self, mut index: usize) -> usize {
        while self.parent[index] != index {
            self.parent[index] = self.parent[self.parent[index]];
            index = self.parent[index];
        }
        index
    }

    /// Whether the two were apart.
    pub fn join(&mut self, a: usize, b: usize) -> bool {
        let (a, b) = (self.root(a), self.root(b));
        self.parent[a.max(b)] = a.min(b);
        a != b
    }

    /// Whether any were apart.
    pub fn join_all(&mut self, members: &[usize]) -> bool {
        members.windows(2).filter(|pair| self.join(pair[0], pair[1])).count() > 0
    }

    pub fn sets(&mut self) -> Vec<Vec<usize>> {
        classes(0..self.parent.len(), |index| Some(self.root(index)))
    }
}

/// The items that share a label, in order of first appearance. Items without a label are left out.
pub fn classes<Label: Hash + Eq>(
    items: impl IntoIterator<Item = usize>,
    mut label: impl FnMut(usize) -> Option<Label>,
) -> Vec<Vec<usize>> {
    labelled(items.into_iter().filter_map(|item| Some((label(item)?, item))))
}

/// As [`classes`], for items that may have several labels.
pub fn labelled<Label: Hash + Eq>(pairs: impl IntoIterator<Item = (Label, usize)>) -> Vec<Vec<usize>> {
    let mut numbers = HashMap::default();
    let mut classes: Vec<Vec<usize>> = Vec::new();
    for (label, item) in pairs {
        let number = *numbers.entry(label).or_insert(classes.len());
        if number == classes.len() {
            classes.push(Vec::new());
        }
        classes[number].push(item);
    }
    classes
}

pub fn count_distinct<T: Hash + Eq>(items: impl IntoIterator<Item = T>) -> usize {
    items.into_iter().collect::<foldhash::HashSet<T>>().len()
}
