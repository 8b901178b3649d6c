//! Running a command for the user, and making crashes of what it reports.

mod output;
mod statistics;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::Context;
use crashyard_shared::api::submit::{NewCrash, Rate};
use tempfile::TempDir;

use super::courier::Courier;
use super::execute::{Execution, Runner};
use super::identity::{Reach, Runs, go_packages};
use super::interrupt;
use super::likeness::is_another_bug;
use super::origin::{Guess, Origin, OriginArgs};
use super::reports::{self, Saved};
use super::sweep::{self, Sweep};
use super::testcase::Testcase;
use crate::collector::engines::{GO, LIBFUZZER};
use output::Output;
use statistics::Statistics;

/// The first report comes early, so that a new fuzzer shows up while its user is looking.
const FIRST_REPORT_AFTER: Duration = Duration::from_secs(3);
/// For one input that the fuzzer has saved. It allows for a wrapper that builds first.
const REPLAY_TIMEOUT: Duration = Duration::from_secs(120);
const FINAL_COUNT: &str = "-print_final_stats=";

pub struct Run<'a> {
    pub runner: &'a Runner,
    pub origin: &'a OriginArgs,
    pub courier: &'a Courier,
    pub testcase: Option<&'a Path>,
    pub report_every: Duration,
    /// Gets each crash with its title, as soon as it is known.
    pub submit: &'a (dyn Fn(NewCrash, &str) + Sync),
}

/// One start of the command.
struct Attempt<'a> {
    run: &'a Run<'a>,
    runner: Runner,
    reach: Reach,
    /// From before the start: a fuzzer's binary may be rebuilt while it runs.
    at_start: Origin,
    output: Output,
    /// For a libFuzzer that is fuzzing: the command that runs one input.
    replayer: Option<Runner>,
    /// Stands in for a corpus that the user did not give.
    own_corpus: Option<TempDir>,
}

