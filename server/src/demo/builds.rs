//! The demo's builds and corpora. A target is a line of text, so that nothing can run it.

use crashyard_shared::api::builds::{BuildFile, BuildTarget, COVERAGE, PushBuild};
use crashyard_shared::api::corpora::AddInputs;
use crashyard_shared::api::pieces::UploadPieces;
use crashyard_shared::api::submit::Binary;
use crashyard_shared::api::targets::{Health, ReportHealth};

use super::calendar::{DAYS, RELEASES};
use super::crashes::input;
use super::repository::{NAME, Project};
use crate::error::{Error, Result};
use crate::ids::StoredBuildId;
use crate::pack::Pack;
use crate::services::builds::{corpora, pieces, push};
use crate::services::fleet::targets;
use crate::services::{App, Caller};

/// It stops starting with the last release.
pub const BROKEN_TARGET: &str = "encode_fuzzer";
pub const BROKEN_OUTPUT: &str = "./encode_fuzzer: error while loading shared libraries: libdeflate.so.0: \
    cannot open shared object file: No such file or directory";
const FOR_LIBFUZZER: &[&str] = &["decode_fuzzer", BROKEN_TARGET];
/// Product, target, and how many inputs it gains in two weeks.
const CORPORA: &[(&str, &str, usize)] = &[
    (NAME, "decode_fuzzer", 90),
    (NAME, BROKEN_TARGET, 20),
    (NAME, "pixconv", 50),
    ("tomlish", "parse", 60),
];

pub(super) fn push(app: &App, caller: &Caller, project: &Project, day: i64) -> Result {
    let first_commit = (day == 0).then_some(project.commits[0].id.as_str());
    let (_, newest) = RELEASES[RELEASES.len() - 1];
    for version in first_commit.into_iter().chain(RELEASES.iter().filter(|it| it.0 == day).map(|it| it.1)) {
        push_one(app, caller, [version, "address", "afl++"], &["pixconv"])?;
        let build = push_one(app, caller, [version, "address", "libfuzzer"], FOR_LIBFUZZER)?;
        if version == newest {
            let (target, detail) = (BROKEN_TARGET.into(), BROKEN_OUTPUT.into());
            targets::report(app, caller, ReportHealth { build, target, health: Health::Broken, detail })?;
        }
    }
    if day == DAYS {
        push_one(app, caller, [newest, COVERAGE, "libfuzzer"], &FOR_LIBFUZZER[..1])?;
    }
    if day % 14 == 0 { grow_corpora(app, caller, day) } else { Ok(()) }
}

fn push_one(
    app: &App,
    caller: &Caller,
    [version, sanitizer, engine]: [&str; 3],
    names: &[&str],
) -> Result<StoredBuildId> {
    let (mut targets, mut files) = (Vec::new(), Vec::new());
    for &name in names {
        let text =
            format!("The demo has no programs. This stands for the {sanitizer} build of {name} {version}.\n");
        let (size, pieces) = (text.len() as u64, upload(app, caller, NAME, [text.into_bytes()])?);
        let sanitizers = Vec::from_iter((sanitizer != COVERAGE).then(|| sanitizer.into()));
        let binary = Binary { id: pieces[0].clone(), sanitizers, engine: engine.into(), ..Binary::default() };
        targets.push(BuildTarget { name: name.into(), binary });
        files.push(BuildFile { path: name.into(), size, executable: false, pieces });
    }
    let [product, version, sanitizer] = [NAME, version, sanitizer].map(String::from);
    let pushed = push::push(
        app,
        caller,
        PushBuild { product, version, sanitizer, targets, files, committed_ms: None },
    )?;
    pushed.build.map(|build| build.id).ok_or_else(|| Error::internal("the demo's build lacks pieces"))
}

fn grow_corpora(app: &App, caller: &Caller, day: i64) -> Result {
    let mut random = fastrand::Rng::with_seed(day as u64);
    for &(product, target, count) in CORPORA {
        let inputs = (0..count).map(|_| input(random.usize(16..900), &mut random));
        let hashes = upload(app, caller, product, inputs)?;
        corpora::add(app, caller, AddInputs { product: product.into(), target: target.into(), hashes })?;
    }
    Ok(())
}

/// Returns their hashes.
fn upload(
    app: &App,
    caller: &Caller,
    product: &str,
    all: impl IntoIterator<Item = Vec<u8>>,
) -> Result<Vec<String>> {
    let (mut pack, mut hashes) = (Pack::default(), Vec::new());
    for content in all {
        pack.add(&content).map_err(Error::internal)?;
        hashes.push(blake3::hash(&content).to_string());
    }
    pieces::upload(app, caller, UploadPieces { product: product.into() }, &pack.bytes[..])?;
    Ok(hashes)
}
