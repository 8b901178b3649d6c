//! The statistics in the output of libFuzzer and its kin, of Go's fuzzer and of honggfuzz.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::LazyLock;
use std::time::SystemTime;

use crashyard_shared::api::fleet::Statistics;
use regex::Regex;

use super::Progress;
use crate::collector::digest::digest;
use crate::collector::engines::{GO, HONGGFUZZ, LIBFUZZER};

const MAX_LINE_BYTES: usize = 4096;
/// The start of a log, which has the run's seed or time, tells it from one that was written over it.
const HEAD_BYTES: u64 = 1024;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// The second form is that of `-fork`.
static LIBFUZZER_STATUS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"#(\d+)(?:\s+(INITED|NEW|REDUCE|pulse|RELOAD|DONE)\s|: cov: )"));
static GO_STATUS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"fuzz: elapsed: \S+, execs: (\d+) \((\d+)/sec\)(?:, new interesting: \d+ \(total: (\d+)\))?")
});

/// Follows the output of one fuzzer, through any number of its runs.
#[derive(Default)]
pub struct LogReader {
    partial_line: Vec<u8>,
    tool: Option<&'static str>,
    /// Of the current run.
    statistics: Statistics,
    earlier_executions: i64,
    /// The most, in any run, of whatever rises with each find.
    coverage: Option<i64>,
    /// libFuzzer's count of the program's edges, which changes with the build.
    counters: String,
    /// Counted over all runs.
    executions_at_find: Option<i64>,
    last_status: Option<SystemTime>,
    /// Of a `--statsfile`, which is CSV.
    honggfuzz_columns: Vec<String>,
    /// With `-fork`, the lines of single jobs are part of its own count.
    forks: bool,
    /// libFuzzer has begun to run a corpus, and may die before its first line of status.
    has_corpus: bool,
    ended: bool,
}

