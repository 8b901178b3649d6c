//! Cobertura XML, from gcovr, coverage.py, grcov and others.

use super::Fault;
use super::number::Number;
use super::sink::Sink;
use super::xml::{Element, Elements};
use crate::coverage::file::push;
use crate::coverage::limits::{MAX_FILE_BYTES, MAX_PATH_BYTES};
use crate::coverage::normalize_path;

const MAX_ROOTS: usize = 100;

#[derive(Default)]
pub struct Cobertura {
    /// The text so far of the open `source`.
    root: Option<String>,
    /// The file of the open `class`.
    path: Option<String>,
    method: Option<Method>,
    /// They repeat the class's own lines, and so count only if it has none.
    method_lines: Vec<Line>,
    has_own_lines: bool,
}

struct Line {
    number: Number,
    hits: Number,
    /// Taken, and all.
    branches: Option<(u32, u32)>,
}

impl Line {
    fn add_to(self, sink: &mut Sink) -> Result<(), Fault> {
        sink.line(self.number, self.hits)?;
        self.branches.map_or(Ok(()), |(taken, total)| sink.branch_tally(self.number, taken, total))
    }
}

struct Method {
    name: String,
    first_line: Option<Number>,
    calls: Number,
}

impl Elements for Cobertura {
    fn open(&mut self, element: &Element, sink: &mut Sink) -> Result<(), Fault> {
        match element.name() {
            "source" => self.root = Some(String::new()),
            "class" => self.path = Some(element.text("filename")?),
            "method" => {
                self.method = Some(Method { name: element.text("name")?, first_line: None, calls: Number(0) })
            }
            "line" if self.path.is_some() => {
                let [number, hits, conditions] =
                    element.attributes(["number", "hits", "condition-coverage"])?;
                let [number, hits] = [number, hits].map(|text| Number::parse(&text.unwrap_or_default()));
                let line =
                    Line { number: number?, hits: hits?, branches: conditions.and_then(|text| tally(&text)) };
                let Some(method) = &mut self.method else {
                    self.has_own_lines = true;
                    return line.add_to(sink);
                };
                method.first_line.get_or_insert(line.number);
                if method.calls.0 == 0 {
                    method.calls = line.hits.max(Number(0));
                }
                if size_of_val(&self.method_lines[..]) > MAX_FILE_BYTES {
                    return Err(format!(
                        "the methods of one class have over {} lines",
                        self.method_lines.len() - 1
                    ));
                }
                push(&mut self.method_lines, line);
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, name: &str, sink: &mut Sink) -> Result<(), Fault> {
        match name {
            "source" => {
                let root = self.root.take().filter(|_| sink.roots.len() < MAX_ROOTS);
                sink.roots.extend(root.map(|root| normalize_path(root.trim())));
                Ok(())
            }
            "class" => {
                let has_own_lines = std::mem::take(&mut self.has_own_lines);
                std::mem::take(&mut self.method_lines)
                    .into_iter()
                    .filter(|_| !has_own_lines)
                    .try_for_each(|line| line.add_to(sink))?;
                sink.end_file(&self.path.take().unwrap_or_default())
            }
            "method" => match self.method.take() {
                Some(Method { name, first_line: Some(line), calls }) => sink.function(&name, line, calls),
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn text(&mut self, text: &str) {
        if let Some(root) = self.root.as_mut().filter(|root| root.len() + text.len() < MAX_PATH_BYTES) {
            root.push_str(text);
        }
    }
}

/// From `50% (1/2)`.
fn tally(text: &str) -> Option<(u32, u32)> {
    let (taken, total) = text.split_once('(')?.1.split_once(')')?.0.split_once('/')?;
    Some((taken.trim().parse().ok()?, total.trim().parse().ok()?))
}
