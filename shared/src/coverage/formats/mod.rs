//! Reads a report of any format as a stream, holding only one file's record unpacked.

mod cobertura;
mod coveralls;
mod gcov;
mod go;
mod input;
mod jacoco;
mod json;
mod lcov;
mod llvm;
mod number;
mod sink;
mod tree;
mod xml;

use std::io::Read;

use self::input::{Budget, Input};
use self::sink::Sink;
use super::{Format, Measurement};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ReadError {
    #[error("the file is empty")]
    Empty,
    #[error(
        "not a coverage report: expected lcov, llvm-cov JSON, gcov JSON, coveralls, Cobertura, \
         a Go cover profile or JaCoCo XML"
    )]
    Unknown,
    #[error("this is {0}, not a coverage report; {1}")]
    Raw(&'static str, &'static str),
    #[error("the {0} report holds no files")]
    NoFiles(&'static str),
    #[error("line {line}: {cause}")]
    At { line: u64, cause: String },
}

/// A fault whose line the caller knows.
type Fault = String;

const CUT_OFF: &str = "the file is cut off";

/// Files that people mistake for reports: how each starts, what it is, and what to do.
const RAW_FILES: [(&[u8], &str, &str); 7] = [
    (b"adcg", "gcc's raw .gcda data", "convert it with gcov --json-format or lcov --capture"),
    (b"oncg", "gcc's raw .gcno data", "convert it with gcov --json-format or lcov --capture"),
    (b"\x81rforpl\xff", "LLVM's .profraw data", "convert it with llvm-profdata merge and llvm-cov export"),
    (b"\xfflprofi\x81", "LLVM's .profdata", "convert it with llvm-cov export"),
    (b"\x01\xc0\xc0", "JaCoCo's .exec data", "convert it with jacococli report --xml"),
    (b"SQLite format 3", "a database such as coverage.py's", "convert it with coverage lcov"),
    (b"PK\x03\x04", "a zip archive", "unpack it first"),
];

/// Reads a report, plain or gzipped, in the format that its content shows.
pub fn read(source: impl Read) -> Result<Measurement, ReadError> {
    let budget = Budget::default();
    let mut input = Input::open(source, &budget)?;
    let mut sink = Sink::new(&budget);
    let head = input.head();
    let format = if head.starts_with('{') {
        json::read(input, &mut sink)?
    } else if head.starts_with('<') {
        xml::read(input, &mut sink)?
    } else if head.lines().any(|line| line.trim_start().starts_with("mode:")) {
        go::read(&mut input, &mut sink)?
    } else if head.split(['\n', '\r']).any(lcov::opens_report) {
        lcov::read(&mut input, &mut sink)?
    } else {
        return Err(if head.is_empty() { ReadError::Empty } else { ReadError::Unknown });
    };
    let measurement = sink.finish(format);
    // CovReporter sends an empty tree when grcov found nothing, and raises unless it is taken.
    if measurement.coverage.is_empty() && format != Format::FuzzManager {
        return Err(ReadError::NoFiles(format.as_str()));
    }
    Ok(measurement)
}
