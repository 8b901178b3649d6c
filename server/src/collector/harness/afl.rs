//! Fuzzing and pruning with AFL++.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use anyhow::ensure;
use crashyard_shared::api::targets::Health;

use super::campaign::{Campaign, Finding, Listener, Mode, Outcome, fault};
use super::handle::{Harness, OVERHEAD, Run};
use super::sighting::key_of;
use crate::collector::builds::Kind;
use crate::collector::corpus::{add_input, hash_all, inputs_in, read_input};
use crate::collector::execute::Execution;
use crate::collector::fuzzers::read_afl_statistics;
use crate::collector::sandbox::Confined;
use crate::collector::testcase::Testcase;
use crate::pack::Hash;

/// The machine is the operator's to tune.
const VARIABLES: [&str; 6] = [
    "AFL_NO_UI",
    "AFL_NO_AFFINITY",
    "AFL_SKIP_CPUFREQ",
    "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES",
    "AFL_FAST_CAL",
    "AFL_NO_COLOR",
];
const HARVEST_EVERY: Duration = Duration::from_secs(1);
/// Each costs its whole time limit to confirm.
const MAX_HANGS: usize = 2;
const MAP_TIMEOUT: Duration = Duration::from_secs(6 * 3600);
const UNREPRODUCED: &str = "crashyard: AFL++ saved this input as a crash, and it does not crash alone\n";

/// OSS-Fuzz puts the tools that fit the instrumentation beside the targets.
fn tool(harness: &Harness, name: &str, room: &Path) -> Command {
    let own = Some(harness.build.folder.join(name)).filter(|path| path.is_file());
    let mut command = harness.tool(own.unwrap_or(name.into()), room);
    command.envs(VARIABLES.map(|name| (name, "1"))).args(["-m", "none"]);
    command
}

fn add_target(harness: &Harness, command: &mut Command) -> anyhow::Result<()> {
    let takes_path = harness.target.kind == Kind::Program && !harness.reads_stdin()?;
    command.arg("--").arg(harness.program()).args(takes_path.then_some("@@"));
    Ok(())
}

/// AFL++ keeps no log of a crash. Returns whether the input crashed.
fn try_input(
    harness: &Harness,
    path: &Path,
    is_crash: bool,
    listener: &mut dyn Listener,
) -> anyhow::Result<bool> {
    let Some(bytes) = read_input(path)? else { return Ok(false) };
    let log = match harness.replay(&bytes)? {
        Run::Crashed(execution) => execution.stderr.clone(),
        _ if is_crash => UNREPRODUCED.into(),
        _ => return Ok(false),
    };
    listener
        .found(Finding { key: key_of(&log).unwrap_or_default(), input: Some(Testcase::new(bytes, "")), log })
        .map(|()| true)
}

struct Harvest<'a> {
    harness: &'a Harness,
    instance: PathBuf,
    corpus: &'a Path,
    taken: HashSet<PathBuf>,
    hangs: usize,
    outcome: Outcome,
}

impl Harvest<'_> {
    fn take(&mut self, listener: &mut dyn Listener) -> anyhow::Result<()> {
        for folder in ["queue", "crashes", "hangs"] {
            for path in inputs_in(&self.instance.join(folder)) {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                // It creates a file before it fills it.
                let is_ready = name.starts_with("id") && path.metadata().is_ok_and(|it| it.len() > 0);
                if !is_ready || !self.taken.insert(path.clone()) {
                    continue;
                }
                match folder {
                    "queue" if name.contains("orig:") => {}
                    "queue" => {
                        read_input(&path)?.map(|input| add_input(self.corpus, &input)).transpose()?;
                        self.outcome.has_new_coverage = true;
                    }
                    "hangs" if self.hangs >= MAX_HANGS => {}
                    _ => {
                        self.hangs += usize::from(folder == "hangs");
                        try_input(self.harness, &path, folder == "crashes", listener)?;
                    }
                }
            }
        }
        self.outcome.progress =
            read_afl_statistics(&self.instance, SystemTime::now()).or(self.outcome.progress.take());
        Ok(())
    }
}

