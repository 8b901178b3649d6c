//! Folders and files in FuzzManager's JSON.

use crashyard_shared::api::coverage::{Node, Tally};
use crashyard_shared::coverage::{Coverage, FileCoverage, tree};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value, json};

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
pub fn counts(file: &FileCoverage) -> Vec<i128> {
    let length = file.lines.last().map_or(0, |line| line.number).max(file.listed_lines);
    let mut counts = vec![-1; length as usize];
    file.lines.iter().for_each(|line| counts[line.number as usize - 1] = line.count.into());
    counts
}

/// A node with all below it. Files have their counts if there is `coverage`, unpacked one at a time.
#[derive(Clone, Copy)]
pub struct Subtree<'a> {
    pub node: &'a Node,
    pub coverage: Option<&'a Coverage>,
}

struct Children<'a>(Subtree<'a>);

impl Serialize for Subtree<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        node_summary(self.node).iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        if self.node.folder {
            map.serialize_entry("children", &Children(*self))?;
        } else if let Some(file) = self.coverage.and_then(|all| all.get(tree::reported_path(&self.node.path)))
        {
            map.serialize_entry("coverage", &counts(&file))?;
        }
        map.end()
    }
}

impl Serialize for Children<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer
            .collect_map(self.0.node.children.iter().map(|node| (name(node), Subtree { node, ..self.0 })))
    }
}
