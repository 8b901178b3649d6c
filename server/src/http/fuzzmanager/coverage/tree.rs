//! Folders and files in FuzzManager's JSON.

use crashyard_shared::api::coverage::{Node, Tally};
use crashyard_shared::coverage::{Coverage, FileCoverage, tree};
use serde_json::{Map, Value, json};

use crate::error::Result;
use crate::services::coverage::subtree::Subtree;
use crate::services::streaming::Object;

/// How FuzzManager addresses the folder without a name, with which absolute paths start.
const UNMATCHED: &str = "<unmatched-prefix>";

/// Our path for one in a FuzzManager address.
pub fn our_path(path: &str) -> String {
    path.strip_prefix(UNMATCHED).map_or_else(|| path.to_owned(), |rest| format!("{}{rest}", tree::OUTSIDE))
}

pub fn name(node: &Node) -> &str {
    if node.path == tree::OUTSIDE { "" } else { &node.name }
}

/// The keys that every node has.
pub fn summary(name: Option<&str>, lines: Tally) -> Map<String, Value> {
    let percent = if lines.total == 0 { 0.0 } else { lines.covered as f64 * 100.0 / lines.total as f64 };
    let fields = [
        ("name", json!(name)),
        ("linesTotal", json!(lines.total)),
        ("linesCovered", json!(lines.covered)),
        ("linesMissed", json!(lines.missed())),
        ("coveragePercent", json!(rounded(percent))),
    ];
    fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

/// To two decimals, as Python does it.
pub fn rounded(number: f64) -> f64 {
    format!("{number:.2}").parse().unwrap_or_default()
}

pub fn node_summary(node: &Node) -> Map<String, Value> {
    summary((!node.path.is_empty()).then(|| name(node)), node.totals.lines)
}

/// One number for each line from the first: -1 where there is no code.
pub fn counts(file: &FileCoverage) -> impl Iterator<Item = i128> {
    let length = file.lines.last().map_or(0, |line| line.number).max(file.listed_lines);
    let mut lines = file.lines.iter().peekable();
    (1..=length).map(move |number| lines.next_if(|it| it.number == number).map_or(-1, |it| it.count.into()))
}

/// A node with all below it. Files have their counts if there is `coverage`, unpacked one at a time.
pub fn write(top: Subtree, coverage: Option<&Coverage>, out: &mut Object) -> Result {
    node_summary(&top.node).iter().try_for_each(|(key, value)| out.field(key, value))?;
    if !top.node.folder {
        let file = coverage.and_then(|all| all.get(tree::reported_path(&top.node.path)));
        return file.map_or(Ok(()), |file| out.items("coverage", counts(&file)));
    }
    out.object("children", |children| {
        top.each_child(|child| {
            let name = name(&child.node).to_owned();
            children.object(&name, |out| write(child, coverage, out))
        })
    })
}
