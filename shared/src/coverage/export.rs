//! Writes lcov's tracefile format, in the form that lcov 1 and 2 both read.

use std::io::{self, Write};

use super::FileCoverage;
use crate::api::coverage::Tally;

/// Writes one file's record.
pub fn write_lcov(out: &mut impl Write, path: &str, file: &FileCoverage) -> io::Result<()> {
    let totals = file.totals();
    writeln!(out, "SF:{path}")?;
    for function in &file.functions {
        writeln!(out, "FN:{},{1}\nFNDA:{2},{1}", function.line, function.name, function.count)?;
    }
    write_tally(out, "FN", totals.functions)?;
    for branch in &file.branches {
        write!(out, "BRDA:{},{},{},", branch.line, branch.block, branch.index)?;
        match (branch.count, file.count(branch.line)) {
            (0, Some(0)) => writeln!(out, "-")?,
            (count, _) => writeln!(out, "{count}")?,
        }
    }
    write_tally(out, "BR", totals.branches)?;
    for line in &file.lines {
        writeln!(out, "DA:{},{}", line.number, line.count)?;
    }
    write_tally(out, "L", totals.lines)?;
    writeln!(out, "end_of_record")
}

fn write_tally(out: &mut impl Write, prefix: &str, tally: Tally) -> io::Result<()> {
    writeln!(out, "{prefix}F:{}\n{prefix}H:{}", tally.total, tally.covered)
}
