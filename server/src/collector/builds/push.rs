//! Sending a build. Only the pieces that the server lacks travel.

use std::collections::{BTreeMap, HashSet};
use std::env;

use anyhow::{Context, anyhow, bail};
use crashyard_shared::api::builds::{BuildTarget, PushBuild, StoredBuild};
use crashyard_shared::lifecycle::manifest;

use super::files;
use super::layout::Build;
use crate::collector::Client;
use crate::collector::transfer::Sender;
use crate::git::Git;
use crate::pack::Hash;

/// Pieces of a very slow push may be swept before its end, and are then sent again.
const ROUNDS: usize = 3;

/// Targets of several sanitizers or engines become a build each. Also returns how many bytes were new.
pub fn push(client: &Client, product: &str, build: &Build) -> anyhow::Result<(Vec<StoredBuild>, u64)> {
    let mut files = files::list(&build.folder)?;
    for file in &mut files {
        let hashes = files::hash_pieces(&build.folder.join(&file.path))
            .with_context(|| format!("cannot read {}", file.path))?;
        file.pieces = hashes.iter().map(ToString::to_string).collect();
    }
    manifest::check(&files).map_err(|why| anyhow!(why))?;
    let mut lanes: BTreeMap<_, Vec<BuildTarget>> = BTreeMap::new();
    for target in &build.targets {
        let described =
            BuildTarget { name: target.name.clone(), binary: target.binary.clone().unwrap_or_default() };
        lanes.entry((target.sanitizer.clone(), target.engine)).or_default().push(described);
    }
    let committed_ms = commit_time_ms(build);
    let (mut sender, mut stored) = (Sender::new(client, product), Vec::new());
    for ((sanitizer, _), targets) in lanes {
        let request = PushBuild {
            product: product.into(),
            version: build.version.clone(),
            sanitizer,
            targets,
            files: files.clone(),
            committed_ms,
        };
        stored.push(complete(client, build, &request, &mut sender)?);
    }
    Ok((stored, sender.bytes))
}

/// From a checkout around the build or the working folder. A shallow one will do.
fn commit_time_ms(build: &Build) -> Option<i64> {
    let here = env::current_dir().unwrap_or_default();
    let tops = build.folder.ancestors().chain(here.ancestors()).filter(|it| it.join(".git").exists());
    tops.filter_map(|top| Git::open(top).ok())
        .find_map(|git| git.commit_time_ms(git.commit_of_version(&build.version)?))
}

fn complete(
    client: &Client,
    build: &Build,
    request: &PushBuild,
    sender: &mut Sender,
) -> anyhow::Result<StoredBuild> {
    for _ in 0..=ROUNDS {
        let reply = client.call(request)?;
        if let Some(stored) = reply.build {
            return Ok(stored);
        }
        let mut missing: HashSet<String> = reply.missing.into_iter().collect();
        for file in &request.files {
            for (index, hash) in file.pieces.iter().enumerate().filter(|(_, hash)| missing.remove(*hash)) {
                sender.add(&files::read_piece(
                    &build.folder.join(&file.path),
                    index,
                    &Hash::from_hex(hash)?,
                )?)?;
            }
        }
        sender.flush()?;
    }
    bail!("the server keeps losing pieces of the build")
}
