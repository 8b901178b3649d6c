//! Storing a build, in its place among the product's versions.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crashyard_shared::api::builds::{MAX_BUILD_TARGETS, PushBuild, PushedBuild};
use crashyard_shared::lifecycle::manifest;
use crashyard_shared::lifecycle::versions::Ancestry;

use super::mirrors;
use super::versions::Versions;
use crate::error::{Error, Result};
use crate::ids::StoredBuildId;
use crate::services::{App, Caller, input};
use crate::store::builds::stored::{self, NewBuild};
use crate::store::builds::{binaries, pieces, products, repositories};

const FETCH_PATIENCE: Duration = Duration::from_secs(15);
const CLOCK_SKEW_SECONDS: i64 = 300;

pub fn require_pusher(caller: &Caller, product: &str) -> Result {
    if !caller.pushes_builds {
        return Err(Error::Forbidden(
            "You may not push or delete builds, since their code runs on the workers, nor delete a corpus. An admin can allow it"
                .into(),
        ));
    }
    caller.require_product(product)
}

pub fn push(app: &App, caller: &Caller, mut pushed: PushBuild) -> Result<PushedBuild> {
    require_pusher(caller, &pushed.product)?;
    check(&pushed)?;
    // A commit from the future would stay the newest until then.
    pushed.committed_ms.take_if(|time| *time / 1000 > app.now() + CLOCK_SKEW_SECONDS);
    let mut met = HashSet::new();
    let mut hashes = input::hashes("files", pushed.files.iter().flat_map(|file| &file.pieces))?;
    hashes.retain(|hash| met.insert(*hash));
    let find = |db: &_| pieces::find(db, products::find(db, &pushed.product)?.unwrap_or_default(), &hashes);
    let found = app.store.read(find)?;
    let missing =
        Vec::from_iter(hashes.iter().filter(|hash| !found.contains_key(hash)).map(ToString::to_string));
    if !missing.is_empty() {
        return Ok(PushedBuild { build: None, missing });
    }
    for file in &pushed.files {
        if input::hashes("files", &file.pieces)?.iter().map(|hash| found[hash].size).sum::<u64>() != file.size
        {
            return Err(Error::field(
                "files",
                format!("the pieces of {:?} do not add up to its size", file.path),
            ));
        }
    }
    let (before, digest) = (first_later(app, &pushed)?, blake3::hash(&serde_json::to_vec(&pushed.files)?));
    app.store.write(|db| {
        let pieces = Vec::from_iter(find(db)?.values().map(|piece| piece.id));
        if pieces.len() < hashes.len() {
            return Err(Error::Unavailable("Some pieces were deleted meanwhile; push again".into()));
        }
        let (product, build) = products::build(db, &pushed.product, &pushed.version, app.now())?;
        // Fixes are judged by the order in which binaries were first seen.
        for target in &pushed.targets {
            binaries::find_or_add(db, &pushed.product, &pushed.version, Some(&target.binary), app.now())?;
        }
        let (digest, pieces, author) = (digest.as_bytes(), &pieces, &caller.name);
        let new = NewBuild { pushed: &pushed, product, build, digest, pieces, before, author };
        let id = stored::repeated(db, build, &pushed, digest)?
            .map_or_else(|| stored::add(db, &new, app.now()), Ok)?;
        Ok(PushedBuild { build: stored::find(db, id)?, missing })
    })
}

fn check(PushBuild { product, version, sanitizer, targets, files, .. }: &PushBuild) -> Result {
    input::product(product)?;
    input::line("version", version, 255)?;
    input::name("sanitizer", sanitizer, 64)?;
    input::count("targets", targets.len(), MAX_BUILD_TARGETS)?;
    manifest::check(files).map_err(|why| Error::field("files", why))?;
    let engine = &targets.first().ok_or_else(|| Error::field("targets", "must not be empty"))?.binary.engine;
    let top: HashSet<&str> =
        files.iter().map(|file| file.path.as_str()).filter(|path| !path.contains('/')).collect();
    for target in targets {
        input::target(&target.name)?;
        input::binary(Some(&target.binary))?;
        if !top.contains(target.name.as_str()) {
            return Err(Error::field(
                "targets",
                format!("{:?} is no file at the top of the build", target.name),
            ));
        } else if target.binary.engine != *engine {
            return Err(Error::field("targets", "must all be of one engine"));
        }
    }
    Ok(())
}

/// An old revision that is pushed late does not become the newest. Where nothing orders two versions,
/// the times of their commits do, and else the pushes.
fn first_later(app: &App, pushed: &PushBuild) -> Result<Option<StoredBuildId>> {
    if let Some(row) = app.store.read(|db| repositories::of_product(db, &pushed.product))?
        && mirrors::open(app, &row).is_none_or(|git| git.commit_of_version(&pushed.version).is_none())
    {
        mirrors::fetch_for_page(app, &row, &pushed.version, FETCH_PATIENCE)?;
    }
    let (versions, builds) =
        (Versions::of(app, &pushed.product)?, app.store.read(|db| stored::of_product(db, &pushed.product))?);
    let times: HashMap<_, _> =
        app.store.read(|db| stored::commit_times(db, &pushed.product))?.into_iter().collect();
    let (order, mut first) = (versions.order(), None);
    for build in builds.iter().rev() {
        let is_same = build.version == pushed.version;
        let by_time = pushed.committed_ms.zip(times.get(&build.id)).map(|(own, other)| own.cmp(other));
        let ancestry = match (order.compare(&pushed.version, &build.version), by_time) {
            (Ancestry::Unknown, Some(by_time)) if by_time.is_ne() => Ancestry::Ordered(by_time),
            (known, _) => known,
        };
        match ancestry {
            Ancestry::Ordered(Ordering::Less) => first = Some(build.id),
            Ancestry::Ordered(_) => break,
            _ if is_same => break,
            _ => {}
        }
    }
    Ok(first)
}
