//! Fuzzing and pruning with libFuzzer, which is also inside cargo-fuzz, Atheris and Jazzer.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::ensure;
use crashyard_shared::api::pieces::PIECE_BYTES;
use crashyard_shared::api::targets::Health;
use parking_lot::Mutex;

use super::campaign::{Campaign, Finding, Listener, Mode, Outcome, fault};
use super::culprits::{Search, seed_with};
use super::handle::{Harness, OVERHEAD};
use super::sighting::key_of;
use crate::collector::builds::Kind;
use crate::collector::corpus::{add_input, hash_all, inputs_in};
use crate::collector::execute::{Ending, Execution};
use crate::collector::fuzzers::LogReader;
use crate::collector::process::Finished;
use crate::collector::sandbox::{Confined, SIGKILL};
use crate::collector::testcase::Testcase;
use crate::pack::Hash;

/// So many starts in a row may get nowhere.
const MAX_FAILED_STARTS: usize = 3;
/// After a crash, a larger corpus is sampled: loading all of it each time would leave no time to fuzz.
const SAMPLED_INPUTS: usize = 1000;
/// A death within so many after the corpus may be the corpus's doing.
const EARLY_MUTATIONS: usize = 100;
/// So many are all avoided, and of more only half.
const FEW_SUSPECTS: usize = 4;
const MERGE_TIMEOUT: Duration = Duration::from_secs(6 * 3600);

struct StatisticsTap(Arc<Mutex<LogReader>>);

impl Write for StatisticsTap {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().feed(bytes, SystemTime::now());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What one process left.
struct Start {
    finished: Finished,
    artifact: Option<Testcase>,
    was_stopped: bool,
    /// The inputs that it was given, unless that was the whole folder.
    sample: Option<Vec<PathBuf>>,
}

/// One campaign, over all of its starts.
struct Fuzzer<'a> {
    harness: &'a Harness,
    campaign: &'a Campaign<'a>,
    listener: &'a mut dyn Listener,
    statistics: Arc<Mutex<LogReader>>,
    has_crashed: bool,
    uses_dictionary: bool,
    /// Inputs among which one is harmful. They stay in the corpus, since most are not.
    avoided: HashSet<PathBuf>,
}

pub fn fuzz(harness: &Harness, campaign: &Campaign, listener: &mut dyn Listener) -> anyhow::Result<Outcome> {
    let (statistics, avoided) = (Arc::default(), harness.harmful.lock().clone());
    Fuzzer { harness, campaign, listener, statistics, has_crashed: false, uses_dictionary: true, avoided }
        .run()
}

impl Start {
    fn printed(&self, text: &str) -> bool {
        memchr::memmem::find(&self.finished.stderr, text.as_bytes()).is_some()
    }

    /// Whether it may have been stopped in the middle of a report. One that had to be killed was stuck in it.
    fn was_cut_short(&self) -> bool {
        self.was_stopped && self.artifact.is_none() && self.finished.ending != Ending::Signalled(SIGKILL)
    }

    /// How many executions it took to load the corpus. `None` if it did not get that far.
    fn loads(&self) -> Option<i64> {
        let before = &self.finished.stderr[..memchr::memmem::find(&self.finished.stderr, b"\tINITED ")?];
        let count = before.rsplit(|&byte| byte == b'#').next()?;
        Some(str::from_utf8(count).ok().and_then(|it| it.parse().ok()).unwrap_or(0))
    }
}

