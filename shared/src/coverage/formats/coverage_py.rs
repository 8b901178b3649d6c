//! `coverage json`, of coverage.py. It has no hit counts: a line that ran counts 1.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{Error, MapAccess};

use super::Fault;
use super::json::{Fields, list};
use super::number::Number;
use super::sink::Sink;

/// The object `files`, whose keys are paths.
pub struct Files<'a, 's>(pub &'a mut Sink<'s>);

/// A line's number, in a quarter of the memory.
#[derive(Clone, Copy, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(from = "Number")]
struct Place(i32);

impl From<Number> for Place {
    fn from(number: Number) -> Self {
        Self(number.0.clamp(i32::MIN.into(), i32::MAX.into()) as i32)
    }
}

impl From<Place> for Number {
    fn from(place: Place) -> Self {
        Self(place.0.into())
    }
}

#[derive(Deserialize)]
struct Region {
    #[serde(deserialize_with = "list")]
    executed_lines: Vec<Place>,
    #[serde(deserialize_with = "list")]
    missing_lines: Vec<Place>,
    #[serde(default, deserialize_with = "list")]
    excluded_lines: Vec<Place>,
    /// From which line to which. A negative one leaves the function.
    #[serde(default, deserialize_with = "list")]
    executed_branches: Vec<(Place, Place)>,
    #[serde(default, deserialize_with = "list")]
    missing_branches: Vec<(Place, Place)>,
    start_line: Option<Place>,
    /// The one without a name is the module's own code.
    #[serde(default)]
    functions: BTreeMap<Box<str>, Function>,
}

#[derive(Deserialize)]
#[serde(from = "Region")]
struct Function {
    /// `None` if it has no lines.
    start: Option<Place>,
    ran: bool,
}

impl From<Region> for Function {
    fn from(region: Region) -> Self {
        let first = region.executed_lines.iter().chain(&region.missing_lines).min();
        Self {
            start: first.map(|first| region.start_line.unwrap_or(*first)),
            ran: !region.executed_lines.is_empty(),
        }
    }
}

impl Fields for Files<'_, '_> {
    fn field<'de, M: MapAccess<'de>>(&mut self, path: &str, map: &mut M) -> Result<(), M::Error> {
        add(self.0, path, map.next_value()?).map_err(M::Error::custom)
    }
}

fn add(sink: &mut Sink, path: &str, mut file: Region) -> Result<(), Fault> {
    file.excluded_lines.sort_unstable();
    let outcomes = [
        (1, &file.executed_lines, &file.executed_branches),
        (0, &file.missing_lines, &file.missing_branches),
    ];
    for (count, lines, branches) in outcomes {
        for line in lines.iter().filter(|line| file.excluded_lines.binary_search(line).is_err()) {
            sink.line((*line).into(), Number(count))?;
        }
        for (from, to) in branches {
            sink.branch((*from).into(), u32::from(to.0 < 0), to.0.unsigned_abs(), Number(count))?;
        }
    }
    for (name, Function { start, ran }) in file.functions.into_iter().filter(|(name, _)| !name.is_empty()) {
        start.map_or(Ok(()), |start| sink.function(&name, start.into(), Number(ran.into())))?;
    }
    sink.end_file(path)
}
