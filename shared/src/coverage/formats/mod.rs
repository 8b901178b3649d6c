//! Reads a report of any format as a stream, holding only one file's record unpacked.

mod clover;
mod cobertura;
mod coverage_py;
mod coveralls;
mod foreign;
mod gcov;
mod gcov_text;
mod go;
mod input;
mod jacoco;
mod json;
mod lcov;
mod llvm;
mod mended;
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
        "not a coverage report: expected lcov, llvm-cov JSON, gcov's JSON or text, coveralls, Cobertura, \
         Clover, coverage.py's JSON, a Go cover profile or JaCoCo XML"
    )]
    Unknown,
    #[error("this is {0}, not a coverage report; {1}")]
    Raw(&'static str, &'static str),
    #[error("this is {0}, a format that is not read; {1}")]
    NotRead(&'static str, &'static str),
    #[error("the {0} report holds no files")]
    NoFiles(&'static str),
    #[error("line {line}: {cause}")]
    At { line: u64, cause: String },
}

/// A fault whose line the caller knows.
type Fault = String;

const CUT_OFF: &str = "the file is cut off";

/// Reads a report, plain or gzipped, in the format that its content shows.
pub fn read(source: impl Read) -> Result<Measurement, ReadError> {
    let budget = Budget::default();
    let input = Input::open(source, &budget)?;
    let other_format = foreign::other_format(input.head());
    read_text(input, Sink::new(&budget)).map_err(|error| other_format.unwrap_or(error))
}

fn read_text(mut input: Input, mut sink: Sink) -> Result<Measurement, ReadError> {
    let any_line = |opens: fn(&str) -> bool| input.head().split(['\n', '\r']).any(opens);
    let is_document = input.head().starts_with(['{', '<']);
    let format = if !is_document && any_line(go::opens_report) {
        go::read(&mut input, &mut sink)?
    } else if !is_document && any_line(lcov::opens_report) {
        lcov::read(&mut input, &mut sink)?
    } else if !is_document && any_line(gcov_text::opens_report) {
        gcov_text::read(&mut input, &mut sink)?
    } else {
        if !is_document {
            sink.preamble = input.skip_to_line(opens_document);
        }
        match input.head().chars().next() {
            Some('{') => json::read(input, &mut sink)?,
            Some('<') => xml::read(input, &mut sink)?,
            None if input.has_ended() => return Err(ReadError::Empty),
            _ => return Err(ReadError::Unknown),
        }
    };
    let measurement = sink.finish(format);
    // CovReporter sends an empty tree when grcov found nothing, and raises unless it is taken.
    if measurement.coverage.is_empty() && format != Format::FuzzManager {
        return Err(ReadError::NoFiles(format.as_str()));
    }
    Ok(measurement)
}

/// For JSON or XML below what its tool wrote to the same stream.
fn opens_document(text: &str) -> bool {
    text.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'))
        || ["<?xml", "<coverage", "<report"].iter().any(|start| text.starts_with(start))
}
