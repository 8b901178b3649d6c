//! Replaying a stored crash's testcase on a build, and shrinking it.

mod bench;
mod blind_build;
mod blind_run;
mod minimize;
mod settings;

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use crashyard_shared::api::crashes::{CrashDetail, DownloadTestcase, GetCrash};
use crashyard_shared::api::repro::ReproCase;
use crashyard_shared::api::submit::NewCrash;
use crashyard_shared::signature::{Origin as SignatureOrigin, Signature, Subject};

use super::command::CommandLine;
use super::execute::{Ending, Execution, Runner};
pub use super::interrupt::Interrupted;
use super::reports::{self, ReportReader};
use super::testcase::{SEQUENCE, Testcase};
use super::{Client, interrupt, likeness};
pub use bench::{Bench, Replayed};
pub use blind_build::sanitizer_of;
pub use minimize::{Trial, minimize};

/// A stored crash, with what it takes to tell it from others.
pub struct Case {
    pub stored: CrashDetail,
    pub testcase: Testcase,
    signatures: Vec<Signature>,
    /// What the testcase holds, if it is a recorded sequence.
    sequence: Option<Vec<Testcase>>,
}

impl Case {
    pub fn fetch(client: &Client, case: &ReproCase) -> anyhow::Result<Self> {
        let stored = client.call(&GetCrash { id: case.crash })?;
        let info = stored.crash.testcase.as_ref();
        let extension = &info.with_context(|| format!("crash {} has no testcase", case.crash))?.extension;
        let testcase = Testcase::new(client.download(&DownloadTestcase { id: case.crash })?, extension);
        let signatures = case.signatures.iter().filter_map(|text| Signature::parse(text).ok()).collect();
        let sequence = stored.metadata.iter().any(|(key, _)| key == SEQUENCE).then(|| testcase.unpack());
        let sequence = sequence
            .transpose()
            .with_context(|| format!("cannot unpack the testcase of crash {}", case.crash))?;
        Ok(Self { stored, testcase, signatures, sequence })
    }

    /// A wrong result or the like, which only the command's status tells of.
    pub fn is_failure(&self) -> bool {
        self.stored.report.format == "failure"
    }

    pub fn is_sequence(&self) -> bool {
        self.sequence.is_some()
    }

    fn run(&self, runner: &Runner) -> anyhow::Result<Execution> {
        run(runner, self.inputs())
    }

    /// To be run in order, by one process.
    pub fn inputs(&self) -> &[Testcase] {
        self.sequence.as_deref().unwrap_or(std::slice::from_ref(&self.testcase))
    }

    /// The sanitizers' options and libFuzzer's flags under which it was found, where those are stricter.
    pub fn limits(&self) -> (Vec<(String, String)>, Vec<String>) {
        let runner = settings::as_found(
            &Runner::new(CommandLine::new(vec!["target".into()]), None, false),
            &self.stored,
        );
        (runner.options, runner.flags)
    }

    /// The crash of a shorter testcase that is still this bug, if there is one.
    pub fn minimize(
        &self,
        runner: &Runner,
        witness: &Execution,
        allowance: Duration,
    ) -> anyhow::Result<Option<(Testcase, Execution)>> {
        let (deadline, runner) = (Instant::now() + allowance, &settings::as_found(runner, &self.stored));
        let keep_signature = self.matches_signature(witness, &self.testcase);
        let mut best = None;
        minimize(&self.testcase.bytes, |bytes| {
            if Instant::now() >= deadline {
                return anyhow::Ok(Trial::Stop);
            }
            let shorter = Testcase { bytes: bytes.to_vec(), extension: self.testcase.extension.clone() };
            let execution = run(runner, std::slice::from_ref(&shorter))?;
            let same = execution.crashed
                && likeness::alike(&witness.report, &execution.report)
                && (!keep_signature || self.matches_signature(&execution, &shorter));
            if same {
                best = Some((shorter, execution));
            }
            Ok(if same { Trial::Keep } else { Trial::Discard })
        })?;
        Ok(best)
    }

    /// A crash that joins the stored one's bug, and outranks its testcase.
    pub fn successor(&self, mut crash: NewCrash, testcase: &Testcase) -> NewCrash {
        let stored = &self.stored.crash;
        let quality = stored.testcase.as_ref().map_or(0, |info| info.quality.min(0));
        crash.testcase_quality = i32::try_from(quality).unwrap_or(i32::MIN);
        crash.metadata.insert("minimized from crash".to_owned(), stored.id.to_string());
        testcase.attach_to(&mut crash);
        NewCrash {
            product: stored.product.clone(),
            tool: stored.tool.clone(),
            target: stored.target.clone(),
            platform: stored.platform.clone(),
            os: stored.os.clone(),
            reproduced: Some(true),
            ..crash
        }
    }

    /// Whether the run's report is this bug's.
    pub fn is_reported_by(&self, execution: &Execution) -> bool {
        // A wrapper that is slow to build has not hung on the input.
        let is_early = execution.ignored_input && matches!(execution.ending, Ending::TimedOut(_));
        execution.crashed
            && !is_early
            && self.stored.report.crashed
            && (self.matches_signature(execution, &self.testcase)
                || likeness::alike_across_builds(&self.stored.report, &execution.report))
    }

    /// The report of this bug that a run gave beside its leading one.
    pub fn among_other_reports(&self, execution: &Execution) -> Option<Execution> {
        execution.other_reports().into_iter().find(|it| self.is_reported_by(it))
    }

    /// For a crash with no report to compare: whether a run that got through the input failed at all.
    fn fails_as_before(&self, execution: &Execution) -> bool {
        match self.is_failure() {
            true => !execution.crashed && matches!(execution.ending, Ending::Exited(1..)),
            false => execution.crashed && !self.stored.report.crashed,
        }
    }

    /// A complaint that the program survives, and that came with the bug before, hides nothing.
    pub fn is_old_noise(&self, execution: &Execution) -> bool {
        // Lines move from build to build.
        let without_line = |place: &str| place.rsplit_once(':').map_or("", |it| it.0).to_owned();
        let survived = |log: &[u8]| ReportReader::all_in(log).take_survived().into_iter().map(|it| it.place);
        let own = reports::place(&self.stored.report);
        let known = self
            .stored
            .logs
            .iter()
            .flat_map(|log| survived(log.text.as_bytes()))
            .filter(|place| *place != own);
        let known: Vec<String> = known.map(|place| without_line(&place)).collect();
        let seen = survived(&execution.stderr).chain([reports::place(&execution.report)]);
        execution.ending == Ending::Exited(0)
            && seen.map(|place| without_line(&place)).all(|place| known.contains(&place))
    }

    pub fn matches_signature(&self, execution: &Execution, testcase: &Testcase) -> bool {
        let stored = &self.stored.crash;
        let origin = SignatureOrigin { product: &stored.product, platform: &stored.platform, os: &stored.os };
        let is_text = stored.testcase.as_ref().is_some_and(|info| !info.binary);
        let text = is_text.then_some(&testcase.bytes[..]);
        let subject = Subject::read(execution.logs(), text, &origin, &execution.report);
        self.signatures.iter().any(|signature| signature.matches(&subject))
    }
}

fn run(runner: &Runner, inputs: &[Testcase]) -> anyhow::Result<Execution> {
    let execution = runner.replay_in_order(inputs)?;
    ensure!(interrupt::received().is_none(), Interrupted);
    Ok(execution)
}
