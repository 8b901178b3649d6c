//! `build push` and `build pull`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use crashyard_shared::api::builds::{BuildFile, GetBuild, StoredBuild};
use crashyard_shared::words::plural;

use super::names::{Settings, size};
use crate::collector::builds::{self, Build};
use crate::collector::repro::sanitizer_of;

#[derive(clap::Subcommand, Debug)]
pub enum Command {
    /// Store a folder of fuzz targets, such as OSS-Fuzz's $OUT. Only what has changed travels
    #[command(
        after_help = "Example:\n  crashyard build push --product imgtool --product-version \"$(git rev-parse HEAD)\" out/"
    )]
    Push {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// address, undefined, memory, coverage or the like [default: read from the targets]
        #[arg(long, value_name = "NAME")]
        sanitizer: Option<String>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Fetch the newest build, or that of --product-version
    #[command(after_help = "Example:\n  crashyard build pull --product imgtool --sanitizer undefined out/")]
    Pull {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Where the version has several builds [default: address, else any that is for fuzzing]
        #[arg(long, value_name = "NAME")]
        sanitizer: Option<String>,
        /// libfuzzer or afl++
        #[arg(long, value_name = "NAME")]
        engine: Option<String>,
        #[command(flatten)]
        settings: Settings,
    },
}

pub fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Push { folder, sanitizer, settings } => push(&folder, sanitizer, &settings),
        Command::Pull { folder, sanitizer, engine, settings } => {
            pull(&folder, [sanitizer, engine], &settings)
        }
    }
}

fn describe(build: &StoredBuild) -> String {
    let (version, targets) = (
        if build.version.is_empty() { "without a version" } else { &build.version },
        plural(build.targets.len() as i64, "target"),
    );
    format!(
        "build {}: {} {version}, {}, {}, {targets}, {}",
        build.id,
        build.product,
        build.sanitizer,
        build.engine,
        size(build.bytes)
    )
}

/// As `-fsanitize` spells it.
fn spelled(sanitizer: &str) -> String {
    let name = sanitizer.to_lowercase();
    sanitizer_of(&name).map_or(name, Into::into)
}

fn push(folder: &Path, sanitizer: Option<String>, settings: &Settings) -> anyhow::Result<()> {
    let (client, mut build) = (settings.delivery.courier()?.client, Build::read(folder)?);
    let origin = settings.of_build(&build, None)?;
    build.identify(&origin.version)?;
    if let Some(sanitizer) = sanitizer {
        build.targets.iter_mut().for_each(|target| target.sanitizer = spelled(&sanitizer));
    }
    let (stored, sent) = builds::push(&client, &origin.product, &build)?;
    stored.iter().for_each(|build| println!("{}", describe(build)));
    eprintln!("crashyard: {} were new to the server", size(sent));
    if build.version.is_empty() {
        eprintln!(
            "crashyard: warning: the build has no version, so no commit can be named for a bug; give --product-version"
        );
    }
    Ok(())
}

fn pull(folder: &Path, [sanitizer, engine]: [Option<String>; 2], settings: &Settings) -> anyhow::Result<()> {
    let client = settings.delivery.courier()?.client;
    let (origin, sanitizer) = (settings.of_server(&client)?, sanitizer.as_deref().map(spelled));
    let all = builds::listed(&client, &origin.product, &origin.version)?;
    let fits = |it: &&StoredBuild| {
        sanitizer.as_ref().is_none_or(|name| *name == it.sanitizer)
            && engine.as_ref().is_none_or(|name| *name == it.engine)
    };
    let newest = all.iter().filter(fits).min_by_key(|it| !it.is_for_fuzzing()).map(|it| &it.version);
    let chosen = all
        .iter()
        .filter(fits)
        .filter(|it| Some(&it.version) == newest)
        .min_by_key(|it| (!it.is_for_fuzzing(), it.sanitizer != "address"));
    let lanes =
        || Vec::from_iter(all.iter().map(|it| format!("{} with {}", it.sanitizer, it.engine))).join(", ");
    let detail = client.call(&GetBuild {
        id: chosen.with_context(|| format!("there is no such build. There are: {}", lanes()))?.id,
    })?;
    let fetched = builds::pull(&client, &detail, folder, None)
        .with_context(|| format!("cannot pull into {}", folder.display()))?;
    // A target of the last pull that this build lacks must not pass for one of it. Nothing of the user's is touched.
    let note = settings.work.note_on(folder, &["pulled"]);
    let earlier: Vec<BuildFile> =
        fs::read(&note).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    builds::remove_left_over(folder, &earlier, &detail.files);
    _ = fs::write(note, serde_json::to_vec(&detail.files)?);
    println!("{}", describe(&detail.build));
    eprintln!("crashyard: {} were fetched", size(fetched));
    Ok(())
}
