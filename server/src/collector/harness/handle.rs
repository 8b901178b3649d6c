//! Running a target on single inputs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use crashyard_shared::api::submit::NewCrash;
use crashyard_shared::report::Report;
use parking_lot::Mutex;

use super::java;
use super::options::Options;
use super::sighting::key_of;
use crate::collector::builds::{Build, Kind, Target};
use crate::collector::command::{CommandLine, INPUT};
use crate::collector::engines::LIBFUZZER;
use crate::collector::execute::{Ending, Execution, Inputs, with_defaults};
use crate::collector::identity::{Identity, inspect};
use crate::collector::origin::Origin;
use crate::collector::process::Finished;
use crate::collector::reports::is_signal;
use crate::collector::repro::sanitizer_of;
use crate::collector::sandbox::{Confined, Sandbox};
use crate::collector::testcase::Testcase;

/// For starting a runtime, and for naming the frames of a report.
pub(super) const OVERHEAD: Duration = Duration::from_secs(20);
/// Rust's, which count as a sanitizer.
const OVERFLOW_CHECKS: &str = "overflow-checks";
const REMEMBERED_CRASHES: usize = 200;
/// libFuzzer may deadlock after such a line: in the allocator that aborted, or with the check for leaks.
const LAST_WORDS: &str = "ERROR: libFuzzer: ";

#[derive(Clone)]
pub struct Harness {
    pub build: Arc<Build>,
    pub target: Target,
    pub(super) sandbox: Arc<Sandbox>,
    pub(super) options: Options,
    agent: Option<java::Agent>,
    /// Pairs of a sanitizer's variable and an option.
    checks: Vec<(String, String)>,
    /// For a program with a `main` of its own, once a run has shown it.
    reads_stdin: Arc<Mutex<Option<bool>>>,
    seen: Arc<Mutex<HashMap<String, Arc<Execution>>>>,
    /// Inputs of a corpus that kill it, though none does so alone.
    pub(super) harmful: Arc<Mutex<HashSet<PathBuf>>>,
}

pub enum Run {
    Clean,
    /// The logs may be those of an earlier input that took the same instructions.
    Crashed(Arc<Execution>),
    /// It says nothing of the input, for this reason.
    Blind(String),
}

impl Run {
    pub fn crash(self) -> Option<Arc<Execution>> {
        if let Self::Crashed(execution) = self { Some(execution) } else { None }
    }
}

impl Harness {
    pub fn new(build: &Arc<Build>, target: &Target, sandbox: &Arc<Sandbox>) -> anyhow::Result<Self> {
        let (checks, reads_stdin, seen, harmful) = Default::default();
        let agent = (target.kind == Kind::Script).then(|| java::Agent::find(&build.folder)).flatten();
        let options = Options::read(&build.folder, &target.name)?;
        Ok(Self {
            build: build.clone(),
            target: target.clone(),
            sandbox: sandbox.clone(),
            options,
            agent,
            checks,
            reads_stdin,
            seen,
            harmful,
        })
    }

    /// With the checks and limits under which a crash was found.
    pub fn limited(&self, (checks, flags): (Vec<(String, String)>, Vec<String>)) -> Self {
        let mut limited = Self { checks, ..self.clone() };
        for (name, value) in flags.iter().filter_map(|flag| flag.strip_prefix('-')?.split_once('=')) {
            let own = limited.options.flags.entry(name.into()).or_insert_with(|| value.into());
            if value.parse::<u64>().ok() < own.parse().ok() {
                *own = value.into();
            }
        }
        limited
    }