impl Fuzzer<'_> {
    fn run(mut self) -> anyhow::Result<Outcome> {
        let (corpus, mut outcome, mut failed_starts) = (self.campaign.corpus, Outcome::default(), 0);
        while outcome.fault.is_none() && self.goes_on() {
            let mut start = match self.start() {
                Err(error) if error.is::<io::Error>() => {
                    let fault = fault(Health::Broken, format!("{error:#}").as_bytes());
                    return Ok(Outcome { fault, ..outcome });
                }
                other => other?,
            };
            let (earlier, loads) = (outcome.executions(), start.loads());
            outcome.progress = self.statistics.lock().progress(SystemTime::now(), true);
            let (executions, has_loaded) = (outcome.executions() - earlier, loads.is_some());
            outcome.loads += loads.unwrap_or(executions);
            outcome.has_new_coverage |= start.printed("\tNEW ");
            let key = key_of(&start.finished.stderr).filter(|_| !start.was_cut_short());
            let has_crashed = key.is_some() || start.artifact.is_some();
            if !has_crashed && (start.was_stopped || has_loaded && start.finished.ending == Ending::Exited(0))
            {
                break;
            }
            // One bad line makes libFuzzer refuse to start.
            if start.printed("ParseDictionaryFile") && std::mem::take(&mut self.uses_dictionary) {
                eprintln!(
                    "crashyard: libFuzzer refuses the dictionary of {}, which is fuzzed without it",
                    self.harness.target.name
                );
                continue;
            }
            // The empty input ran first of all. Later, an empty file means that the crash came between inputs.
            let has_begun = start.printed("INFO: seed corpus: ");
            start.artifact =
                start.artifact.filter(|input| !has_loaded && !has_begun || !input.bytes.is_empty());
            let died_early =
                has_begun && loads.is_none_or(|loads| executions - loads < EARLY_MUTATIONS as i64);
            let has_made_way = died_early && self.make_way(&mut start)?;
            self.has_crashed = has_crashed || start.artifact.is_some();
            failed_starts = if has_loaded && has_crashed || has_made_way { 0 } else { failed_starts + 1 };
            let Start { finished: Finished { stderr: log, .. }, artifact: input, .. } = start;
            if failed_starts >= MAX_FAILED_STARTS {
                outcome.fault =
                    fault(if has_crashed { Health::CrashingAtStart } else { Health::Broken }, &log);
            } else if failed_starts > 0 && has_crashed && inputs_in(corpus).is_empty() {
                // Without any input libFuzzer begins with a line break, and that may be what crashes.
                add_input(corpus, &[fastrand::alphanumeric() as u8; 4])?;
            }
            if self.has_crashed {
                self.listener.found(Finding { key: key.unwrap_or_default(), input, log })?;
            }
        }
        Ok(outcome)
    }

    fn goes_on(&mut self) -> bool {
        let progress = self.statistics.lock().progress(SystemTime::now(), true);
        self.listener.goes_on(progress.as_ref()) && !self.campaign.is_over(progress.as_ref())
    }

    /// After a death in the corpus or just behind it: takes out what caused it, and makes that the start's artifact.
    /// Says whether the next start has a better chance.
    fn make_way(&mut self, start: &mut Start) -> anyhow::Result<bool> {
        let (harness, &Campaign { corpus, mode, .. }) = (self.harness, self.campaign);
        let has_loaded = start.loads().is_some();
        let in_corpus = start.artifact.as_ref().filter(|_| !has_loaded);
        let blamed = in_corpus.map(|input| copies_of(corpus, &input.bytes)).unwrap_or_default();
        let remove =
            |paths: &[PathBuf]| paths.iter().filter(|path| fs::remove_file(path).is_ok()).count() > 0;
        let may_be_late = harness.target.kind == Kind::Harness
            && !harness.sanitizers().iter().any(|it| it.ends_with("address"))
            && !start.printed("libFuzzer: timeout");
        let is_explained = match &start.artifact {
            Some(input) => !may_be_late || harness.replay(&input.bytes)?.crash().is_some(),
            None => has_loaded && !may_be_late,
        };
        if is_explained {
            return Ok(remove(&blamed));
        }
        let mut search = Search { harness, corpus, goes_on: &mut || self.goes_on() };
        let loaded = start.sample.take().unwrap_or_else(|| inputs_in(corpus));
        let mutations = if has_loaded && mode != Mode::Replay { EARLY_MUTATIONS } else { 0 };
        let mut suspects = search.narrow(loaded.clone(), mutations)?;
        if suspects.len() == 1 && (mutations == 0 || search.dies(&suspects, 0)?) {
            start.artifact = Testcase::read(&suspects[0]).ok();
            return Ok(remove(&suspects));
        }
        if suspects.is_empty() && (has_loaded || remove(&blamed)) {
            return Ok(!has_loaded);
        }
        // A replay that passed over inputs would say more than it has shown.
        if mode == Mode::Replay {
            return Ok(false);
        }
        if suspects.len() <= FEW_SUSPECTS {
            harness.harmful.lock().extend(suspects.iter().cloned());
        }
        suspects = if suspects.is_empty() { loaded } else { suspects };
        if suspects.len() > FEW_SUSPECTS {
            fastrand::shuffle(&mut suspects);
            suspects.truncate(suspects.len() / 2);
        }
        let before = self.avoided.len();
        self.avoided.extend(suspects);
        Ok(self.avoided.len() > before)
    }

    /// `None` for the whole folder, in which libFuzzer also sees what other machines add.
    fn sample(&self) -> Option<Vec<PathBuf>> {
        if self.campaign.mode == Mode::Replay || !self.has_crashed && self.avoided.is_empty() {
            return None;
        }
        let mut inputs = inputs_in(self.campaign.corpus);
        let all = inputs.len();
        inputs.retain(|path| !self.avoided.contains(path));
        if self.has_crashed {
            fastrand::shuffle(&mut inputs);
            inputs.truncate(SAMPLED_INPUTS);
        }
        (inputs.len() < all).then_some(inputs)
    }

    fn command(&self, room: &Path, artifacts: &Path, time: Duration) -> anyhow::Result<Command> {
        let options = &self.harness.options;
        let mut command = self.harness.command(room, "symbolize=0:halt_on_error=1");
        command.env("RUST_BACKTRACE", "0");
        command.args(options.flags.iter().map(|(name, value)| format!("-{name}={value}")));
        command.args(["-print_funcs=0", "-print_final_stats=1"]);
        command.arg(format!("-artifact_prefix={}/", artifacts.display()));
        if self.uses_dictionary
            && options.write_dictionary(self.campaign.dictionary, &room.join("dictionary"))?
        {
            command.arg("-dict=dictionary");
        }
        // Each start begins with short inputs again, so a shallow crash would keep it from ever trying long ones.
        let tries_any_length = self.has_crashed
            && fastrand::bool()
            && options.flags.iter().all(|(name, _)| name != "len_control");
        match self.campaign.mode {
            Mode::Explore => command.args(tries_any_length.then_some("-len_control=0")),
            Mode::Attack => command.args(["-use_value_profile=1", "-len_control=0"]),
            Mode::Replay => command.arg("-runs=0").arg(format!("-max_len={PIECE_BYTES}")),
        };
        // It only ends a fuzzer whose collector is gone.
        command.arg(format!("-max_total_time={}", time.as_secs()));
        Ok(command)
    }

    fn start(&mut self) -> anyhow::Result<Start> {
        let (harness, &Campaign { corpus, until, .. }) = (self.harness, self.campaign);
        let (room, time) =
            (harness.sandbox.room()?, until.saturating_duration_since(Instant::now()) + OVERHEAD);
        let [artifacts, found] = ["artifacts", "found"].map(|it| room.path().join(it));
        [&artifacts, &found].into_iter().try_for_each(fs::create_dir)?;
        let (mut command, sample) = (self.command(room.path(), &artifacts, time)?, self.sample());
        seed_with(&mut command, room.path(), sample.as_deref().unwrap_or_default())?;
        command.arg(if sample.is_some() { &found } else { corpus });
        let (tap, mut was_stopped) = (Box::new(StatisticsTap(self.statistics.clone())), false);
        let mut goes_on = || {
            was_stopped = !self.goes_on();
            !was_stopped
        };
        let readable = [harness.build.folder.as_path()];
        let how = harness.confined(room.path(), &readable, time + OVERHEAD);
        let how = Confined { writable: Some(corpus), stderr: Some(tap), goes_on: Some(&mut goes_on), ..how };
        let finished = harness.sandbox.run(command, how)?;
        for path in inputs_in(&found) {
            _ = fs::rename(&path, corpus.join(path.file_name().unwrap_or_default()));
        }
        let is_fault = |path: &PathBuf| {
            !path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("slow-unit-"))
        };
        let artifact =
            inputs_in(&artifacts).into_iter().find(is_fault).and_then(|path| Testcase::read(&path).ok());
        Ok(Start { finished, artifact, was_stopped, sample })
    }
}

