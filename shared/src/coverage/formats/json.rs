//! Walks JSON as a stream, and hands each document's fields to the format that they belong to.
//! Tools order keys as they like, so the first telling key decides the format.

use std::fmt;
use std::io::{BufReader, Read};
use std::marker::PhantomData;

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::error::Category;

use super::input::{Input, describe};
use super::mended::Mended;
use super::number::excerpt;
use super::sink::Sink;
use super::{CUT_OFF, Fault, ReadError, coverage_py, coveralls, gcov, llvm, tree};
use crate::coverage::Format;
use crate::coverage::file::push;

/// Of a list that is held whole.
const MAX_LIST_BYTES: usize = 64 << 20;

/// Reads one document, or several that follow each other.
pub fn read(input: Input, sink: &mut Sink) -> Result<Format, ReadError> {
    let mut passed = Vec::new();
    let format = documents(Mended::new(input, &mut passed), sink)?;
    sink.postscript =
        String::from_utf8_lossy(&passed).split(['\n', '\r']).find(|it| !it.is_empty()).map(excerpt);
    Ok(format)
}

fn documents(source: impl Read, sink: &mut Sink) -> Result<Format, ReadError> {
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(source));
    let mut format = None;
    loop {
        let document = Document { sink, format: &mut format, gcov: gcov::Document::default() };
        if let Err(error) = Object(document).deserialize(&mut json) {
            // A cut inside a number that is being skipped is reported as bad syntax.
            let cut_off = error.to_string().starts_with("invalid number") && json.end().is_ok();
            return Err(explain(error, cut_off));
        }
        match json.end() {
            Ok(()) => return format.ok_or(ReadError::Unknown),
            Err(error) if error.is_io() => return Err(explain(error, false)),
            Err(_) => sink.budget.item_done(),
        }
    }
}

fn explain(error: serde_json::Error, cut_off: bool) -> ReadError {
    let (line, column) = (error.line(), error.column());
    let cause = match error.classify() {
        category if cut_off || category == Category::Eof => CUT_OFF.to_owned(),
        Category::Io => describe(&error.into()),
        _ => error.to_string().trim_end_matches(&format!(" at line {line} column {column}")).to_owned(),
    };
    let cause = &cause[..cause.floor_char_boundary(300)];
    ReadError::At { line: line.max(1) as u64, cause: format!("{cause} (column {column})") }
}

struct Document<'a, 's> {
    sink: &'a mut Sink<'s>,
    format: &'a mut Option<Format>,
    gcov: gcov::Document,
}

impl Fields for Document<'_, '_> {
    fn field<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        let format = match key {
            "data" => llvm::exports(self.sink, map).map(|()| Format::LlvmCov)?,
            "files" => map.next_value_seed(Files(self))?,
            "source_files" => coveralls::files(self.sink, map).map(|()| Format::Coveralls)?,
            "children" => tree::children(self.sink, "", map).map(|()| Format::FuzzManager)?,
            "current_working_directory" => return map.next_value().map(|folder| self.gcov.folder = folder),
            "git" => return coveralls::git(self.sink, map),
            _ => return skip(map),
        };
        self.format.get_or_insert(format);
        Ok(())
    }

    fn end(&mut self) -> Result<(), Fault> {
        self.gcov.end(self.sink)
    }
}

/// gcov lists its `files`, and coverage.py keys them by path.
struct Files<'d, 'a, 's>(&'d mut Document<'a, 's>);

impl<'de> DeserializeSeed<'de> for Files<'_, '_, '_> {
    type Value = Format;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Format, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Files<'_, '_, '_> {
    type Value = Format;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the files of gcov's or coverage.py's JSON")
    }

    fn visit_unit<E>(self) -> Result<Format, E> {
        Ok(Format::Gcov)
    }

    fn visit_seq<S: SeqAccess<'de>>(self, items: S) -> Result<Format, S::Error> {
        self.0.gcov.files(self.0.sink, items).map(|()| Format::Gcov)
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Format, M::Error> {
        Object(coverage_py::Files(self.0.sink)).visit_map(map).map(|()| Format::CoveragePy)
    }
}

/// Takes an object's fields as they come.
pub trait Fields {
    /// Must read or [`skip`] the value.
    fn field<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error>;

    fn end(&mut self) -> Result<(), Fault> {
        Ok(())
    }
}

impl<F: Fields> Fields for &mut F {
    fn field<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        F::field(self, key, map)
    }

    fn end(&mut self) -> Result<(), Fault> {
        F::end(self)
    }
}