    /// Those of its sanitizers without which a build would not give this report. A build's label is only its pusher's word.
    pub fn needed_sanitizers(&self, report: &Report) -> Vec<&'static str> {
        let needed = match report.format.as_str() {
            "asan" | "lsan" => vec!["address", "leak"],
            "rust" if report.message.as_ref().is_some_and(|it| it.contains("with overflow")) => {
                vec![OVERFLOW_CHECKS]
            }
            format => Vec::from_iter(sanitizer_of(format)),
        };
        self.checks()
            .into_iter()
            .filter(|it| needed.contains(it) && (*it == OVERFLOW_CHECKS || !is_signal(report)))
            .collect()
    }

    pub fn lacking(&self, needed: &[&'static str]) -> Option<&'static str> {
        let own = self.checks();
        needed.iter().copied().find(|it| !own.contains(it))
    }

    fn checks(&self) -> Vec<&'static str> {
        let checks_overflow = inspect(&self.program()).is_some_and(|file| file.checks_overflow == Some(true));
        self.sanitizers().into_iter().chain(checks_overflow.then_some(OVERFLOW_CHECKS)).collect()
    }

    pub fn sanitizers(&self) -> Vec<&'static str> {
        inspect(&self.program()).iter().flat_map(|file| file.sanitizers.clone()).collect()
    }

    pub fn unpack_seeds(&self, corpus: &Path) -> anyhow::Result<()> {
        self.options.unpack_seeds(corpus)
    }

    pub(super) fn program(&self) -> PathBuf {
        self.build.folder.join(&self.target.name)
    }

    fn variables(&self) -> BTreeMap<String, String> {
        with_defaults(|name| self.options.variables.get(name).cloned(), &self.checks)
    }

    /// `added` are options for every sanitizer.
    pub(super) fn command(&self, room: &Path, added: &str) -> Command {
        let is_python = self.target.kind == Kind::Python;
        let mut command = self.tool(if is_python { "python3".into() } else { self.program() }, room);
        let variables = self.variables();
        command.args(is_python.then(|| self.program())).envs(&variables);
        for name in ["ASAN_OPTIONS", "MSAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"]
            .into_iter()
            .filter(|_| !added.is_empty())
        {
            command.env(name, format!("{}:{added}", variables.get(name).map_or("", String::as_str)));
        }
        command
    }

    /// For a program that runs the target, or reads it.
    pub(super) fn tool(&self, program: PathBuf, room: &Path) -> Command {
        let (mut command, folder) = (self.sandbox.command(program, room), &self.build.folder);
        command
            .env("LD_LIBRARY_PATH", format!("{0}:{0}/lib", folder.display()))
            .env("PYTHONDONTWRITEBYTECODE", "1");
        command.envs(self.options.variables.iter().filter(|(name, _)| !name.ends_with("SAN_OPTIONS")));
        if self.target.kind == Kind::Script {
            // Node refuses to start if it may not read OpenSSL's settings.
            command.env(
                "OPENSSL_CONF",
                self.options.variables.get("OPENSSL_CONF").map_or("/dev/null", String::as_str),
            );
            let own = self.options.variables.get(java::OPTIONS).map_or("", String::as_str);
            command.env(java::OPTIONS, format!("{} {own}", java::options(room, self.agent.as_ref())));
        }
        let symbolizer = Some(folder.join("llvm-symbolizer")).filter(|it| it.is_file());
        command.envs(symbolizer.map(|path| ("ASAN_SYMBOLIZER_PATH", path)));
        command
    }

    pub(super) fn confined<'a>(
        &self,
        room: &'a Path,
        readable: &'a [&'a Path],
        timeout: Duration,
    ) -> Confined<'a> {
        Confined {
            max_idle: self.options.timeout() * 3 / 2 + Duration::from_secs(5),
            last_words: (self.target.engine == LIBFUZZER).then_some(LAST_WORDS),
            ..Confined::new(room, readable, timeout)
        }
    }

    /// Where no report is wanted. libFuzzer's handlers allocate, and so may deadlock on a damaged heap.
    pub(super) fn flags_to_die_quietly(&self) -> Vec<String> {
        let signals =
            ["abrt", "bus", "fpe", "ill", "segv"].into_iter().filter(|_| self.target.engine == LIBFUZZER);
        self.replay_flags().into_iter().chain(signals.map(|name| format!("-handle_{name}=0"))).collect()
    }

    /// `max_len` would cut an input short.
    pub(super) fn replay_flags(&self) -> Vec<String> {
        let flags = self
            .options
            .flags
            .iter()
            .filter(|(name, _)| self.target.engine == LIBFUZZER && *name != "max_len");
        flags.map(|(name, value)| format!("-{name}={value}")).collect()
    }

    /// Tries it out, if no run has shown it yet.
    pub(super) fn reads_stdin(&self) -> anyhow::Result<bool> {
        if self.target.kind == Kind::Program && self.reads_stdin.lock().is_none() {
            self.replay(b"0")?;
        }
        Ok(*self.reads_stdin.lock() == Some(true))
    }

    pub fn replay(&self, input: &[u8]) -> anyhow::Result<Run> {
        self.replay_in_order(&[Testcase::new(input.to_vec(), "")])
    }

    pub fn replay_in_order(&self, inputs: &[Testcase]) -> anyhow::Result<Run> {
        if inputs.len() > 1 && self.target.kind == Kind::Program {
            return Ok(Run::Blind("it takes no sequence of inputs".into()));
        }
        let (finished, was_read) = match self.start(inputs, "symbolize=0") {
            Err(error) if error.is::<std::io::Error>() => return Ok(Run::Blind(format!("{error:#}"))),
            other => other?,
        };
        let key = key_of(&finished.stderr).map(|key| format!("{key} {:?}", finished.ending));
        if let Some(known) = key.as_ref().and_then(|key| self.seen.lock().get(key).cloned()) {
            return Ok(Run::Crashed(known));
        }
        let execution = Arc::new(Execution::new(finished, Vec::new(), self.variables()));
        if execution.crashed {
            let mut seen = self.seen.lock();
            let key = key.filter(|_| seen.len() < REMEMBERED_CRASHES);
            seen.extend(key.map(|key| (key, execution.clone())));
            return Ok(Run::Crashed(execution));
        }
        // A plain program may refuse an input with any status.
        let has_finished = match (self.target.kind, execution.ending) {
            (Kind::Program, ending) => matches!(ending, Ending::Exited(0..125)),
            (_, ending) => {
                ending == Ending::Exited(0)
                    && (self.target.engine != LIBFUZZER || execution.printed("Executed "))
            }
        };
        Ok(if has_finished && was_read { Run::Clean } else { Run::Blind(execution.describe_end()) })
    }

    /// A run of its own with the sanitizer's symbols, for a crash that people will read.
    pub fn explain(&self, input: &Testcase) -> anyhow::Result<Execution> {
        self.explain_in_order(std::slice::from_ref(input))
    }

    pub fn explain_in_order(&self, inputs: &[Testcase]) -> anyhow::Result<Execution> {
        Ok(Execution::new(self.start(inputs, "")?.0, Vec::new(), self.variables()))
    }

    /// Also says whether the input was read.
    fn start(&self, inputs: &[Testcase], added: &str) -> anyhow::Result<(Finished, bool)> {
        let known = if self.target.kind == Kind::Program { *self.reads_stdin.lock() } else { Some(false) };
        let by_stdin = self.start_with(inputs, added, known.unwrap_or(true))?;
        if known.is_some() {
            return Ok(by_stdin);
        }
        let (reads_stdin, run) =
            if by_stdin.1 { (true, by_stdin) } else { (false, self.start_with(inputs, added, false)?) };
        *self.reads_stdin.lock() = Some(reads_stdin).filter(|_| run.1 && !inputs[0].bytes.is_empty());
        Ok(run)
    }

    fn start_with(
        &self,
        inputs: &[Testcase],
        added: &str,
        on_stdin: bool,
    ) -> anyhow::Result<(Finished, bool)> {
        let (room, copies) = (self.sandbox.room()?, Inputs::write(inputs, None, !on_stdin)?);
        let mut command = self.command(room.path(), added);
        match on_stdin {
            true => command.stdin(File::open(&copies.paths[0])?),
            false => command.args(self.replay_flags()).args(&copies.paths),
        };
        let readable = [&self.build.folder, copies.paths[0].parent().unwrap_or(room.path())];
        // libFuzzer ends a hang itself, with its stack, and looks at its clock only every half of that time.
        let timeout = if self.target.engine == LIBFUZZER {
            self.options.timeout() * 3 / 2 + OVERHEAD
        } else {
            self.options.timeout()
        };
        // An input that sleeps for all of its time is a hang.
        let how = Confined { max_idle: Duration::MAX, ..self.confined(room.path(), &readable, timeout) };
        let finished = self.sandbox.run(command, how)?;
        Ok((finished, copies.first_was_read()))
    }

    /// `machine` has the product and what else the user has said.
    pub fn origin(&self, machine: &Origin) -> Origin {
        Origin {
            version: self.build.version.clone(),
            target: self.target.name.clone(),
            tool: if machine.tool == "crashyard" { self.target.engine.into() } else { machine.tool.clone() },
            identity: Identity { binary: self.target.binary.clone(), ..Identity::default() },
            ..machine.clone()
        }
    }

    pub fn to_crash(&self, machine: &Origin, execution: &Execution, input: Option<&Testcase>) -> NewCrash {
        let (origin, takes_path) = (self.origin(machine), *self.reads_stdin.lock() != Some(true));
        let python = (self.target.kind == Kind::Python).then(|| "python3".to_owned());
        let words = python
            .into_iter()
            .chain([format!("./{}", self.target.name)])
            .chain(self.replay_flags())
            .chain(takes_path.then(|| INPUT[0].into()));
        let mut crash = execution.to_crash(&origin, &CommandLine::new(words.map(Into::into).collect()));
        let kind = execution.report.kind.as_deref().unwrap_or_default().as_bytes();
        crash.key =
            Some(origin.finding_key(
                &[input.map_or(execution.report.title.as_bytes(), |it| &it.bytes), kind].concat(),
            ));
        input.iter().for_each(|input| input.attach_to(&mut crash));
        crash
    }
}
