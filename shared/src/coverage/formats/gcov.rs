//! `gcov --json-format`: one document for each translation unit. gcovr's JSON has the same shape.

use std::mem;

use serde::Deserialize;
use serde::de::{MapAccess, SeqAccess};

use super::Fault;
use super::json::{Fields, each, list, objects_in, skip};
use super::number::Number;
use super::sink::{Sink, checked_path};
use crate::coverage::Coverage;
use crate::coverage::paths::resolve;

/// Holds its files until its end, as the folder that they are relative to may come after them.
#[derive(Default)]
pub struct Document {
    pub folder: Option<String>,
    files: Coverage,
}

impl Document {
    pub fn files<'de, S: SeqAccess<'de>>(&mut self, sink: &mut Sink, items: S) -> Result<(), S::Error> {
        mem::swap(&mut self.files, &mut sink.coverage);
        objects_in(items, File { sink, path: None })?;
        mem::swap(&mut self.files, &mut sink.coverage);
        Ok(())
    }

    pub fn end(&mut self, sink: &mut Sink) -> Result<(), Fault> {
        let mut files = mem::take(&mut self.files);
        let folder = self.folder.as_deref().unwrap_or_default();
        checked_path(&format!("{folder}/file"))?;
        files.rename(|path| Some(resolve(folder, path)));
        files.paths().try_for_each(|path| checked_path(path).map(drop))?;
        sink.coverage.merge(files);
        sink.coverage.check_limits()
    }
}

#[derive(Deserialize)]
struct Line {
    line_number: Number,
    count: Number,
    #[serde(default, deserialize_with = "list")]
    branches: Vec<Branch>,
    #[serde(default, rename = "gcovr/excluded")]
    excluded: bool,
    #[serde(default, rename = "gcovr/noncode")]
    noncode: bool,
}

#[derive(Deserialize)]
struct Branch {
    count: Number,
    #[serde(default, rename = "gcovr/excluded")]
    excluded: bool,
}

#[derive(Deserialize)]
struct Function {
    name: Option<String>,
    demangled_name: Option<String>,
    #[serde(default, alias = "lineno")]
    start_line: Number,
    #[serde(default)]
    execution_count: Number,
    #[serde(default, rename = "gcovr/excluded")]
    excluded: bool,
}

struct File<'a, 's> {
    sink: &'a mut Sink<'s>,
    path: Option<String>,
}

impl Fields for File<'_, '_> {
    fn field<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        match key {
            "file" => map.next_value().map(|path: Option<_>| self.path = Some(path.unwrap_or_default())),
            "lines" => each(map, |line: Line| {
                if line.excluded || line.noncode {
                    return Ok(());
                }
                for (index, branch) in (0..).zip(line.branches).filter(|(_, branch)| !branch.excluded) {
                    self.sink.branch(line.line_number, 0, index, branch.count)?;
                }
                self.sink.line(line.line_number, line.count)
            }),
            "functions" => each(map, |it: Function| {
                if it.excluded {
                    return Ok(());
                }
                let name = it.name.or(it.demangled_name).unwrap_or_default();
                self.sink.function(&name, it.start_line, it.execution_count)
            }),
            _ => skip(map),
        }
    }

    fn end(&mut self) -> Result<(), Fault> {
        let path = self.path.take().ok_or("an entry of \"files\" has no \"file\", which gcov's JSON has")?;
        self.sink.checked(&path).map_or(Ok(()), |_| self.sink.end_file_as(path))
    }
}
