//! Where a crash comes from: product, version, tool, target and machine.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::ensure;
use crashyard_shared::api::submit::{Binary, NewCrash};

use super::command::CommandLine;
use super::conf::Conf;
use super::digest::digest;
use super::identity::{Identity, Reach};
use super::settings::{given, user_conf};
use super::{reports, secrets};

/// As on the server.
const MAX_NAME_CHARS: usize = 255;

#[derive(clap::Args, Debug)]
pub struct OriginArgs {
    /// The product [default: from <binary>.fuzzmanagerconf, else the program's name]
    #[arg(long, env = "CRASHYARD_PRODUCT")]
    product: Option<String>,
    /// Its version or git revision [default: from <binary>.fuzzmanagerconf, else the commit that it was built from]
    #[arg(long, env = "CRASHYARD_PRODUCT_VERSION", value_name = "VERSION")]
    product_version: Option<String>,
    /// What found the crash [default: from ~/.fuzzmanagerconf, else the fuzzer that is recognised]
    #[arg(long)]
    tool: Option<String>,
    /// The harness or binary [default: the program's name]
    #[arg(long)]
    target: Option<String>,
    /// This machine's name [default: from ~/.fuzzmanagerconf, else the host name]
    #[arg(long, env = "CRASHYARD_MACHINE", value_name = "NAME")]
    machine: Option<String>,
    /// The program under test, where the command is a wrapper; its id, sanitizers and .fuzzmanagerconf are read
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Kept with the crash; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    metadata: Vec<(String, String)>,
}

/// What the collector worked out by itself. Options and configuration files outrank it.
#[derive(Clone, Copy, Default)]
pub struct Guess<'a> {
    pub command: Option<&'a CommandLine>,
    /// The stderr of a run, in which a wrapper may say what it ran.
    pub printed: &'a [u8],
    pub tool: Option<&'a str>,
    pub target: Option<&'a str>,
}

#[derive(Clone)]
pub struct Origin {
    pub product: String,
    pub version: String,
    pub platform: String,
    pub os: String,
    pub tool: String,
    pub target: String,
    pub machine: String,
    pub metadata: BTreeMap<String, String>,
    pub identity: Identity,
    /// It is the user's word and no guess; as with the target.
    pub product_is_named: bool,
    pub target_is_named: bool,
}

impl OriginArgs {
    /// Reads the configuration files and the binary anew, since a build may be replaced under a long `watch`.
    pub fn resolve(&self, guess: Guess) -> anyhow::Result<Origin> {
        guess.command.iter().for_each(|command| secrets::remember_arguments(&command.texts()));
        let reach = guess.command.map(Reach::of);
        let program = self.binary.as_deref().or(reach.as_ref().map(|reach| reach.program.as_path()));
        let build = program.map(build_conf).transpose()?.unwrap_or_default();
        let user = user_conf()?;
        let version =
            given(&self.product_version).or_else(|| build.main("product_version")).unwrap_or_default();
        let identity = Identity::of(reach.as_ref(), self.binary.as_deref(), &version, guess.printed);
        // FuzzManager's clients lower these, and both kinds of client must name one product.
        let lowered = |key| build.main(key).map(|value| value.to_lowercase());
        let product = given(&self.product).or_else(|| lowered("product"));
        let target = given(&self.target).or_else(|| build.main("target"));
        let mut metadata = build.metadata();
        metadata.extend(self.metadata.iter().map(|(key, value)| (key.clone(), secrets::mask_text(value))));
        let origin = Origin {
            product_is_named: product.is_some(),
            target_is_named: target.is_some(),
            product: product
                .or_else(|| program.and_then(Path::file_name).map(|name| shorten(&name.to_string_lossy())))
                .unwrap_or_else(|| "unknown".to_owned()),
            version,
            platform: lowered("platform").unwrap_or_else(|| platform().to_owned()),
            os: lowered("os").unwrap_or_else(|| operating_system().to_owned()),
            tool: (given(&self.tool).or_else(|| build.main("tool")).or_else(|| user.main("tool")))
                .unwrap_or_else(|| guess.tool.unwrap_or("crashyard").to_owned()),
            target: target
                .or_else(|| guess.target.or(identity.target.as_deref()).map(shorten))
                .unwrap_or_default(),
            machine: given(&self.machine).or_else(|| user.main("clientid")).unwrap_or_else(host_name),
            metadata,
            identity,
        };
        origin.check()?;
        Ok(origin)
    }
}