impl LogReader {
    /// `now` is when the bytes were written.
    pub fn feed(&mut self, bytes: &[u8], now: SystemTime) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let room = MAX_LINE_BYTES - self.partial_line.len();
            self.partial_line.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.partial_line);
                self.read_line(String::from_utf8_lossy(&line).trim(), now);
            }
        }
    }

    /// The fuzzer whose output this is.
    pub fn tool(&self) -> Option<&'static str> {
        self.tool
    }

    /// `alive` says that the fuzzer is known to be running, however long it has been quiet.
    pub fn progress(&self, now: SystemTime, alive: bool) -> Option<Progress> {
        let quiet = now.duration_since(self.last_status?).unwrap_or_default().as_secs() as i64;
        let executions = self.executions();
        let dry = executions.map(|count| (count - self.executions_at_find.unwrap_or(0)).max(0));
        let speed = self.statistics.executions_per_second.filter(|&speed| speed > 0);
        let seconds_for = |executions: Option<i64>| Some(executions? / speed?);
        // libFuzzer prints at powers of two, so it may be quiet for as long as it has run.
        let excused =
            seconds_for(self.statistics.executions).filter(|_| self.tool != Some(GO) && !self.ended);
        let seconds_since_update = if alive { 0 } else { (quiet - excused.unwrap_or(0)).max(0) };
        Some(Progress {
            statistics: Statistics { executions, executions_since_find: dry, ..self.statistics },
            seconds_running: Some(
                seconds_for(executions).unwrap_or(0).saturating_add(quiet - seconds_since_update),
            ),
            seconds_since_find: self
                .executions_at_find
                .map(|_| seconds_for(dry).unwrap_or(0).saturating_add(quiet)),
            seconds_since_update,
            ended: self.ended && !alive,
            run: String::new(),
        })
    }

    /// Its process is gone, whatever it last wrote.
    pub fn end(&mut self) {
        self.ended = true;
    }

    fn executions(&self) -> Option<i64> {
        self.statistics.executions.map(|count| count.saturating_add(self.earlier_executions))
    }

    fn read_line(&mut self, line: &str, now: SystemTime) {
        let number = |text: &str| text.trim().parse::<i64>().ok();
        // First, since it is printed into the middle of whatever line was being written.
        if line.contains("libFuzzer: run interrupted; exiting") {
            self.ended = true;
        } else if let Some(found) = line.contains('#').then(|| LIBFUZZER_STATUS.captures(line)).flatten() {
            let field = |label: &str| {
                number(line.split_once(label)?.1.split([' ', '/']).find(|word| !word.is_empty())?)
            };
            let (executions, event) = (number(&found[1]), found.get(2).map(|event| event.as_str()));
            self.forks |= event.is_none();
            if self.forks && event.is_some() {
                return;
            }
            // With -fork the printed speed is that of one job.
            let overall_speed =
                || executions?.checked_div(number(line.split_once(" time: ")?.1.split_once('s')?.0)?);
            let statistics = Statistics {
                executions,
                executions_per_second: overall_speed()
                    .or_else(|| field(" exec/s:"))
                    .filter(|&speed| speed > 0),
                executions_since_find: None,
                corpus_size: field(" corp:"),
                edges: field(" cov:"),
            };
            let coverage = field(" ft:").or(statistics.edges);
            // What the corpus covers as it is loaded is no find.
            if matches!(event, Some("INITED" | "pulse")) {
                self.coverage = self.coverage.max(coverage);
            }
            self.status(LIBFUZZER, statistics, coverage, now);
            self.ended = event == Some("DONE");
        } else if let Some(found) = line.contains("fuzz: ").then(|| GO_STATUS.captures(line)).flatten() {
            let corpus_size = found.get(3).and_then(|total| number(total.as_str()));
            // The last line of a run has a speed of 0.
            let speed =
                number(&found[2]).filter(|&speed| speed > 0).or(self.statistics.executions_per_second);
            let statistics = Statistics {
                executions: number(&found[1]),
                executions_per_second: speed,
                corpus_size,
                ..Statistics::default()
            };
            self.status(GO, statistics, corpus_size, now);
        } else if let Some(header) = line.strip_prefix("# unix_time,") {
            self.honggfuzz_columns = header.split(',').map(|name| name.trim().to_owned()).collect();
        } else if let Some(statistics) = self.honggfuzz_row(line) {
            self.status(HONGGFUZZ, statistics, statistics.edges, now);
        } else if let Some((_, summary)) = line.split_once("Summary iterations:") {
            let field = |text: &str| number(text.split(' ').next()?);
            let executions_per_second = summary.split_once(" speed:").and_then(|(_, rest)| field(rest));
            let statistics =
                Statistics { executions: field(summary), executions_per_second, ..self.statistics };
            self.status(HONGGFUZZ, statistics, None, now);
            self.end_run();
        } else if line.starts_with("INFO: Seed: ") && (!self.forks || self.ended) {
            self.end_run();
            self.forks = false;
        } else if line.starts_with("INFO: Loaded ")
            && let Some((counters, _)) = line.split_once(" inline 8-bit")
        {
            if !self.forks && std::mem::replace(&mut self.counters, counters.to_owned()) != counters {
                self.coverage = None;
            }
        } else if let Some((_, path)) = line.split_once("Test unit written to ") {
            if !path.contains("slow-unit-") {
                self.fail(LIBFUZZER);
            }
        } else if line.contains("Failing input written to ") {
            self.fail(GO);
        } else if let Some(count) =
            line.strip_prefix("stat::number_of_executed_units:").filter(|_| !self.forks)
        {
            self.statistics.executions = self.statistics.executions.max(number(count));
            if self.has_corpus {
                (self.tool, self.last_status) = (Some(LIBFUZZER), self.last_status.or(Some(now)));
            }
        } else if line.starts_with("INFO: seed corpus: ") || line.starts_with("INFO: A corpus is not") {
            self.has_corpus = true;
        } else if line == "PASS" || line.starts_with("INFO: exiting: ") {
            self.ended = true;
        }
    }

    /// honggfuzz writes a row only at a find, so its count and speed say nothing of the time since.
    fn honggfuzz_row(&self, line: &str) -> Option<Statistics> {
        let column = |name: &str| {
            let index = self.honggfuzz_columns.iter().position(|column| column == name)?;
            line.split(',').nth(index + 1)?.trim().parse().ok()
        };
        Some(Statistics {
            corpus_size: column("corpus_count"),
            edges: Some(column("edge_cov")?),
            ..Statistics::default()
        })
    }

    fn status(&mut self, tool: &'static str, statistics: Statistics, coverage: Option<i64>, now: SystemTime) {
        if statistics.executions < self.statistics.executions {
            self.end_run();
        }
        (self.tool, self.statistics, self.last_status, self.ended) =
            (Some(tool), statistics, Some(now), false);
        if self.coverage.is_some() && coverage > self.coverage {
            self.executions_at_find = Some(self.executions().unwrap_or(0));
        }
        self.coverage = self.coverage.max(coverage);
    }

    fn end_run(&mut self) {
        self.earlier_executions = self.executions().unwrap_or(self.earlier_executions);
        (self.statistics.executions, self.ended) = (self.statistics.executions.and(Some(0)), true);
    }

    fn fail(&mut self, tool: &'static str) {
        (self.tool, self.ended) = (Some(tool), true);
    }
}

/// A log on disk, read on from where it was left.
#[derive(Default)]
pub struct LogFile {
    pub reader: LogReader,
    /// The runs that the file has lost by being written anew, each with its fuzzer.
    pub overwritten: Vec<(&'static str, Progress)>,
    head: Vec<u8>,
    offset: u64,
}

impl LogFile {
    pub fn catch_up(&mut self, path: &Path) -> io::Result<()> {
        let mut file = File::open(path)?;
        let (metadata, mut head) = (file.metadata()?, Vec::new());
        (&file).take(HEAD_BYTES).read_to_end(&mut head)?;
        if metadata.len() < self.offset || !head.starts_with(&self.head) {
            self.reader.end();
            self.overwritten.extend(self.progress(SystemTime::now(), false));
            (self.reader, self.offset) = Default::default();
        }
        self.head = head;
        file.seek(SeekFrom::Start(self.offset))?;
        let (written, mut rest) =
            (metadata.modified()?, BufReader::new(file.take(metadata.len() - self.offset)));
        while let bytes @ [_, ..] = rest.fill_buf()? {
            let length = bytes.len();
            self.reader.feed(bytes, written);
            rest.consume(length);
            self.offset += length as u64;
        }
        Ok(())
    }

    /// With the fuzzer whose output it is.
    pub fn progress(&self, now: SystemTime, alive: bool) -> Option<(&'static str, Progress)> {
        // The first two lines have the seed or the time, and are there before any statistics.
        let first_lines: Vec<_> = self.head.split(|&byte| byte == b'\n').take(2).collect();
        let progress = Progress { run: digest(&first_lines), ..self.reader.progress(now, alive)? };
        Some((self.reader.tool()?, progress))
    }
}
