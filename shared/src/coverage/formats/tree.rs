//! FuzzManager's own format, as CovReporter sends it: a tree of `children`, with an array of
//! counts at each leaf, in which -1 marks a line with no code.

use serde::de::{Error, MapAccess};

use super::Fault;
use super::json::{Fields, each, object, skip};
use super::number::Number;
use super::sink::{Sink, checked_path};

/// `prefix` is empty or ends with `/`. An absolute path starts with a folder that has no name.
pub fn children<'de, M: MapAccess<'de>>(sink: &mut Sink, prefix: &str, map: &mut M) -> Result<(), M::Error> {
    object(map, Children { sink, prefix })
}

struct Children<'a, 's> {
    sink: &'a mut Sink<'s>,
    prefix: &'a str,
}

impl Fields for Children<'_, '_> {
    fn field<'de, M: MapAccess<'de>>(&mut self, name: &str, map: &mut M) -> Result<(), M::Error> {
        object(map, Node { sink: self.sink, path: format!("{}{name}", self.prefix) })
    }
}

struct Node<'a, 's> {
    sink: &'a mut Sink<'s>,
    path: String,
}

impl Fields for Node<'_, '_> {
    fn field<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        match key {
            "children" => {
                checked_path(&format!("{}/file", self.path)).map_err(M::Error::custom)?;
                children(self.sink, &format!("{}/", self.path), map)
            }
            "coverage" => {
                let mut line = 0;
                each(map, |count: Option<Number>| -> Result<(), Fault> {
                    line += 1;
                    count
                        .filter(|count| count.0 != -1)
                        .map_or(Ok(()), |count| self.sink.line(Number(line), count))
                })?;
                self.sink.listed_lines(Number(line));
                self.sink.end_file(&self.path).map_err(M::Error::custom)
            }
            _ => skip(map),
        }
    }
}
