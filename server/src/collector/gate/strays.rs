//! Judging crashes whose inputs run clean alone. A target may keep state, and die of what came before.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crashyard_shared::report::Report;
use tempfile::TempDir;

use super::ledger::Ledger;
use super::origin::{Origin, Pair, SHRINKING, shows_too};
use super::sequences::{self, Sequences};
use crate::collector::corpus::{add_input, inputs_in};
use crate::collector::execute::Execution;
use crate::collector::fuzzers::Progress;
use crate::collector::harness::{Campaign, Finding, Listener, Mode, is_repeat, is_same_path};
use crate::collector::testcase::Testcase;

const SEARCH_FOR_SEQUENCES: Duration = Duration::from_secs(60);
const LEAST_TIME_FOR_BASE: Duration = Duration::from_secs(10);
/// A crash by chance gets rarer as the sequence gets shorter, so it must show so often in a row.
const SHOWINGS: usize = 3;

/// Of one target.
pub struct Strays {
    reports: Vec<Report>,
    suspects: Vec<Testcase>,
    /// Further inputs that the fuzzer has blamed, and perhaps taken out of the corpus.
    aside: TempDir,
}

impl Strays {
    pub fn new(aside: TempDir) -> Self {
        Self { reports: Vec::new(), suspects: Vec::new(), aside }
    }

    pub fn add(&mut self, report: Report, input: Testcase) {
        self.reports.push(report);
        self.suspects.push(input);
    }

    pub fn set_aside(&self, input: &Testcase) -> io::Result<()> {
        add_input(self.aside.path(), &input.bytes).map(drop)
    }

    /// This comes after fuzzing, which may yet find one input that shows the fault. `time` is what that had.
    pub fn judge(
        self,
        pair: &Pair,
        corpus: &Path,
        time: Duration,
        ledger: &mut Ledger,
    ) -> anyhow::Result<()> {
        self.try_sequences(pair, corpus, ledger)?;
        let mut open = self.reports;
        // One without a report can be told from no other, so a new bug stands for it.
        open.retain(|it| !ledger.has_placed(it) && (it.crashed || ledger.introduced.is_empty()));
        if let Some(base) = pair.base.as_ref().filter(|_| !open.is_empty() && ledger.introduced.is_empty()) {
            self.suspects.iter().try_for_each(|it| add_input(corpus, &it.bytes).map(drop))?;
            // The base gets longer, lest it be merely less lucky.
            let (until, mode) = (Instant::now() + LEAST_TIME_FOR_BASE.max(time * 2), Mode::Explore);
            let campaign = Campaign { corpus, dictionary: b"", until, mode, least_executions: 1 };
            base.fuzz(&campaign, &mut Lookout { open: &mut open, ledger })?;
        }
        for report in open {
            let name = if report.crashed { &report.title } else { "a crash that left no report" };
            ledger.doubt(
                &report,
                name,
                "its input does not crash alone, and no sequence of inputs explains it",
            );
        }
        Ok(())
    }

    fn try_sequences(&self, pair: &Pair, corpus: &Path, ledger: &mut Ledger) -> anyhow::Result<()> {
        // A long sequence is slow by itself, so it can neither show a hang nor be trusted when it ends in one.
        let sought = Vec::from_iter(self.reports.iter().filter(|it| !it.is_hang()));
        // An old one that keeps stopping the fuzzer may have hidden a new one.
        let is_settled =
            |ledger: &Ledger| sought.iter().all(|it| ledger.has_placed(it) && !ledger.introduced.is_empty());
        if is_settled(ledger) {
            return Ok(());
        }
        let target = &pair.change.target.name;
        eprintln!("crashyard: {target} crashed on an input that runs clean alone: trying sequences");
        let inputs = [corpus, self.aside.path()].map(inputs_in).concat();
        let mut sequences = Sequences::new(inputs, &self.suspects);
        let (until, mut has_crashed) = (Instant::now() + SEARCH_FOR_SEQUENCES, false);
        while !is_settled(ledger)
            && Instant::now() < until
            && let Some(sequence) = sequences.next(has_crashed)?
        {
            let crash = pair.change.replay_in_order(&sequence)?.crash();
            has_crashed = crash.is_some();
            if let Some(now) = crash.filter(|it| !it.report.is_hang() && !ledger.has_placed(&it.report)) {
                judge_sequence(pair, sequence, now, ledger)?;
            }
        }
        Ok(())
    }
}

fn judge_sequence(
    pair: &Pair,
    sequence: Vec<Testcase>,
    now: Arc<Execution>,
    ledger: &mut Ledger,
) -> anyhow::Result<()> {
    // The base may need a few more inputs for the same fault, so it gets them all.
    let on_base = pair.base.as_ref().map(|base| base.replay_in_order(&sequence)).transpose()?;
    if on_base.and_then(|run| run.crash()).is_some_and(|old| shows_too(&old, &now)) {
        return pair.record(Origin::Old, sequence, now, ledger);
    }
    let shorter = sequences::shorten(&sequence, SHRINKING, |inputs| {
        for _ in 0..SHOWINGS {
            if !pair
                .change
                .replay_in_order(inputs)?
                .crash()
                .is_some_and(|it| is_repeat(&now.report, &it.report))
            {
                return Ok(false);
            }
        }
        Ok(true)
    })?;
    pair.record(pair.origin(&shorter, &now, ledger)?, shorter, now, ledger)
}

/// Watches the base's fuzzer for the crashes that are still open.
struct Lookout<'a> {
    open: &'a mut Vec<Report>,
    ledger: &'a mut Ledger,
}

impl Listener for Lookout<'_> {
    fn found(&mut self, finding: Finding) -> anyhow::Result<()> {
        let old = finding.execution().report;
        for report in self.open.extract_if(.., |it| is_same_path(&old, it)).filter(|it| it.crashed) {
            self.ledger.know(&report, None);
        }
        Ok(())
    }

    fn goes_on(&mut self, _: Option<&Progress>) -> bool {
        !self.open.is_empty()
    }
}
