//! Running a build's code without the token, without network, and writing only to its own folder.

#[cfg(target_os = "linux")]
mod linux;
mod runtimes;
mod usage;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use tempfile::TempDir;

use super::interrupt::{self, Interrupted};
use super::process::{Ending, Finished, Supervision, Tap, supervise};
#[cfg(target_os = "linux")]
use linux::confine;
use runtimes::Runtimes;

const SIGINT: i32 = 2;
pub const SIGKILL: i32 = 9;
/// For a fuzzer to print its statistics and leave.
const STOP_GRACE: Duration = Duration::from_secs(3);
const DYING_IDLE: Duration = Duration::from_secs(3);
const MAX_PROCESSES: usize = 256;

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Sandbox")]
pub struct SandboxArgs {
    /// Run targets with all your rights. Needed where the kernel has no Landlock
    #[arg(long)]
    no_sandbox: bool,
    /// A file or folder that targets may read, besides the system's and their build; may be repeated
    #[arg(long, value_name = "PATH")]
    allow_read: Vec<PathBuf>,
    /// The memory that a target's processes may have together
    #[arg(long, default_value = "6144", value_name = "MIB")]
    max_memory: u32,
    /// What one run of a target may write
    #[arg(long, default_value = "2048", value_name = "MIB")]
    max_disk: u32,
}

pub struct Sandbox {
    is_enforced: bool,
    readable: Vec<PathBuf>,
    path: OsString,
    max_memory: u64,
    max_disk: u64,
    scratch: PathBuf,
    /// While it is set, every run ends as if the user had interrupted it.
    pub cancelled: AtomicBool,
}

/// What one run may touch, and how it is followed.
pub struct Confined<'a> {
    /// Its working folder, its home, and its folder for temporary files.
    pub room: &'a Path,
    pub readable: &'a [&'a Path],
    pub writable: Option<&'a Path>,
    pub timeout: Duration,
    /// It is taken to be deadlocked after so long without work, as a crash handler may be.
    pub max_idle: Duration,
    /// Once it has printed this, it is given only a few idle seconds to end.
    pub last_words: Option<&'static str>,
    pub stderr: Option<Tap>,
    /// Asked a few times a second.
    pub goes_on: Option<&'a mut dyn FnMut() -> bool>,
}

struct LastWords {
    words: Option<&'static str>,
    /// The words may come in two pieces.
    recent: Vec<u8>,
    heard: Arc<AtomicBool>,
    next: Tap,
}

impl Write for LastWords {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(words) = self.words {
            self.recent.extend(bytes);
            self.heard
                .fetch_or(memchr::memmem::find(&self.recent, words.as_bytes()).is_some(), Ordering::Relaxed);
            self.recent.drain(..self.recent.len().saturating_sub(words.len()));
        }
        self.next.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.next.flush()
    }
}

impl SandboxArgs {
    /// Fails where targets cannot be confined, unless the user goes without.
    pub fn open(&self, scratch: PathBuf) -> anyhow::Result<Sandbox> {
        let Runtimes { mut readable, path } = Runtimes::find();
        for path in &self.allow_read {
            readable.push(path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?);
        }
        let [max_memory, max_disk] = [self.max_memory, self.max_disk].map(|mib| u64::from(mib) << 20);
        let sandbox = Sandbox {
            is_enforced: !self.no_sandbox,
            readable,
            path,
            max_memory,
            max_disk,
            scratch,
            cancelled: false.into(),
        };
        let room = sandbox.room()?;
        let trial = || {
            let mut command = sandbox.command("sh", room.path());
            command.args(["-c", ""]);
            sandbox.run(command, Confined::new(room.path(), &[], Duration::from_secs(60))).map(drop)
        };
        let advice = "targets cannot be confined here: that takes Linux 5.13 with Landlock and seccomp. --no-sandbox runs them with all your rights";
        if sandbox.is_enforced {
            trial().context(advice)?;
        }
        Ok(sandbox)
    }
}

impl<'a> Confined<'a> {
    pub fn new(room: &'a Path, readable: &'a [&'a Path], timeout: Duration) -> Self {
        Self {
            room,
            readable,
            writable: None,
            timeout,
            max_idle: Duration::MAX,
            last_words: None,
            stderr: None,
            goes_on: None,
        }
    }
}

impl Sandbox {
    pub fn room(&self) -> anyhow::Result<TempDir> {
        tempfile::Builder::new()
            .prefix("run-")
            .tempdir_in(&self.scratch)
            .with_context(|| format!("cannot write to {}", self.scratch.display()))
    }