/// `max_len` may have cut the input short.
fn copies_of(corpus: &Path, input: &[u8]) -> Vec<PathBuf> {
    let inputs = inputs_in(corpus);
    let those = |size: Ordering| {
        let is_it = |path: &&PathBuf| {
            path.metadata().is_ok_and(|it| it.len().cmp(&(input.len() as u64)) == size)
                && fs::read(path).is_ok_and(|it| it.starts_with(input))
        };
        Vec::from_iter(inputs.iter().filter(is_it).cloned())
    };
    Some(those(Ordering::Equal)).filter(|it| !it.is_empty()).unwrap_or_else(|| those(Ordering::Greater))
}

pub fn needed_inputs(harness: &Harness, corpus: &Path) -> anyhow::Result<HashSet<Hash>> {
    let room = harness.sandbox.room()?;
    let (kept, mut command) = (room.path().join("kept"), harness.command(room.path(), "symbolize=0"));
    fs::create_dir(&kept)?;
    command
        .args(harness.flags_to_die_quietly())
        .args(["-merge=1", "-merge_control_file=control"])
        .arg(format!("-max_len={PIECE_BYTES}"));
    command.arg(&kept).arg(corpus);
    let finished = harness
        .sandbox
        .run(command, harness.confined(room.path(), &[&harness.build.folder, corpus], MERGE_TIMEOUT))?;
    let execution = Execution::of_tool(finished);
    let is_done = execution.ending == Ending::Exited(0) && execution.printed(" new files with ");
    ensure!(is_done, "libFuzzer could not merge the corpus: {}", execution.describe_end());
    // The file lists the inputs after two counts, and then the features of each that ran to its end.
    let control = fs::read_to_string(room.path().join("control"))?;
    let count = control.lines().next().and_then(|count| count.parse().ok()).unwrap_or(0);
    let finished: HashSet<usize> = control
        .lines()
        .filter_map(|line| line.strip_prefix("FT ")?.split(' ').next()?.parse().ok())
        .collect();
    let judged: HashSet<&Path> = control
        .lines()
        .skip(2)
        .take(count)
        .enumerate()
        .filter(|it| finished.contains(&it.0))
        .map(|it| Path::new(it.1))
        .collect();
    let unjudged = inputs_in(corpus).into_iter().filter(|path| !judged.contains(path.as_path()));
    Ok(hash_all(inputs_in(&kept).into_iter().chain(unjudged).collect())?
        .into_iter()
        .map(|(hash, _)| hash)
        .collect())
}
