//! `corpus push` and `corpus pull`.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use crashyard_shared::api::builds::{BuildPage, ListBuilds};
use crashyard_shared::api::pieces::PIECE_BYTES;
use crashyard_shared::lifecycle::markup::one_line;
use crashyard_shared::words::plural;
use rayon::prelude::*;
use walkdir::WalkDir;

use super::names::{Settings, named_target};
use crate::collector::corpus::{Remote, hash_all};

#[derive(clap::Subcommand, Debug)]
pub enum Command {
    /// Add the files in a folder, and below it, to a target's corpus
    #[command(
        after_help = "Example:\n  crashyard corpus push --product imgtool --target decode_fuzzer corpus/"
    )]
    Push(Args),
    /// Fetch the inputs of a target's corpus that a folder lacks, a file each
    #[command(
        after_help = "Example:\n  crashyard corpus pull --product imgtool --target decode_fuzzer corpus/"
    )]
    Pull(Args),
}

#[derive(clap::Args, Debug)]
pub struct Args {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    settings: Settings,
}

/// The files of a folder, and what changes when one of them does.
struct Listing {
    files: Vec<PathBuf>,
    oversized: Vec<PathBuf>,
    fingerprint: u64,
}

pub fn run(command: Command) -> anyhow::Result<()> {
    let (Command::Push(Args { folder, settings }) | Command::Pull(Args { folder, settings })) = &command;
    let client = settings.delivery.courier()?.client;
    let target = &named_target(&settings.named()?).context("name the target: give --target")?.to_owned();
    let remote = Remote { client: &client, product: &settings.of_server(&client)?.product, target };
    let note = settings.work.note_on(folder, &[client.server(), remote.product, target]);
    if matches!(command, Command::Push(_)) {
        warn_of_unknown_names(remote);
        push(remote, folder, &note)
    } else {
        pull(remote, folder, &note)
    }
}

/// Only a warning, since a corpus may come before its target's first build. A submit-only token sees no builds.
fn warn_of_unknown_names(Remote { client, product, target }: Remote) {
    let request = ListBuilds { product: Some(product.into()), newest: Some(true), ..Default::default() };
    let Ok(BuildPage { builds, products, .. }) = client.call(&request) else { return };
    let targets = BTreeSet::from_iter(builds.iter().flat_map(|build| &build.targets).map(String::as_str));
    if builds.is_empty() && !products.is_empty() {
        eprintln!("crashyard: warning: {product} has no build yet. These have: {}", products.join(", "));
    } else if !builds.is_empty() && !targets.contains(target) {
        let known = one_line(&Vec::from_iter(targets).join(", "), 500);
        eprintln!(
            "crashyard: warning: the newest builds of {product} have no target {target}, so nothing fuzzes this corpus yet. They have: {known}. If the name is wrong, delete the corpus on the Targets page"
        );
    }
}

impl Listing {
    /// Hidden files and folders are a tool's, such as git's or AFL++'s, and no inputs.
    fn of(folder: &Path) -> anyhow::Result<Self> {
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
        let is_shown = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let entries = WalkDir::new(folder)
            .into_iter()
            .filter_entry(is_shown)
            .filter(|it| !it.as_ref().is_ok_and(|it| it.file_type().is_dir()));
        let paths = entries.map(|entry| entry.map(|it| it.into_path())).collect::<Result<Vec<_>, _>>();
        let describe = |path: PathBuf| {
            use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
            let about = path.metadata().ok().filter(|about| about.is_file())?;
            let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((
                path.as_os_str(),
                about.len(),
                about.modified().ok(),
            ));
            Some((path, about.len(), hash))
        };
        let all: Vec<_> = paths
            .map_err(|error| anyhow!("cannot read the corpus: {error}"))?
            .into_par_iter()
            .filter_map(describe)
            .collect();
        let fingerprint = all.iter().fold(0, |sum: u64, it| sum.wrapping_add(it.2));
        let (files, oversized): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.1 <= PIECE_BYTES as u64);
        let [files, oversized] = [files, oversized].map(|all| all.into_iter().map(|it| it.0).collect());
        Ok(Self { files, oversized, fingerprint })
    }
}

/// A corpus only grows while its edition stays. So a folder that is unchanged since it was all there is all there still.
fn push(remote: Remote, folder: &Path, note: &Path) -> anyhow::Result<()> {
    let (listing, note) = (Listing::of(folder)?, note.with_extension("pushed"));
    let (state, files) = (|edition: i64| format!("{} {edition}", listing.fingerprint), listing.files.len());
    let (mut added, mut corpus) = remote.push(&[])?;
    if fs::read_to_string(&note).ok() != Some(state(corpus.edition)) {
        let edition = corpus.edition;
        (added, corpus) = remote.push(&hash_all(listing.files.clone())?)?;
        _ = fs::write(&note, state(if edition == 0 { corpus.edition } else { edition }));
    }
    println!(
        "{}, {added} new; the corpus has {}",
        plural(files as i64, "file"),
        plural(corpus.inputs, "input")
    );
    let too_large = |path: &PathBuf| {
        anyhow!(
            "left out {} over the limit of {} MiB, such as {}",
            plural(listing.oversized.len() as i64, "file"),
            PIECE_BYTES >> 20,
            path.display()
        )
    };
    listing.oversized.first().map(too_large).map_or(Ok(()), Err)
}

fn pull(remote: Remote, folder: &Path, note: &Path) -> anyhow::Result<()> {
    let (corpus, note) = (remote.list(i64::MAX)?.2, note.with_extension("pulled"));
    fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let (listing, state) = (Listing::of(folder)?, |listing: &Listing| {
        format!("{} {} {}", listing.fingerprint, corpus.edition, corpus.inputs)
    });
    let mut fetched = 0;
    if fs::read_to_string(&note).ok() != Some(state(&listing)) {
        let present: HashSet<_> = hash_all(listing.files)?.into_iter().map(|(hash, _)| hash).collect();
        fetched = remote
            .fetch(
                &Vec::from_iter(remote.list(0)?.0.into_iter().filter(|hash| !present.contains(hash))),
                folder,
            )?
            .len();
        _ = fs::write(&note, state(&Listing::of(folder)?));
    }
    println!("{fetched} new; the corpus has {}", plural(corpus.inputs, "input"));
    Ok(())
}
