//! lcov tracefiles, from lcov 1 and 2, llvm-cov, grcov and others.

use std::collections::{BTreeMap, VecDeque};

use super::input::Input;
use super::number::{Number, excerpt};
use super::sink::{Sink, kept_name};
use super::{CUT_OFF, Fault, ReadError};
use crate::coverage::Format;
use crate::coverage::limits::{MAX_FILE_BYTES, file_too_large};

const MAX_FUNCTIONS: usize = 1_000_000;

pub fn opens_report(line: &str) -> bool {
    ["TN:", "SF:", "KF:"].iter().any(|tag| line.trim_start().starts_with(tag))
}

pub fn read(input: &mut Input, sink: &mut Sink) -> Result<Format, ReadError> {
    let mut open: Option<Section> = None;
    let last_line = input.each_line(|line| {
        let (tag, value) = line.split_once(':').unwrap_or((line, ""));
        match (tag, &mut open) {
            ("SF" | "KF", None) => {
                open = Some(Section { path: value.trim().to_owned(), ..Section::default() })
            }
            ("SF" | "KF", Some(section)) => return Err(section.unfinished()),
            // Joined files leave the next file's first line behind this when one lacks its last line end.
            (_, Some(section)) if tag.starts_with("end_of_record") => {
                section.end(sink)?;
                let next = line.strip_prefix("end_of_recordSF:");
                open = next.map(|path| Section { path: path.to_owned(), ..Section::default() });
            }
            (_, Some(section)) => section.record(tag, value, sink)?,
            ("DA" | "BRDA" | "FN" | "FNDA", None) => return Err(format!("{tag} comes before any SF line")),
            (_, None) => {}
        }
        Ok(())
    })?;
    match open {
        Some(section) => {
            Err(ReadError::At { line: last_line, cause: format!("{CUT_OFF}: {}", section.unfinished()) })
        }
        None => Ok(Format::Lcov),
    }
}

#[derive(Default)]
struct Section {
    path: String,
    /// Start and count, by name: the two come in separate records, in either order. Unlike a hash
    /// table, a tree gives its memory back while it is emptied.
    functions: BTreeMap<Box<str>, (Option<u32>, Option<u64>)>,
    /// The starts of earlier functions of the same name, whose counts come first.
    namesakes: BTreeMap<Box<str>, VecDeque<u32>>,
    /// lcov 2.2's functions by index: start, first name, and the count of all its aliases.
    groups: BTreeMap<u32, (u32, Option<Box<str>>, u64)>,
    /// Of the names in all three.
    name_bytes: usize,
    /// The line and block of the last branch, and how many came before it there.
    last_branch: Option<(Number, u32, u32)>,
}

impl Section {
    fn unfinished(&self) -> Fault {
        format!("the record of {} has no end_of_record", excerpt(&self.path))
    }

    fn record(&mut self, tag: &str, value: &str, sink: &mut Sink) -> Result<(), Fault> {
        let pair = |text| split(text).ok_or_else(|| format!("{tag} has too few fields: {}", excerpt(value)));
        match tag {
            "DA" => {
                let (line, rest) = pair(value)?;
                sink.line(Number::parse(line)?, Number::parse(first_field(rest))?)?;
            }
            "BRDA" => {
                let (line, rest) = pair(value)?;
                let (block, rest) = pair(rest)?;
                let (branch, taken) = rest.rsplit_once(',').map_or_else(|| pair(rest), Ok)?;
                self.branch(Number::parse(line)?, block, branch, taken, sink)?;
            }
            "FN" => {
                let (start, rest) = pair(value)?;
                let name =
                    split(rest).filter(|(end, _)| end.parse::<u32>().is_ok()).map_or(rest, |(_, name)| name);
                let start = Number::parse(start)?.small();
                let (known, count) = self.function(name);
                if let Some(earlier) = known.replace(start).filter(|earlier| *earlier != start) {
                    if let Some(count) = count.take() {
                        sink.function(name, Number(earlier.into()), count.into())?;
                    } else {
                        self.name_bytes += name.len() + size_of::<u32>();
                        self.namesakes.entry(name.into()).or_default().push_back(earlier);
                    }
                }
            }
            "FNDA" => {
                let (count, name) = pair(value)?;
                if let Some(start) = self.namesakes.get_mut(name).and_then(VecDeque::pop_front) {
                    return sink.function(name, Number(start.into()), Number::parse(count)?);
                }
                let total = self.function(name).1.get_or_insert(0);
                *total = total.saturating_add(sink.count(Number::parse(count)?));
            }
            "FNL" => {
                let (index, rest) = pair(value)?;
                self.groups.entry(Number::parse(index)?.small()).or_default().0 =
                    Number::parse(first_field(rest))?.small();
            }
            "FNA" => {
                let (index, rest) = pair(value)?;
                let (count, alias) = pair(rest)?;
                let (_, name, total) = self.groups.entry(Number::parse(index)?.small()).or_default();
                if name.is_none() {
                    self.name_bytes += name.insert(kept_name(alias).into()).len();
                }
                *total = total.saturating_add(sink.count(Number::parse(count)?));
            }
            _ => {}
        }
        if self.functions.len() + self.groups.len() > MAX_FUNCTIONS {
            return Err(format!("one file has over {MAX_FUNCTIONS} functions"));
        } else if self.name_bytes > MAX_FILE_BYTES {
            return Err(file_too_large(&excerpt(&self.path)));
        }
        Ok(())
    }

    fn function(&mut self, name: &str) -> &mut (Option<u32>, Option<u64>) {
        self.functions.entry(name.into()).or_insert_with_key(|name| {
            self.name_bytes += name.len();
            Default::default()
        })
    }

    /// `block` may have flags in front, and `branch` may be an expression instead of a number.
    fn branch(
        &mut self,
        line: Number,
        block: &str,
        branch: &str,
        taken: &str,
        sink: &mut Sink,
    ) -> Result<(), Fault> {
        // That leaves nothing of gcovr's `None`, which is then block 0.
        let number = block.trim_start_matches(char::is_alphabetic);
        // Marked as unreachable, which lcov does not count either.
        if block.contains('U') {
            return Ok(());
        }
        let block = Number::parse(number)?.small();
        let ordinal = match self.last_branch {
            Some((last_line, last_block, ordinal)) if (last_line, last_block) == (line, block) => ordinal + 1,
            _ => 0,
        };
        self.last_branch = Some((line, block, ordinal));
        let count = if taken.trim() == "-" { Number(0) } else { Number::parse(taken)? };
        sink.branch(line, block, branch.parse().unwrap_or(ordinal), count)
    }

    fn end(&mut self, sink: &mut Sink) -> Result<(), Fault> {
        for (name, (start, count)) in std::mem::take(&mut self.functions) {
            sink.function(&name, Number(start.unwrap_or_default().into()), count.unwrap_or(0).into())?;
        }
        for (name, starts) in std::mem::take(&mut self.namesakes) {
            starts.into_iter().try_for_each(|start| sink.function(&name, Number(start.into()), Number(0)))?;
        }
        for (start, name, count) in std::mem::take(&mut self.groups).into_values() {
            sink.function(&name.unwrap_or_default(), Number(start.into()), count.into())?;
        }
        sink.end_file(&self.path)
    }
}

/// At the first comma. Fields are too short for `split_once`'s searcher to pay off.
fn split(text: &str) -> Option<(&str, &str)> {
    let comma = text.bytes().position(|byte| byte == b',')?;
    Some((&text[..comma], &text[comma + 1..]))
}

fn first_field(text: &str) -> &str {
    split(text).map_or(text, |(first, _)| first)
}
