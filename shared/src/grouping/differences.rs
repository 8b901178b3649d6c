//! Where the members of one group differ.

use std::collections::BTreeSet;

use super::evidence::Evidence;
use super::explain::listed;
use super::fault::Fault;
use super::places::Place;

/// Sentences on what varies among a group's crashes. Empty if nothing does.
pub fn differences(members: &[Evidence]) -> Vec<String> {
    let mut sentences = Vec::new();
    let mut compare = |opening: &str, value: &dyn Fn(&Evidence) -> Option<String>| {
        let values: BTreeSet<String> = members.iter().filter_map(value).collect();
        let differs = values.len() > 1;
        if differs {
            sentences.push(format!("{opening} {}.", listed(values.into_iter().collect())));
        }
        differs
    };
    let name = |stack: &[Place], depth: usize| stack.get(depth).map(Place::to_string);
    compare("They are reported as", &|it| Some(it.kind.clone()));
    compare("There are", &|it| it.write.map(|write| if write { "writes" } else { "reads" }.into()));
    if members.iter().all(|it| it.fault == Fault::Recursion) {
        let cycle = |it: &Evidence| it.stack.iter().map(Place::to_string).collect::<Vec<_>>().join(" + ");
        compare("The cycles are", &|it| Some(cycle(it)));
        return sentences;
    }
    if !compare("They crash in", &|it| name(&it.stack, 0)) {
        compare("The crash is at", &|it| it.stack.first().filter(|top| top.line != 0).map(Place::position));
        let deepest = members.iter().map(|it| it.stack.len()).max().unwrap_or(0);
        for depth in 1..deepest {
            let callee = members.iter().filter_map(|it| name(&it.stack, depth - 1)).min().unwrap_or_default();
            if compare(&format!("The paths part at {callee}, which is called by"), &|it| {
                name(&it.stack, depth)
            }) {
                break;
            }
        }
    }
    compare("The variable is", &|it| it.variable.clone());
    compare("The memory comes from", &|it| name(&it.allocation, 0));
    compare("The free is called by", &|it| name(&it.related, 1).filter(|_| it.fault == Fault::Freed));
    compare("The messages are", &|it| {
        (it.fault.is_exact() && !it.message.is_empty()).then(|| format!("“{}”", it.message))
    });
    sentences
}
