//! Go's cover profiles: `file:line.column,line.column statements count`, one block a line.

use std::collections::VecDeque;

use super::input::Input;
use super::number::{Number, excerpt};
use super::sink::Sink;
use super::{Fault, ReadError};
use crate::coverage::{Branch, Coverage, FileCoverage, Format};

const BLOCKS_PER_RECORD: usize = 1 << 16;

#[derive(Default)]
struct Profile {
    /// `None` before the first `mode:` line.
    only_flags: Option<bool>,
    /// Blocks wait until the end, since one may come again anywhere. They add up as branches do, and so are kept as
    /// such: `line` and `block` are the first and last line, and `index` has both columns.
    blocks: Coverage,
    /// The path of the last lines, and their blocks that are not in `blocks` yet.
    open: Option<(String, Vec<Branch>)>,
}

pub fn opens_report(line: &str) -> bool {
    line.trim_start().starts_with("mode:")
}

pub fn read(input: &mut Input, sink: &mut Sink) -> Result<Format, ReadError> {
    let mut profile = Profile::default();
    let last_line = input.each_line(|line| match line.strip_prefix("mode:").map(str::trim) {
        Some(mode @ ("set" | "count" | "atomic")) => {
            profile.only_flags = Some(profile.only_flags.unwrap_or(true) && mode == "set");
            Ok(())
        }
        Some(mode) => Err(format!("the mode {} is not set, count or atomic", excerpt(mode))),
        None if profile.only_flags.is_none() || line.starts_with('#') => Ok(()),
        None => profile.add(line, sink),
    })?;
    profile.finish(sink).map_err(|cause| ReadError::At { line: last_line, cause })?;
    Ok(Format::Go)
}

impl Profile {
    fn add(&mut self, line: &str, sink: &mut Sink) -> Result<(), Fault> {
        let (path, [first, start, last, end, statements, count]) = fields(line).ok_or_else(|| {
            format!("expected FILE:LINE.COL,LINE.COL STATEMENTS COUNT, found {}", excerpt(line))
        })?;
        if self.open.as_ref().is_none_or(|(open, blocks)| open != path || blocks.len() == BLOCKS_PER_RECORD) {
            self.close()?;
            if sink.checked(path).is_none() {
                return Ok(());
            }
            self.open = Some((path.to_owned(), Vec::new()));
        }
        let lines = (sink.line_number(first), sink.line_number(last));
        let block = match lines {
            (Some(first), Some(last)) if statements.0 > 0 => {
                let [start, end] = [start, end].map(|column| column.small().min(u16::MAX.into()));
                Some(Branch {
                    line: first,
                    block: last.max(first),
                    index: start << 16 | end,
                    count: sink.count(count),
                })
            }
            _ => None,
        };
        if count.0 < 0 || lines.0.and(lines.1).is_none() {
            // The warning then names this file.
            sink.end_file(path)?;
        }
        self.open.iter_mut().for_each(|(_, blocks)| blocks.extend(block));
        Ok(())
    }

    fn close(&mut self) -> Result<(), Fault> {
        if let Some((path, branches)) = self.open.take() {
            self.blocks.add(path, FileCoverage { branches, ..FileCoverage::default() });
        }
        self.blocks.check_limits()
    }

    /// Neighbouring blocks share a line, which gets the larger count.
    fn finish(mut self, sink: &mut Sink) -> Result<(), Fault> {
        self.close()?;
        let ceiling = if self.only_flags == Some(true) { 1 } else { u64::MAX };
        for (path, FileCoverage { branches: blocks, .. }, _) in self.blocks.into_files() {
            // The counts from line `first` on, which later blocks may still raise.
            let (mut first, mut counts) = (0, VecDeque::<u64>::new());
            for block in blocks.into_iter().map(Some).chain([None]) {
                let next = block.map_or(u32::MAX, |block| block.line);
                for (line, count) in (first..next).zip(std::iter::from_fn(|| counts.pop_front())) {
                    sink.line(Number(line.into()), count.min(ceiling).into())?;
                }
                let Some(Branch { line, block: last, count, .. }) = block else { break };
                let lines = last - line + 1;
                sink.expand(lines)?;
                counts.resize(counts.len().max(lines as usize), 0);
                counts.iter_mut().take(lines as usize).for_each(|known| *known = count.max(*known));
                first = line;
            }
            sink.end_file(&path)?;
        }
        Ok(())
    }
}

/// Read from the right, as the file's name may hold colons and spaces.
fn fields(line: &str) -> Option<(&str, [Number; 6])> {
    let (path, numbers) = line.rsplit_once(':')?;
    let mut numbers = numbers.split(['.', ',', ' ', '\t']).filter(|part| !part.is_empty());
    let mut parsed = [Number(0); 6];
    for slot in &mut parsed {
        *slot = Number::parse(numbers.next()?).ok()?;
    }
    numbers.next().is_none().then_some((path, parsed))
}
