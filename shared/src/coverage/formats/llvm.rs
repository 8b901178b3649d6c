//! `llvm-cov export`. It has no line counts: they follow from the segments, as in `llvm-cov show`.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::MapAccess;

use super::Fault;
use super::json::{Fields, Leading, each, first, hold, list, objects, skip};
use super::number::Number;
use super::sink::Sink;
use crate::coverage::file::push;
use crate::coverage::{Coverage, normalize_path};

/// More than fit into the JSON of one file, as llvm-cov writes them.
const MAX_SEGMENTS: usize = 8_000_000;

pub fn exports<'de, M: MapAccess<'de>>(sink: &mut Sink, map: &mut M) -> Result<(), M::Error> {
    objects(map, Export { sink, has_files: false, early: Vec::new(), untaken: Untaken::default() })
}

struct Export<'a, 's> {
    sink: &'a mut Sink<'s>,
    has_files: bool,
    /// Those that came before the files, as they do only in JSON that another program has rewritten.
    early: Vec<Function>,
    untaken: Untaken,
}

/// A file lists constant conditions, as in `while (0)`, among its branches that went neither way.
/// llvm-cov counts only those that a function lists too. These stand in if the export has no functions.
#[derive(Default)]
struct Untaken {
    by_file: Coverage,
    has_functions: bool,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    count: Number,
    #[serde(rename = "filenames", deserialize_with = "first")]
    file: Option<String>,
    #[serde(rename = "regions", deserialize_with = "first")]
    region: Option<Leading<1>>,
    #[serde(default, deserialize_with = "list")]
    branches: Vec<Branch>,
}

impl Fields for Export<'_, '_> {
    fn field<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        let (sink, untaken) = (&mut *self.sink, &mut self.untaken);
        untaken.has_functions |= key == "functions";
        match key {
            "files" => {
                self.has_files = true;
                let (path, segments, own_untaken) = Default::default();
                objects(map, File { sink, untaken, path, segments, own_untaken, since_llvm_18: false })
            }
            "functions" if self.has_files => each(map, |function| add_function(sink, &function)),
            // The size of one item bounds these together.
            "functions" => each(map, |mut function: Function| {
                function.branches.retain(is_untaken);
                function.branches.shrink_to_fit();
                hold(&mut self.early, function)
            }),
            _ => skip(map),
        }
    }

    fn end(&mut self) -> Result<(), Fault> {
        self.has_files = false;
        let Untaken { by_file, has_functions } = std::mem::take(&mut self.untaken);
        if !has_functions {
            self.sink.coverage.merge(by_file);
            self.sink.coverage.check_limits()?;
        }
        self.early.drain(..).try_for_each(|function| add_function(self.sink, &function))
    }
}

fn add_function(sink: &mut Sink, function: &Function) -> Result<(), Fault> {
    sink.budget.item_done();
    // Functions are listed even for files that were filtered out.
    let path = function.file.as_ref().filter(|path| sink.coverage.contains(&normalize_path(path)));
    let Some((path, Leading([line]))) = path.zip(function.region.as_ref()) else { return Ok(()) };
    // A static function has its translation unit in front. Objective-C's colons are the name's own.
    let name = function.name.rsplit_once([':', ';']).filter(|_| !function.name.ends_with(']'));
    sink.function(name.map_or(&function.name, |(_, name)| name), *line, function.count)?;
    let mut own = function.branches.iter().filter(|branch| is_untaken(branch) && !is_in_macro(branch));
    own.try_for_each(|branch| add_own_branch(sink, branch))?;
    sink.end_file(path)
}

/// Holds from its place to the next one's.
#[derive(Clone, Copy)]
struct Segment {
    line: u32,
    column: u32,
    /// As an option, these two would take a third more memory.
    count: u64,
    has_count: bool,
    enters_region: bool,
    gap: bool,
}

impl Segment {
    fn count(&self) -> Option<u64> {
        self.has_count.then_some(self.count)
    }
}

/// Line, column, last line, last column, count if true, count if false, and the macro expansion that it is in.
type Branch = Leading<7>;

fn is_in_macro(branch: &Branch) -> bool {
    branch.0[6].0 != 0
}

fn is_untaken(branch: &Branch) -> bool {
    (branch.0[4].0, branch.0[5].0) == (0, 0)
}

/// Instances of a template repeat a branch at the same column, and so add up.
fn add_branch(
    sink: &mut Sink,
    [line, column]: [Number; 2],
    ordinal: u32,
    branch: &Branch,
) -> Result<(), Fault> {
    let [.., if_true, if_false, _] = branch.0;
    sink.branch(line, column.small(), 2 * ordinal, if_true)?;
    sink.branch(line, column.small(), 2 * ordinal + 1, if_false)
}

fn add_own_branch(sink: &mut Sink, branch: &Branch) -> Result<(), Fault> {
    add_branch(sink, [branch.0[0], branch.0[1]], 0, branch)
}

