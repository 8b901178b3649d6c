//! Fetching a build. Only the pieces that are not at hand travel.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use crashyard_shared::api::builds::{BuildDetail, BuildFile, ListBuilds, StoredBuild};
use crashyard_shared::lifecycle::manifest;

use super::files;
use crate::collector::Client;
use crate::collector::transfer::Fetcher;
use crate::pack::Hash;

/// Of each sanitizer and engine the newest, of the version unless that is empty. Fails if there is none.
pub fn listed(client: &Client, product: &str, version: &str) -> anyhow::Result<Vec<StoredBuild>> {
    let request = ListBuilds {
        product: Some(product.into()),
        newest: Some(version.is_empty()),
        version: (!version.is_empty()).then(|| version.into()),
        ..Default::default()
    };
    let (mut page, mut met) = (client.call(&request)?, HashSet::new());
    page.builds.retain(|build| met.insert((build.sanitizer.clone(), build.engine.clone())));

    match (page.builds.is_empty(), &request.version) {
        (false, _) => Ok(page.builds),
        (_, Some(version)) if page.products.iter().any(|it| it == product) => {
            Err(anyhow!("{product} has no build of version {version}"))
        }
        _ if page.products.is_empty() => {
            Err(anyhow!("the server has no build that you may see; send one with `crashyard build push`"))
        }
        _ => Err(anyhow!("{product} has no build. These have: {}", page.products.join(", "))),
    }
}

/// Nothing in `folder` changes until all has arrived. Pieces are also taken from `earlier`. Returns how many bytes travelled.
pub fn pull(
    client: &Client,
    detail: &BuildDetail,
    folder: &Path,
    earlier: Option<&Path>,
) -> anyhow::Result<u64> {
    manifest::check(&detail.files).map_err(|why| anyhow!("the server's build is refused: {why}"))?;
    fs::create_dir_all(folder)?;
    let (mut at_hand, mut changed) = (HashMap::<Hash, (PathBuf, usize)>::new(), Vec::new());
    for file in &detail.files {
        let wanted = file.pieces.iter().map(Hash::from_hex).collect::<Result<Vec<_>, _>>()?;
        let mut is_there = false;
        for (is_own, path) in
            [Some(folder), earlier].into_iter().flatten().map(|it| (it == folder, it.join(&file.path)))
        {
            let Some(about) = path.symlink_metadata().ok().filter(|about| about.is_file()) else { continue };
            let hashes = files::hash_pieces(&path).unwrap_or_default();
            is_there |= is_own && hashes == wanted && files::is_executable(&about) == file.executable;
            at_hand.extend(hashes.into_iter().enumerate().map(|(index, hash)| (hash, (path.clone(), index))));
        }
        changed.extend((!is_there).then_some((file, wanted)));
    }
    let mut met = HashSet::new();
    let lacking = Vec::from_iter(
        changed
            .iter()
            .flat_map(|it| &it.1)
            .filter(|it| !at_hand.contains_key(it) && met.insert(*it))
            .copied(),
    );
    let (mut fetcher, mut fetched) = (Fetcher::new(client, &detail.build.product, &lacking), 0);
    let staging = tempfile::Builder::new().prefix(".crashyard-").tempdir_in(folder)?;
    let staged = |number: usize| staging.path().join(number.to_string());
    for (number, (file, hashes)) in changed.iter().enumerate() {
        let mut output = create(&staged(number), file)?;
        for (index, hash) in hashes.iter().enumerate() {
            if let Some((path, index)) = at_hand.get(hash) {
                output.write_all(&files::read_piece(path, *index, hash)?)?;
            } else {
                let piece = fetcher
                    .next_piece()?
                    .with_context(|| format!("the server no longer has all of {}", file.path))?;
                output.write_all(piece)?;
                fetched += piece.len() as u64;
                at_hand.insert(*hash, (staged(number), index));
            }
        }
    }
    for (number, (file, _)) in changed.iter().enumerate() {
        let path = folder.join(&file.path);
        let moved = fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::rename(staged(number), &path));
        moved.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(fetched)
}

/// The files of an earlier build that this one lacks, unless they have been changed.
pub fn remove_left_over(folder: &Path, earlier: &[BuildFile], current: &[BuildFile]) {
    let kept: HashSet<&String> = current.iter().map(|file| &file.path).collect();
    for file in earlier.iter().filter(|file| !kept.contains(&file.path)) {
        let path = folder.join(&file.path);
        if files::hash_pieces(&path)
            .is_ok_and(|hashes| hashes.iter().map(ToString::to_string).eq(file.pieces.iter().cloned()))
        {
            _ = fs::remove_file(path);
        }
    }
}

fn create(path: &Path, file: &BuildFile) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if file.executable { 0o777 } else { 0o666 });
    options.write(true).create_new(true).open(path)
}
