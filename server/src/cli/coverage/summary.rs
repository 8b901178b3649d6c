use std::io::{self, BufWriter, Write};

use crashyard_shared::api::coverage::{Tally, Totals};
use crashyard_shared::coverage::is_foreign;
use serde::Serialize;

use super::reports::Reports;

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:
  crashyard coverage summary coverage.info
  crashyard coverage summary --json *.gcov.json.gz")]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Count system headers and the files of toolchains too
    #[arg(long)]
    all_files: bool,
    #[command(flatten)]
    reports: Reports,
}

#[derive(Serialize)]
struct Summary<'a> {
    files: Vec<FileCounts<'a>>,
    totals: Counts,
    format: &'static str,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct FileCounts<'a> {
    path: &'a str,
    #[serde(flatten)]
    counts: Counts,
}

#[derive(Serialize)]
struct Counts {
    lines_total: i64,
    lines_covered: i64,
    branches_total: i64,
    branches_covered: i64,
    functions_total: i64,
    functions_covered: i64,
}

impl From<Totals> for Counts {
    fn from(Totals { lines, branches, functions }: Totals) -> Self {
        Self {
            lines_total: lines.total,
            lines_covered: lines.covered,
            branches_total: branches.total,
            branches_covered: branches.covered,
            functions_total: functions.total,
            functions_covered: functions.covered,
        }
    }
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let measurement = args.reports.read()?;
    let mut files: Vec<_> = measurement.coverage.iter().map(|(path, file)| (path, file.totals())).collect();
    let foreign = files.iter().filter(|(path, _)| is_foreign(path)).count();
    if !args.all_files && (1..files.len()).contains(&foreign) {
        eprintln!(
            "crashyard: the system's files are left out ({foreign} of {}); --all-files counts them",
            files.len()
        );
        files.retain(|(path, _)| !is_foreign(path));
    }
    let sum: Totals = files.iter().map(|(_, totals)| *totals).sum();
    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        let summary = Summary {
            files: files.iter().map(|&(path, totals)| FileCounts { path, counts: totals.into() }).collect(),
            totals: sum.into(),
            format: measurement.format.as_str(),
            warnings: &measurement.warnings,
        };
        writeln!(out, "{}", serde_json::to_string(&summary)?)?;
    } else {
        let cells = |totals: Totals| [totals.lines, totals.branches, totals.functions].map(describe);
        let [a, b, c] = cells(sum).map(|cell| (cell.len() + 1).max("functions".len()));
        writeln!(out, "{:>a$}  {:>b$}  {:>c$}  file", "lines", "branches", "functions")?;
        for (path, totals) in files.into_iter().chain([("(all)", sum)]) {
            let [lines, branches, functions] = cells(totals);
            writeln!(out, "{lines:>a$}  {branches:>b$}  {functions:>c$}  {path}")?;
        }
    }
    Ok(out.flush()?)
}

/// `4/9  44.4%`
fn describe(tally: Tally) -> String {
    let Some(points) = tally.basis_points() else { return "-".to_owned() };
    format!("{}/{} {:>3}.{}%", tally.covered, tally.total, points / 100, points % 100 / 10)
}