    /// It inherits no variable.
    pub fn command(&self, program: impl AsRef<OsStr>, room: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", &self.path)
            .env("HOME", room)
            .env("TMPDIR", room)
            .env("LANG", "C.UTF-8");
        command.current_dir(room).stdin(Stdio::null());
        command
    }

    pub fn run(&self, mut command: Command, mut how: Confined) -> anyhow::Result<Finished> {
        let is_cancelled = || self.cancelled.load(Ordering::Relaxed) || interrupt::received().is_some();
        ensure!(!is_cancelled(), Interrupted);
        let writable = Vec::from_iter([Some(how.room), how.writable].into_iter().flatten());
        if self.is_enforced {
            let readable = Vec::from_iter(
                self.readable.iter().map(PathBuf::as_path).chain(how.readable.iter().copied()),
            );
            confine(&mut command, &readable, &writable, self.max_disk)?;
        }
        let (mut meter, mut breach, mut stopped) = (usage::Meter::new(&writable), None, None::<Instant>);
        let is_dying = Arc::new(AtomicBool::new(false));
        let mut watch = |group| {
            breach = breach.take().or_else(|| {
                self.breach(
                    meter.read(group)?,
                    if is_dying.load(Ordering::Relaxed) { DYING_IDLE } else { how.max_idle },
                )
            });
            if breach.is_some() || is_cancelled() || stopped.is_some_and(|since| since.elapsed() > STOP_GRACE)
            {
                return Some(SIGKILL);
            }
            let stops = stopped.is_none() && how.goes_on.as_mut().is_some_and(|goes_on| !goes_on());
            stops.then(|| stopped = Some(Instant::now())).map(|()| SIGINT)
        };
        let stderr = LastWords {
            words: how.last_words,
            recent: Vec::new(),
            heard: is_dying.clone(),
            next: how.stderr.take().unwrap_or_else(|| Box::new(io::sink())),
        };
        let taps = Some([Box::new(io::sink()) as Tap, Box::new(stderr)]);
        let program = command.get_program().display().to_string();
        let supervision = Supervision {
            timeout: Some(how.timeout),
            taps,
            watch: Some(&mut watch),
            ..Supervision::default()
        };
        let mut finished =
            supervise(command, supervision).with_context(|| format!("cannot start {program}"))?;
        ensure!(!is_cancelled(), Interrupted);
        if let Some(what) = breach {
            finished.stderr.extend(format!("\ncrashyard: the run was stopped, since it {what}\n").bytes());
            finished.ending = Ending::Signalled(SIGKILL);
        }
        Ok(finished)
    }

    fn breach(&self, usage: usage::Usage, max_idle: Duration) -> Option<String> {
        if usage.idle > max_idle {
            Some(format!("did nothing for {} s", max_idle.as_secs()))
        } else if usage.processes > MAX_PROCESSES {
            Some(format!("had over {MAX_PROCESSES} processes"))
        } else if usage.memory > self.max_memory {
            Some(format!("took over {} MiB of memory (--max-memory)", self.max_memory >> 20))
        } else {
            (usage.written >= self.max_disk)
                .then(|| format!("wrote {} MiB (--max-disk)", self.max_disk >> 20))
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn confine(_: &mut Command, _: &[&Path], _: &[&Path], _: u64) -> anyhow::Result<()> {
    anyhow::bail!("this is not Linux")
}

/// Any process can read another's arguments, so a command that was given `--token` starts anew with it in a variable.
pub fn hide_token_argument() -> anyhow::Result<()> {
    let (mut words, mut kept, mut token) = (std::env::args_os().skip(1), Vec::new(), None);
    while let Some(word) = words.next() {
        match word.to_str().and_then(|word| word.strip_prefix("--token")) {
            Some("") => token = words.next(),
            Some(rest) if rest.starts_with('=') => token = Some(rest[1..].into()),
            _ => kept.push(word),
        }
    }
    #[cfg(unix)]
    if let Some(token) = token {
        let mut again = Command::new(std::env::current_exe()?);
        return Err(
            std::os::unix::process::CommandExt::exec(again.args(kept).env("CRASHYARD_TOKEN", token)).into()
        );
    }
    Ok(())
}
