//! What a command runs: which binary, built how, and from which revision.

mod binary;
mod checkout;
mod go;
mod scan;
mod script;
mod wrappers;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use crashyard_shared::api::submit::Binary;
use crashyard_shared::report::readable_text;
use regex::Regex;

pub use self::binary::{Inspected, inspect};
pub use self::go::packages as go_packages;
pub use self::wrappers::{Reach, Runs};
use super::digest::digest;

static CARGO_RUNS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s+Running `'?([^`' ]+)").expect("a valid pattern"));

#[derive(Clone, Default)]
pub struct Identity {
    pub target: Option<String>,
    pub binary: Option<Binary>,
    /// The binary and its own libraries, where they are known.
    pub files: Vec<Arc<Inspected>>,
}

impl Identity {
    /// `named` is the user's word for the binary, and `printed` the output of a run, if there has been one.
    pub fn of(reach: Option<&Reach>, named: Option<&Path>, version: &str, printed: &[u8]) -> Self {
        let found = reach.and_then(|reach| match &reach.runs {
            Runs::Binary(path) => Some(path.clone()),
            Runs::Cargo => Some(CARGO_RUNS.captures(&readable_text(printed))?[1].into()),
            _ => None,
        });
        // A wrapper that is a plain program does not count. Beside a named library the harness does, and
        // in place of a named harness that is not what runs.
        let found =
            found.as_deref().and_then(binary::inspect).filter(|it| named.is_none() || it.is_instrumented());
        let given = named.and_then(binary::inspect).filter(|it| found.is_none() || !it.is_program);
        let (variables, mut files) =
            (reach.map_or(&[][..], |reach| &reach.variables), Vec::<Arc<Inspected>>::new());
        for file in found.into_iter().chain(given).flat_map(|file| binary::with_libraries(file, variables)) {
            if files.iter().all(|known| known.id != file.id) {
                files.push(file);
            }
        }
        let mut binary = of_files(&files).or_else(|| of_source(reach?, version));
        if let Some((binary, reach)) = binary.as_mut().zip(reach) {
            binary.sanitizers.extend(reach.checker.map(Into::into));
            binary.engine = reach.engine.map_or(std::mem::take(&mut binary.engine), Into::into);
        }
        let harness =
            reach.map(|reach| if let Runs::Binary(path) = &reach.runs { path } else { &reach.program });
        let name = named
            .or(harness.map(PathBuf::as_path))
            .and_then(Path::file_name)
            .map(|name| name.display().to_string());
        Self { target: reach.and_then(|reach| reach.target.clone()).or(name), binary, files }
    }

    pub fn has_sanitizer(&self, name: &str) -> bool {
        self.binary.iter().flat_map(|binary| &binary.sanitizers).any(|it| it == name)
    }
}

fn of_files(files: &[Arc<Inspected>]) -> Option<Binary> {
    let id = match files {
        [] => return None,
        [only] => only.id.clone(),
        all => digest(&all.iter().map(|file| file.id.as_bytes()).collect::<Vec<_>>()),
    };
    let mut sanitizers: Vec<String> =
        files.iter().flat_map(|file| &file.sanitizers).map(|it| it.to_string()).collect();
    sanitizers.sort();
    sanitizers.dedup();
    Some(Binary {
        id,
        sanitizers,
        engine: files.iter().find_map(|file| file.engine).unwrap_or_default().into(),
        revision: checkout::revision_of_binaries(files).unwrap_or_default(),
        modified: files.iter().map(|file| binary::milliseconds(file.modified)).max(),
    })
}

/// The source may use libraries from elsewhere, so under another version it is another build.
fn of_source(reach: &Reach, version: &str) -> Option<Binary> {
    let Runs::Source { folder, extensions } = &reach.runs else { return None };
    let source = checkout::source(folder, extensions)?;
    Some(Binary {
        id: digest(&[version.as_bytes(), source.hash.as_bytes()]),
        revision: source.revision.unwrap_or_default(),
        modified: Some(binary::milliseconds(source.modified)),
        ..Binary::default()
    })
}
