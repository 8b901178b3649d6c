//! JaCoCo XML. It has no hit counts: a line on which any instruction ran counts 1.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::mem;

use super::Fault;
use super::number::Number;
use super::sink::Sink;
use super::xml::{Element, Elements};

const UNSAID: &str =
    "the report counts covered lines, but does not say which they are; from gcovr, send --json or --lcov";

#[derive(Default)]
pub struct Jacoco {
    groups: Vec<String>,
    package: String,
    /// Of the open `class` or `sourcefile`.
    file_name: String,
    method: Option<(String, Number)>,
    /// Whether any line of the open file ran, once it has listed one.
    any_line_ran: Option<bool>,
    /// By the hash of a path that has groups in front, the length of those.
    group_lengths: HashMap<u64, u16>,
}

impl Jacoco {
    fn end_file(&mut self, sink: &mut Sink) -> Result<(), Fault> {
        let name = mem::take(&mut self.file_name);
        self.any_line_ran = None;
        if name.is_empty() {
            return Ok(());
        }
        let Some(short) = sink.checked(&format!("./{}/{name}", self.package)) else { return Ok(()) };
        let Some(long) = sink.checked(&format!("./{}/{short}", self.groups.join("/"))) else { return Ok(()) };
        if long.len() > short.len() {
            self.group_lengths.insert(hash(&long), (long.len() - short.len()) as u16);
        }
        sink.end_file_as(long)
    }

    /// A file keeps its groups in its path only if another module has a file of the same name.
    fn drop_groups(&self, sink: &mut Sink) {
        let short = |long: &str| {
            let length = self.group_lengths.get(&hash(long)).copied().unwrap_or_default();
            long.get(length.into()..).unwrap_or(long).to_owned()
        };
        let mut all = Vec::from_iter(sink.coverage.paths().map(|long| hash(&short(long))));
        all.sort_unstable();
        let is_alone = |hash: u64| all.get(all.partition_point(|it| *it < hash) + 1) != Some(&hash);
        sink.coverage.rename(|long| Some(short(long)).filter(|short| is_alone(hash(short))));
    }
}

/// It stands for the path, of which a second and third copy would take too much memory.
fn hash(path: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(path.as_bytes());
    hasher.finish()
}

fn counts_covered_lines(counter: &Element) -> Result<bool, Fault> {
    Ok(counter.text("type")? == "LINE" && counter.numbers(["covered"])?[0].0 > 0)
}

impl Elements for Jacoco {
    fn open(&mut self, element: &Element, sink: &mut Sink) -> Result<(), Fault> {
        match element.name() {
            "group" => self.groups.push(element.text("name")?),
            "package" => self.package = element.text("name")?,
            "class" => self.file_name = element.text("sourcefilename")?,
            "sourcefile" => self.file_name = element.text("name")?,
            _ if self.file_name.is_empty() => {}
            "method" => self.method = Some((element.text("name")?, element.numbers(["line"])?[0])),
            "counter" if self.any_line_ran == Some(false) && counts_covered_lines(element)? => {
                return Err(UNSAID.into());
            }
            "counter" => {
                if let Some((name, line)) = &self.method
                    && element.text("type")? == "METHOD"
                {
                    sink.function(name, *line, element.numbers(["covered"])?[0])?;
                }
            }
            "line" => {
                let [line, ran, taken, missed] = element.numbers(["nr", "ci", "cb", "mb"])?;
                self.any_line_ran = Some(self.any_line_ran == Some(true) || ran.0 > 0);
                sink.line(line, ran.min(Number(1)))?;
                sink.branch_tally(line, taken.small(), taken.small().saturating_add(missed.small()))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, name: &str, sink: &mut Sink) -> Result<(), Fault> {
        match name {
            "group" => drop(self.groups.pop()),
            "method" => self.method = None,
            "class" | "sourcefile" => self.end_file(sink)?,
            "report" => self.drop_groups(sink),
            _ => {}
        }
        Ok(())
    }
}
