//! What a change is found to bring, to keep and to fix.

use std::sync::Arc;

use crashyard_shared::report::Report;

use crate::collector::execute::Execution;
use crate::collector::harness::is_same_fault;
use crate::collector::likeness::alike_across_builds;
use crate::collector::testcase::Testcase;
use crate::ids::BugId;

#[derive(Default)]
pub struct Ledger {
    pub introduced: Vec<Introduced>,
    pub known: Vec<Known>,
    pub fixed: Vec<Known>,
    /// What keeps the gate from passing, though nothing is shown to be new.
    pub doubts: Vec<String>,
    pub executions: i64,
    pub testcases: usize,
    /// Each has ended a start of the fuzzer.
    pub crashes: i64,
    /// Crashes that could not be judged, each with what to say of it.
    unjudged: Vec<(Report, String)>,
}

pub struct Introduced {
    pub target: String,
    pub execution: Arc<Execution>,
    /// For one process to run in this order.
    pub inputs: Vec<Testcase>,
    /// The stored bug whose testcase it is, and whether that is still a secret.
    pub bug: Option<(BugId, bool)>,
}

pub struct Known {
    pub report: Report,
    pub bug: Option<BugId>,
}

impl Ledger {
    pub(super) fn know(&mut self, report: &Report, bug: Option<BugId>) {
        let is_listed =
            if bug.is_some() { self.known.iter().any(|it| it.bug == bug) } else { self.knows(report) };
        if !is_listed {
            self.known.push(Known { report: report.clone(), bug });
        }
    }

    pub(super) fn doubt(&mut self, report: &Report, name: &str, why: &str) {
        self.unjudged.push((report.clone(), format!("{name}: {why}")));
    }

    pub(super) fn introduce(&mut self, new: Introduced) {
        if !self.has_introduced(&new.execution.report) {
            self.introduced.push(new);
        }
    }

    pub(super) fn has_introduced(&self, report: &Report) -> bool {
        self.introduced.iter().any(|it| is_same_fault(&it.execution.report, report))
    }

    pub(super) fn knows(&self, report: &Report) -> bool {
        self.known.iter().any(|it| is_same_fault(&it.report, report))
    }

    pub(super) fn has_placed(&self, report: &Report) -> bool {
        self.has_introduced(report) || self.knows(report)
    }

    /// Another input may have shown what a crash is that could not be judged by its own.
    pub(super) fn settle(&mut self) {
        for (report, doubt) in std::mem::take(&mut self.unjudged) {
            if !self.has_placed(&report) && !self.doubts.contains(&doubt) {
                self.doubts.push(doubt);
            }
        }
        // Fuzzing may have hit a bug whose stored testcases all run clean.
        let crashes = Vec::from_iter(
            self.known
                .iter()
                .map(|it| &it.report)
                .chain(self.introduced.iter().map(|it| &it.execution.report)),
        );
        self.fixed.retain(|fixed| !crashes.iter().any(|report| alike_across_builds(&fixed.report, report)));
    }
}
