//! Grouping crashes into bugs, from their reports alone.
//!
//! Each report is reduced to its [`Evidence`]. [`group`] then sorts a set of evidence by the place that
//! its fault points to (`sites`, `loops`), joins places that are one bug seen in two ways (`blocks`, `bridges`, `lost`),
//! and says what it did (`explain`, `similar`). Where the logs cannot decide, crashes stay apart.
//! A server keeps evidence once for each variant (`variant`), and follows its lines from build to build (`carry`).

mod blocks;
mod bridges;
pub mod carry;
mod crash;
mod differences;
mod evidence;
mod explain;
mod fault;
mod helpers;
mod ignore;
mod loops;
mod lost;
mod memory;
mod messages;
mod names;
mod partition;
mod places;
mod similar;
mod sites;
mod statements;
mod variant;

pub use differences::{differences, distinctions};
pub use evidence::Evidence;
pub use ignore::IgnoreList;
pub use partition::Partition;
pub use variant::{PathKey, Position};

/// Rises whenever the same reports may give other evidence, keys or groups.
pub const GROUPING_VERSION: i64 = 9;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grouping {
    pub groups: Vec<Group>,
    pub similar: Vec<Similar>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// Indexes into the evidence, ascending.
    pub members: Vec<usize>,
    pub title: String,
    /// Why the members are together, in sentences.
    pub reason: String,
}

/// Two groups that are possibly one bug. `a` and `b` index [`Grouping::groups`], and `a < b`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Similar {
    pub a: usize,
    pub b: usize,
    pub reason: String,
}

/// Whether the order of the report's frames is chance.
pub fn is_stack_overflow(report: &crate::report::Report) -> bool {
    fault::Fault::of(report) == fault::Fault::Recursion
}

/// Groups one product's crashes. Neither the order of `evidence` nor repeats in it change the result.
pub fn group(evidence: &[Evidence]) -> Grouping {
    let mut distinct: Vec<&Evidence> = evidence.iter().collect();
    distinct.sort_unstable();
    distinct.dedup();
    let mut crashes = crash::resolve(&distinct);
    blocks::unmask_strays(&mut crashes);

    let mut findings = sites::find(&crashes);
    findings.extend(loops::find(&crashes));
    findings.extend(blocks::swept(&crashes));
    let mut partition = Partition::new(crashes.len());
    for finding in &findings {
        partition.join_all(&finding.members);
    }
    let notes = bridges::build(&crashes, &mut partition);
    for same_key in partition::classes(0..crashes.len(), |index| Some(distinct[index].key())) {
        partition.join_all(&same_key);
    }

    let sets = partition.sets();
    let mut group_of = vec![0; crashes.len()];
    for (number, set) in sets.iter().enumerate() {
        set.iter().for_each(|&index| group_of[index] = number);
    }
    let mut groups = explain::describe(&crashes, &findings, &notes, &group_of, sets.len());
    for (member, item) in evidence.iter().enumerate() {
        let (Ok(index) | Err(index)) = distinct.binary_search(&item);
        groups[group_of[index]].members.push(member);
    }
    Grouping { groups, similar: similar::find(&crashes, &group_of, sets.len()) }
}