pub fn skip<'de, M: MapAccess<'de>>(map: &mut M) -> Result<(), M::Error> {
    map.next_value::<IgnoredAny>().map(drop)
}

/// Reads the next value, an object.
pub fn object<'de, M: MapAccess<'de>>(map: &mut M, fields: impl Fields) -> Result<(), M::Error> {
    map.next_value_seed(Object(fields))
}

/// Reads the next value, an array of large objects, each by the same `fields`.
pub fn objects<'de, M: MapAccess<'de>>(map: &mut M, fields: impl Fields) -> Result<(), M::Error> {
    map.next_value_seed(Array(Streamed(fields)))
}

/// As [`objects`], for an array that is open already.
pub fn objects_in<'de, S: SeqAccess<'de>>(items: S, fields: impl Fields) -> Result<(), S::Error> {
    Array(Streamed(fields)).visit_seq(items)
}

/// Reads the next value, an array of small items, one item at a time.
pub fn each<'de, M: MapAccess<'de>, T: DeserializeOwned>(
    map: &mut M,
    take: impl FnMut(T) -> Result<(), Fault>,
) -> Result<(), M::Error> {
    map.next_value_seed(Array(Whole(take, PhantomData)))
}

struct Object<F>(F);

impl<'de, F: Fields> DeserializeSeed<'de> for Object<F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de, F: Fields> Visitor<'de> for Object<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object of a coverage report")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key::<String>()? {
            self.0.field(&key, &mut map)?;
        }
        self.0.end().map_err(de::Error::custom)
    }
}

trait Items {
    /// False at the array's end.
    fn next<'de, S: SeqAccess<'de>>(&mut self, items: &mut S) -> Result<bool, S::Error>;
}

struct Streamed<F>(F);

impl<F: Fields> Items for Streamed<F> {
    fn next<'de, S: SeqAccess<'de>>(&mut self, items: &mut S) -> Result<bool, S::Error> {
        Ok(items.next_element_seed(Object(&mut self.0))?.is_some())
    }
}

struct Whole<F, T>(F, PhantomData<T>);

impl<T: DeserializeOwned, F: FnMut(T) -> Result<(), Fault>> Items for Whole<F, T> {
    fn next<'de, S: SeqAccess<'de>>(&mut self, items: &mut S) -> Result<bool, S::Error> {
        let Some(item) = items.next_element()? else { return Ok(false) };
        self.0(item).map(|()| true).map_err(de::Error::custom)
    }
}

/// `null` counts as empty.
struct Array<I>(I);

impl<'de, I: Items> DeserializeSeed<'de> for Array<I> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, I: Items> Visitor<'de> for Array<I> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array, as llvm-cov, gcov and coveralls write here")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<S: SeqAccess<'de>>(mut self, mut items: S) -> Result<(), S::Error> {
        while self.0.next(&mut items)? {}
        Ok(())
    }
}

/// Reads an array, one item at a time.
pub fn read_each<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
    take: impl FnMut(T) -> Result<(), Fault>,
) -> Result<(), D::Error> {
    Array(Whole(take, PhantomData)).deserialize(deserializer)
}

/// For a field of which only the first item counts.
pub fn first<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Option<T>, D::Error> {
    let mut first = None;
    read_each(deserializer, |item| {
        first.get_or_insert(item);
        Ok(())
    })?;
    Ok(first)
}

/// For a field that is held whole. An item may take many times the memory of its text.
pub fn list<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let mut all = Vec::new();
    read_each(deserializer, |item| hold(&mut all, item))?;
    Ok(all)
}

pub fn hold<T>(list: &mut Vec<T>, item: T) -> Result<(), Fault> {
    if size_of_val(&list[..]) >= MAX_LIST_BYTES {
        return Err(format!("a list has over {} items", list.len()));
    }
    push(list, item);
    Ok(())
}

/// The first `N` numbers of an array. Later ones are skipped, and missing ones are 0.
pub struct Leading<const N: usize>(pub [super::number::Number; N]);

impl<'de, const N: usize> de::Deserialize<'de> for Leading<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut numbers = [Default::default(); N];
        let mut slots = numbers.iter_mut();
        let fill = |number| {
            slots.next().into_iter().for_each(|slot| *slot = number);
            Ok(())
        };
        read_each(deserializer, fill)?;
        Ok(Self(numbers))
    }
}