impl Origin {
    /// A crash from here, with nothing in it yet.
    pub fn new_crash(&self) -> NewCrash {
        NewCrash {
            product: self.product.clone(),
            version: self.version.clone(),
            binary: self.identity.binary.clone(),
            platform: self.platform.clone(),
            os: self.os.clone(),
            tool: self.tool.clone(),
            target: self.target.clone(),
            client: self.machine.clone(),
            metadata: self.metadata.clone(),
            ..NewCrash::default()
        }
    }

    /// The idempotency key of a fuzzer's finding: one input on one build is one crash, whichever
    /// collector sees it and under whatever name.
    pub fn finding_key(&self, input: &[u8]) -> String {
        let names = [&self.product, &self.version, &self.tool, &self.target].map(|name| name.as_bytes());
        digest(&[&names[..], &[self.binary_id().as_bytes(), input]].concat())
    }

    /// Empty if the binary is not known.
    pub fn binary_id(&self) -> &str {
        self.identity.binary.as_ref().map_or("", |binary| &binary.id)
    }

    /// For what a fuzzer wrote at that time and no replay has confirmed. If another binary wrote it, this one
    /// must not be taken to have the bug.
    pub fn of_log(&self, log: &[u8], written: SystemTime) -> Self {
        let (Identity { binary, files, .. }, named) = (&self.identity, reports::build_id(log));
        let built = UNIX_EPOCH
            + Duration::from_millis(binary.as_ref().and_then(|it| it.modified).unwrap_or(0) as u64);
        let is_harness = named.as_ref().zip(files.first()).map(|(id, file)| *id == file.id);
        // The log does not name the libraries.
        if is_harness == Some(true) && files.len() == 1 || is_harness != Some(false) && built <= written {
            return self.clone();
        }
        let binary = named.filter(|_| files.len() == 1).map(|id| Binary { id, ..Binary::default() });
        Self { version: String::new(), identity: Identity { binary, ..Identity::default() }, ..self.clone() }
    }

    /// Refuses now what the server would refuse only when the spool is delivered.
    fn check(&self) -> anyhow::Result<()> {
        let Self { product, tool, version, target, .. } = self;
        for (what, name) in [("product", product), ("tool", tool), ("version", version), ("target", target)] {
            ensure!(
                name.chars().count() <= MAX_NAME_CHARS,
                "the {what} {name:?} is longer than {MAX_NAME_CHARS} characters"
            );
        }
        Ok(())
    }
}

pub(super) fn build_conf(program: &Path) -> anyhow::Result<Conf> {
    let mut path = program.as_os_str().to_owned();
    path.push(".fuzzmanagerconf");
    Conf::read(Path::new(&path))
}

fn shorten(name: &str) -> String {
    name.chars().take(MAX_NAME_CHARS).collect()
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

/// In FuzzManager's spelling, as is the operating system.
fn platform() -> &'static str {
    match env::consts::ARCH {
        "x86_64" => "x86-64",
        "aarch64" => "arm64",
        other => other,
    }
}

fn operating_system() -> &'static str {
    match env::consts::OS {
        "macos" => "macosx",
        other => other,
    }
}

fn host_name() -> String {
    let printed = || String::from_utf8(std::process::Command::new("hostname").output().ok()?.stdout).ok();
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname").ok().or_else(printed).unwrap_or_default();
    Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("unknown").to_owned()
}
