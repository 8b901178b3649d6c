//! Adds up reports of several formats. Each format numbers branches and names functions in its own
//! way, so only those of one format can be paired by their keys.

use std::collections::{BTreeMap, HashMap};

use super::limits::{MAX_ALL_PATH_BYTES, MAX_FILES};
use super::{Branch, Coverage, FileCoverage, Function};
use crate::report::function_name;

#[derive(Debug, Default)]
pub struct Sum {
    by_format: BTreeMap<String, Coverage>,
}

impl Sum {
    /// Where the reports of `format` add up.
    pub fn of_format(&mut self, format: &str) -> &mut Coverage {
        self.by_format.entry(format.to_owned()).or_default()
    }

    /// The format of all reports, if they have one.
    pub fn format(&self) -> Option<&str> {
        self.by_format.keys().next().filter(|_| self.by_format.len() == 1).map(String::as_str)
    }

    pub(super) fn parts(&mut self) -> impl Iterator<Item = &mut Coverage> {
        self.by_format.values_mut()
    }

    /// The formats are in memory side by side, and there is room for two that are at the limits.
    pub fn check_limits(&self) -> Result<(), String> {
        let parts = || self.by_format.values();
        parts().try_for_each(Coverage::check_limits)?;
        let (files, path_bytes) = (2 * MAX_FILES, 2 * MAX_ALL_PATH_BYTES);
        if parts().map(Coverage::len).sum::<usize>() > files
            || parts().map(Coverage::path_bytes).sum::<usize>() > path_bytes
        {
            return Err(format!(
                "the formats together have over {files} files or {} MiB of paths",
                path_bytes >> 20
            ));
        }
        Ok(())
    }

    pub fn total(self) -> Coverage {
        self.by_format.into_values().reduce(join).unwrap_or_default()
    }
}

fn join(one: Coverage, other: Coverage) -> Coverage {
    let mut joined = Coverage::default();
    for (path, file) in other.iter().filter(|(path, _)| !one.contains(path)) {
        joined.add_marked(path.to_owned(), file, other.is_unmapped(path));
    }
    for (path, mut file, unmapped) in one.into_files() {
        if let Some(FileCoverage { lines, branches, functions, listed_lines }) = other.get(&path) {
            joined.add(path.clone(), FileCoverage { lines, ..FileCoverage::default() });
            file.listed_lines = file.listed_lines.max(listed_lines);
            file.branches = best_branches(&file.branches, &branches);
            add_functions(&mut file.functions, functions);
        }
        let unmapped = unmapped || other.is_unmapped(&path);
        joined.add_marked(path, file, unmapped);
    }
    joined
}

/// Takes the branches of the report in which most were taken: that many surely were. It chooses line by
/// line only if both have them on the same lines, since tools place those of a long condition differently.
fn best_branches<'a>(one: &'a [Branch], other: &'a [Branch]) -> Vec<Branch> {
    let merit = |branches: &[Branch]| (branches.iter().filter(|it| it.count > 0).count(), branches.len());
    let better =
        |(one, other): (&'a [Branch], &'a [Branch])| if merit(other) > merit(one) { other } else { one };
    if !one.iter().map(|it| it.line).eq(other.iter().map(|it| it.line)) {
        return better((one, other)).to_vec();
    }
    let by_line = |all: &'a [Branch]| all.chunk_by(|a, b| a.line == b.line);
    by_line(one).zip(by_line(other)).flat_map(better).copied().collect()
}

/// A function is the nearest known one of its name, else the one that starts on its line.
fn add_functions(known: &mut Vec<Function>, mut others: Vec<Function>) {
    // The longer list tells apart what the other has as one, such as a template's instances.
    if others.len() > known.len() {
        std::mem::swap(known, &mut others);
    }
    // Of several in one place the busiest comes last and is kept, so that no other is said to have run.
    known.sort_by_key(|function| function.count);
    let (mut exact, mut by_name, mut by_line) = (HashMap::new(), BTreeMap::new(), HashMap::new());
    for (at, function) in known.iter().enumerate() {
        exact.insert((function.name.clone(), function.line), at);
        by_name.insert((plain_name(&function.name), function.line), at);
        by_line.extend((function.line > 0).then_some((function.line, at)));
    }
    for other in others {
        let namesake = || {
            let key = (plain_name(&other.name), other.line);
            let around = by_name.range(..=&key).next_back().into_iter().chain(by_name.range(&key..).next());
            let named = around.filter(|((name, _), _)| *name == key.0);
            named.min_by_key(|((_, line), _)| line.abs_diff(other.line)).map(|(_, at)| at)
        };
        let same =
            exact.get(&(other.name.clone(), other.line)).or_else(namesake).or(by_line.get(&other.line));
        match same {
            Some(&at) => known[at].count = known[at].count.saturating_add(other.count),
            None => known.push(other),
        }
    }
}

/// Demangled, and without the translation unit that llvm-cov writes before a static function.
pub fn plain_name(name: &str) -> String {
    let own = name.split_once([':', ';']).filter(|(unit, rest)| unit.contains('.') && !rest.starts_with(':'));
    let name = own.map_or(name, |(_, rest)| rest);
    function_name(name).unwrap_or_else(|| name.to_owned())
}