#[derive(Deserialize)]
struct Expansion {
    source_region: Leading<2>,
    #[serde(default, deserialize_with = "list")]
    branches: Vec<Branch>,
}

struct File<'a, 's> {
    sink: &'a mut Sink<'s>,
    untaken: &'a mut Untaken,
    path: Option<String>,
    segments: Option<Vec<Segment>>,
    /// By line and column.
    own_untaken: Vec<[u32; 2]>,
    since_llvm_18: bool,
}

impl File<'_, '_> {
    fn add_lines(&mut self, segments: &[Segment]) -> Result<(), Fault> {
        let mut carried: Option<Segment> = None;
        for on_line in segments.chunk_by(|a, b| a.line == b.line) {
            let line = on_line[0].line;
            if let Some(Segment { line: from, count, has_count: true, .. }) = carried {
                self.sink.expand(line - from)?;
                (from + 1..line)
                    .try_for_each(|between| self.sink.line(Number(between.into()), count.into()))?;
            }
            if let Some(count) = line_count(carried, on_line, self.since_llvm_18) {
                self.sink.line(Number(line.into()), count.into())?;
            }
            carried = on_line.last().copied();
        }
        Ok(())
    }
}

/// The largest count of the region that reaches into the line and those that start on it.
fn line_count(carried: Option<Segment>, on_line: &[Segment], since_llvm_18: bool) -> Option<u64> {
    let entries = || on_line.iter().filter(|segment| segment.enters_region);
    let starts = entries().filter(|segment| !segment.gap).filter_map(Segment::count);
    let count = starts.chain(carried.and_then(|segment| segment.count())).max();
    if since_llvm_18 && entries().any(|segment| segment.has_count) {
        return Some(count.unwrap_or(0));
    }
    let skipped = on_line[0].enters_region && !on_line[0].has_count;
    count.filter(|_| !skipped)
}

impl Fields for File<'_, '_> {
    fn field<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        match key {
            "filename" => map.next_value().map(|path| self.path = path),
            "segments" => {
                let segments = self.segments.insert(Vec::new());
                each(map, |Leading([line, column, count, has_count, enters_region, gap])| {
                    if segments.len() == MAX_SEGMENTS {
                        return Err(format!("one file has over {MAX_SEGMENTS} segments"));
                    } else if let Some(line) = self.sink.line_number(line) {
                        let has_count = has_count.0 != 0;
                        let count = if has_count { self.sink.count(count) } else { 0 };
                        push(
                            segments,
                            Segment {
                                line,
                                column: column.small(),
                                count,
                                has_count,
                                enters_region: enters_region.0 != 0,
                                gap: gap.0 != 0,
                            },
                        );
                    }
                    Ok(())
                })
            }
            "branches" => each(map, |branch: Branch| {
                // Newer versions list a macro's branches at its definition too.
                if is_in_macro(&branch) {
                    return Ok(());
                } else if !is_untaken(&branch) {
                    return add_own_branch(self.sink, &branch);
                }
                hold(&mut self.own_untaken, [branch.0[0].small(), branch.0[1].small()])
            }),
            // A macro's branches belong to the line that uses it.
            "expansions" => each(map, |expansion: Expansion| {
                self.sink.budget.item_done();
                let mut branches = (1..).zip(&expansion.branches);
                branches.try_for_each(|(ordinal, branch)| {
                    add_branch(self.sink, expansion.source_region.0, ordinal, branch)
                })
            }),
            "mcdc_records" => {
                self.since_llvm_18 = true;
                skip(map)
            }
            _ => skip(map),
        }
    }

    fn end(&mut self) -> Result<(), Fault> {
        let path = self.path.take().ok_or("a file has no \"filename\", which llvm-cov's JSON has")?;
        let mut segments =
            self.segments.take().ok_or("the export has no lines; make it without -summary-only")?;
        if !segments.is_sorted_by_key(|segment| segment.line) {
            segments.sort_by_key(|segment| segment.line);
        }
        self.add_lines(&segments)?;
        // A condition that ran and went neither way is constant.
        let mut untaken: HashSet<_> = std::mem::take(&mut self.own_untaken).into_iter().collect();
        for ran in segments.into_iter().filter(|it| it.enters_region && it.count > 0) {
            untaken.remove(&[ran.line, ran.column]);
        }
        self.sink.end_file(&path)?;
        if untaken.is_empty() || !self.sink.coverage.contains(&normalize_path(&path)) {
            return Ok(());
        }
        std::mem::swap(&mut self.sink.coverage, &mut self.untaken.by_file);
        untaken
            .into_iter()
            .map(|place| place.map(|it| Number(it.into())))
            .try_for_each(|place| add_branch(self.sink, place, 0, &Leading(Default::default())))?;
        self.sink.end_file(&path)?;
        std::mem::swap(&mut self.sink.coverage, &mut self.untaken.by_file);
        Ok(())
    }
}