pub fn fuzz(harness: &Harness, campaign: &Campaign, listener: &mut dyn Listener) -> anyhow::Result<Outcome> {
    if campaign.mode == Mode::Replay {
        for path in inputs_in(campaign.corpus) {
            if try_input(harness, &path, false, listener)? {
                fs::remove_file(path)?;
            }
        }
        return Ok(Outcome::default());
    }
    // It tells its count when it has started, and then only once a minute.
    let campaign = &Campaign { least_executions: campaign.least_executions.min(1), ..*campaign };
    let room = harness.sandbox.room()?;
    let (seeds, left) = (room.path().join("seeds"), campaign.until.saturating_duration_since(Instant::now()));
    fs::create_dir(&seeds)?;
    // The corpus may change while it is read, and AFL++ needs one input that does not crash.
    inputs_in(campaign.corpus)
        .iter()
        .for_each(|path| _ = fs::hard_link(path, seeds.join(path.file_name().unwrap_or_default())));
    fs::write(seeds.join("any"), "0000")?;
    let mut command = tool(harness, "afl-fuzz", room.path());
    command.args(["-i", "seeds", "-o", "out", "-V"]).arg((left + OVERHEAD).as_secs().to_string());
    command.arg("-t").arg(format!("{}+", harness.options.timeout().as_millis()));
    if harness.options.write_dictionary(campaign.dictionary, &room.path().join("dictionary"))? {
        command.args(["-x", "dictionary"]);
    }
    add_target(harness, &mut command)?;

    let instance = room.path().join("out/default");
    let mut harvest = Harvest {
        harness,
        instance,
        corpus: campaign.corpus,
        taken: HashSet::new(),
        hangs: 0,
        outcome: Outcome::default(),
    };
    let (mut harvested, mut failure, mut was_stopped) = (Instant::now(), None, false);
    let mut goes_on = || {
        if harvested.elapsed() >= HARVEST_EVERY {
            (failure, harvested) = (harvest.take(listener).err(), Instant::now());
        }
        was_stopped = failure.is_some()
            || campaign.is_over(harvest.outcome.progress.as_ref())
            || !listener.goes_on(harvest.outcome.progress.as_ref());
        !was_stopped
    };
    let readable = [harness.build.folder.as_path()];
    let how = Confined {
        goes_on: Some(&mut goes_on),
        ..harness.confined(room.path(), &readable, left + OVERHEAD * 2)
    };
    let finished = match harness.sandbox.run(command, how) {
        Err(error) if error.is::<std::io::Error>() => {
            return Ok(Outcome {
                fault: fault(Health::Broken, format!("{error:#}").as_bytes()),
                ..Outcome::default()
            });
        }
        other => other?,
    };
    failure.map_or_else(|| harvest.take(listener), Err)?;
    let (log, mut has_crashed) = ([finished.stdout, finished.stderr].concat(), false);
    // It passes over a seed that crashes, and only says so.
    for line in String::from_utf8_lossy(&log).lines().filter(|line| line.contains("results in a crash")) {
        let name = line
            .split_once("orig:")
            .and_then(|it| it.1.split('\'').next())
            .and_then(|name| Path::new(name).file_name());
        if let Some(name) = name
            && try_input(harness, &seeds.join(name), false, listener)?
        {
            (has_crashed, _) = (true, fs::remove_file(campaign.corpus.join(name)));
        }
    }
    if !was_stopped {
        has_crashed |= try_input(harness, &seeds.join("any"), false, listener)?;
        harvest.outcome.fault =
            fault(if has_crashed { Health::CrashingAtStart } else { Health::Broken }, &log);
    }
    Ok(harvest.outcome)
}

pub fn needed_inputs(harness: &Harness, corpus: &Path) -> anyhow::Result<HashSet<Hash>> {
    let room = harness.sandbox.room()?;
    let mut command = tool(harness, "afl-showmap", room.path());
    command
        .arg("-t")
        .arg(harness.options.timeout().as_millis().to_string())
        .args(["-o", "maps", "-i"])
        .arg(corpus);
    add_target(harness, &mut command)?;
    let finished = harness
        .sandbox
        .run(command, harness.confined(room.path(), &[&harness.build.folder, corpus], MAP_TIMEOUT))?;
    let (maps, mut inputs) = (room.path().join("maps"), inputs_in(corpus));
    let said = || Execution::of_tool(finished).describe_end();
    ensure!(!inputs_in(&maps).is_empty(), "afl-showmap could not run the corpus: {}", said());
    inputs.sort_by_cached_key(|path| (path.metadata().map_or(0, |it| it.len()), path.clone()));
    // Each line is an edge with how often it ran.
    let mut covered = HashSet::new();
    inputs.retain(|path| {
        let map = fs::read_to_string(maps.join(path.file_name().unwrap_or_default())).unwrap_or_default();
        map.is_empty() || map.lines().filter(|line| covered.insert(line.to_string())).count() > 0
    });
    Ok(hash_all(inputs)?.into_iter().map(|(hash, _)| hash).collect())
}