impl Run<'_> {
    pub fn run(&self) -> anyhow::Result<Execution> {
        // Both before the run: a mistake should show at once, and the program may change its input.
        let attempt = Attempt::new(self)?;
        let given = self.testcase.map(Testcase::read).transpose()?;
        let mut runner = attempt.runner.clone();
        runner.command.words.extend(attempt.own_corpus.as_ref().map(|folder| folder.path().into()));
        runner.command.words.extend(attempt.lacks_final_count().then(|| format!("{FINAL_COUNT}1").into()));
        let (execution, sent) = thread::scope(|scope| {
            let (running, ended) = mpsc::channel::<()>();
            let follower = scope.spawn(|| attempt.follow(ended));
            let execution = runner.run(self.testcase, attempt.output.taps());
            drop(running);
            (execution, follower.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let execution = execution?;
        // A program may print a trace as it is interrupted; that is no bug of its own.
        if execution.crashed && interrupt::received().is_none() {
            attempt.submit_ending(&execution, given, &sent)?;
        }
        Ok(execution)
    }
}

impl<'a> Attempt<'a> {
    fn new(run: &'a Run) -> anyhow::Result<Self> {
        let runner = if run.testcase.is_some() { run.runner.for_inputs() } else { run.runner.clone() };
        let (reach, texts) = (Reach::of(&runner.command), runner.command.texts());
        let at_start = run.origin.resolve(Guess { command: Some(&runner.command), ..Guess::default() })?;
        let is_fuzzing = reach.engine == Some(LIBFUZZER) && run.testcase.is_none();
        let replayer = runner.for_replay(None, REPLAY_TIMEOUT).filter(|_| is_fuzzing);
        let has_only_flags =
            reach.own_arguments.is_some_and(|own| texts[own..].iter().all(|word| word.starts_with('-')));
        let needs_corpus = is_fuzzing && has_only_flags && sweep::survives_reports(&at_start);
        let own_corpus =
            needs_corpus.then(tempfile::tempdir).transpose().context("cannot make a temporary folder")?;
        Ok(Self { run, runner, reach, at_start, output: Output::default(), replayer, own_corpus })
    }

    /// libFuzzer does not say how many inputs it ran before a crash, unless it is asked to.
    fn lacks_final_count(&self) -> bool {
        let takes_flags = self.reach.own_arguments.is_some() && !self.reach.has_other_steps;
        let is_decided = self.runner.command.texts().iter().any(|word| word.starts_with(FINAL_COUNT));
        self.replayer.is_some() && takes_flags && !is_decided
    }

    fn origin(&self, target: Option<&str>) -> anyhow::Result<Origin> {
        let (tool, printed) =
            (self.output.find(|it| it.statistics.tool()), self.output.gather(|it| it.head.clone()));
        let now = self.run.origin.resolve(Guess {
            command: Some(&self.runner.command),
            printed: &printed,
            tool,
            target,
        })?;
        let is_built_first = self.reach.has_other_steps && !matches!(self.reach.runs, Runs::Source { .. });
        Ok(if is_built_first {
            now
        } else {
            Origin { tool: now.tool, target: now.target, ..self.at_start.clone() }
        })
    }

    /// Sends statistics, and the faults that the fuzzer goes on after. Returns the places of those.
    fn follow(&self, ended: mpsc::Receiver<()>) -> HashSet<String> {
        let (mut statistics, mut sweep, mut sent) =
            (Statistics::new(self.run.courier), Sweep::default(), HashSet::new());
        let (mut wait, mut alive) = (FIRST_REPORT_AFTER.min(self.run.report_every), true);
        while alive {
            alive = ended.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout);
            wait = self.run.report_every;
            let Ok(origin) = self.origin(None) else { continue };
            statistics.report(&self.output, &origin, !alive);
            if let Some(replayer) = &self.replayer {
                self.submit_survived(replayer, &origin, &mut sweep, &mut sent);
            }
        }
        sent
    }

    fn submit_survived(
        &self,
        replayer: &Runner,
        origin: &Origin,
        sweep: &mut Sweep,
        sent: &mut HashSet<String>,
    ) {
        let logged = self.output.gather(|it| it.reports.take_survived());
        let named =
            self.runner.command.words.iter().skip(self.reach.own_arguments.unwrap_or(1)).map(PathBuf::from);
        let corpora: Vec<PathBuf> = (self.output.gather(|it| it.reports.corpora.clone()).into_iter())
            .chain(named.chain(self.own_corpus.as_ref().map(|folder| folder.path().into())))
            .collect();
        if (!logged.is_empty() || sweep::survives_reports(origin)) && self.is_on_disk(origin) {
            let found =
                sweep.run(replayer, origin, &corpora).inspect_err(|error| eprintln!("crashyard: {error:#}"));
            for found in found.into_iter().flatten().filter(|found| sent.insert(found.place.clone())) {
                (self.run.submit)(found.to_crash(origin, replayer), &found.execution.report.title);
            }
        }
        for report in logged.into_iter().filter(|report| sent.insert(report.place.clone())) {
            let execution = Execution::of_log(report.text);
            let mut crash = execution.to_crash(origin, &replayer.command);
            crash.key = Some(origin.finding_key(report.place.as_bytes()));
            if let Some(testcase) = report.input.and_then(|path| Testcase::read(&path).ok()) {
                testcase.attach_to(&mut crash);
                crash.reproduced = Some(true);
            }
            (self.run.submit)(crash, &execution.report.title);
        }
    }

    /// Whether a replay would run the binary that is fuzzing.
    fn is_on_disk(&self, origin: &Origin) -> bool {
        let printed = self.output.gather(|it| it.head.clone());
        let guess = Guess { command: Some(&self.runner.command), printed: &printed, ..Guess::default() };
        self.run.origin.resolve(guess).is_ok_and(|now| now.binary_id() == origin.binary_id())
    }

    fn submit_ending(
        &self,
        execution: &Execution,
        given: Option<Testcase>,
        sent: &HashSet<String>,
    ) -> anyhow::Result<()> {
        let mut saved = self.output.gather(|it| it.reports.take_saved());
        saved.dedup_by(|one, other| one.input == other.input);
        let running =
            self.output.find(|it| it.reports.running.clone()).and_then(|path| Testcase::read(&path).ok());
        match (given, &saved[..]) {
            (None, [only]) => return self.submit_saved(execution, &only.input),
            // With -jobs, each job may have died of something else.
            (None, [_, ..]) => {
                return saved.into_iter().try_for_each(|Saved { input, text }| {
                    self.submit_saved(&Execution::of_log(text), &input)
                });
            }
            (None, []) if sent.contains(&reports::place(&execution.report)) => {}
            (given, _) => {
                let (origin, testcase) = (self.origin(None)?, given.or(running));
                let command =
                    &self.replayer.as_ref().filter(|_| testcase.is_some()).unwrap_or(&self.runner).command;
                let others = execution.other_reports();
                for execution in [execution]
                    .into_iter()
                    .chain(others.iter().filter(|it| !sent.contains(&reports::place(&it.report))))
                {
                    let mut crash = execution.to_crash(&origin, command);
                    testcase.iter().for_each(|testcase| testcase.attach_to(&mut crash));
                    crash.reproduced = testcase.as_ref().map(|_| true);
                    (self.run.submit)(crash, &execution.report.title);
                }
            }
        }
        Ok(())
    }

    /// The fuzzer's own report is sent, with whether the input that it saved crashes alone.
    fn submit_saved(&self, execution: &Execution, path: &Path) -> anyhow::Result<()> {
        let go_target = path
            .parent()
            .and_then(Path::file_name)
            .and_then(|name| name.to_str())
            .filter(|_| self.reach.engine == Some(GO));
        // Go names the file as seen from its package.
        let in_package = go_target.and_then(|target| {
            go_packages(&self.runner.command.texts(), target)
                .map(|package| package.join(path))
                .find(|path| path.is_file())
        });
        let origin = self.origin(go_target)?;
        let replayer = self.runner.for_replay(go_target, REPLAY_TIMEOUT);
        let testcase = Testcase::read(in_package.as_deref().unwrap_or(path))
            .inspect_err(|error| eprintln!("crashyard: {error:#}; the crash goes without it"))
            .ok();
        let submit = |execution: &Execution, rate: Option<Rate>| {
            let mut crash = execution.to_crash(&origin, &replayer.as_ref().unwrap_or(&self.runner).command);
            (crash.replays, crash.reproduced) = (rate, rate.map(|rate| rate.hits > 0));
            if let Some(testcase) = &testcase {
                // An input that does not crash alone may be the last before any number of faults.
                let place = if crash.reproduced == Some(false) {
                    reports::place(&execution.report)
                } else {
                    String::new()
                };
                crash.key = Some(origin.finding_key(&[&testcase.bytes, place.as_bytes()].concat()));
                testcase.attach_to(&mut crash);
            }
            (self.run.submit)(crash, &execution.report.title);
        };
        let is_hang = execution.report.is_hang();
        let replayed = (replayer.as_ref().zip(testcase.as_ref()).filter(|_| self.is_on_disk(&origin)))
            .and_then(|(replayer, testcase)| replayer.measure(is_hang, |runner| runner.replay(testcase)).ok())
            .filter(|(replay, _)| !replay.ignored_input && interrupt::received().is_none());
        match replayed {
            Some((replay, rate)) if replay.crashed && is_another_bug(&execution.report, &replay.report) => {
                submit(&replay, Some(rate));
                submit(execution, Some(Rate { hits: 0, ..rate }));
            }
            other => submit(execution, other.map(|(_, rate)| rate)),
        }
        Ok(())
    }
}
