//! Where a crash comes from: product, version, tool, target and machine.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use crashyard_shared::api::submit::NewCrash;

use super::conf::Conf;
use super::settings::{given, user_conf};

/// Of a product, tool, platform or OS, as on the server.
const MAX_NAME_CHARS: usize = 63;
const MAX_VERSION_CHARS: usize = 127;

#[derive(clap::Args, Debug)]
pub struct OriginArgs {
    /// The product [default: from <binary>.fuzzmanagerconf, else the program's name]
    #[arg(long, env = "CRASHYARD_PRODUCT")]
    product: Option<String>,
    /// Its version or git revision [default: from <binary>.fuzzmanagerconf]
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
    /// The program under test, where the command is a wrapper; its .fuzzmanagerconf is read
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Kept with the crash; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    metadata: Vec<(String, String)>,
}

/// What the collector worked out by itself. Options and configuration files outrank it.
#[derive(Clone, Copy, Default)]
pub struct Guess<'a> {
    pub program: Option<&'a Path>,
    pub tool: Option<&'a str>,
    pub target: Option<&'a str>,
}

#[derive(Clone, Debug)]
pub struct Origin {
    pub product: String,
    pub version: String,
    pub platform: String,
    pub os: String,
    pub tool: String,
    pub target: String,
    pub machine: String,
    pub metadata: BTreeMap<String, String>,
    /// Tells builds apart that carry the same version, or none.
    program_bytes: u64,
}

impl OriginArgs {
    /// Reads the configuration files anew, since a build may be replaced under a long `watch`.
    pub fn resolve(&self, guess: Guess) -> anyhow::Result<Origin> {
        let program = self.binary.as_deref().or(guess.program);
        let build = program.map(build_conf).transpose()?.unwrap_or_default();
        let user = user_conf()?;
        let program_name = program.and_then(Path::file_name).map(|name| shorten(&name.to_string_lossy()));
        // FuzzManager's clients lower these, and both kinds of client must name one product.
        let lowered = |key| build.main(key).map(|value| value.to_lowercase());
        let mut metadata = build.metadata();
        metadata.extend(self.metadata.iter().cloned());
        let origin = Origin {
            product: (given(&self.product).or_else(|| lowered("product")))
                .or_else(|| program_name.clone())
                .unwrap_or_else(|| "unknown".to_owned()),
            version: given(&self.product_version)
                .or_else(|| build.main("product_version"))
                .unwrap_or_default(),
            platform: lowered("platform").unwrap_or_else(|| platform().to_owned()),
            os: lowered("os").unwrap_or_else(|| operating_system().to_owned()),
            tool: (given(&self.tool).or_else(|| build.main("tool")).or_else(|| user.main("tool")))
                .unwrap_or_else(|| guess.tool.unwrap_or("crashyard").to_owned()),
            target: (given(&self.target).or_else(|| build.main("target")))
                .or_else(|| guess.target.map(shorten))
                .or(program_name)
                .unwrap_or_default(),
            machine: given(&self.machine).or_else(|| user.main("clientid")).unwrap_or_else(host_name),
            metadata,
            program_bytes: program.and_then(|path| path.metadata().ok()).map_or(0, |file| file.len()),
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
        digest(&[&names[..], &[&self.program_bytes.to_le_bytes()[..], input]].concat())
    }

    /// Refuses now what the server would refuse only when the spool is delivered.
    fn check(&self) -> anyhow::Result<()> {
        for (what, name, limit) in [
            ("product", &self.product, MAX_NAME_CHARS),
            ("tool", &self.tool, MAX_NAME_CHARS),
            ("version", &self.version, MAX_VERSION_CHARS),
        ] {
            ensure!(name.chars().count() <= limit, "the {what} {name:?} is longer than {limit} characters");
        }
        Ok(())
    }
}

/// 32 hex digits that stand for a list of byte strings.
pub(super) fn digest(parts: &[&[u8]]) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize().to_hex()[..32].to_owned()
}

fn build_conf(program: &Path) -> anyhow::Result<Conf> {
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
