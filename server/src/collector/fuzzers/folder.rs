//! Telling findings from the other files in a fuzzer's output folder.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::SystemTime;

use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use super::{AFL, CARGO_FUZZ, GO, HONGGFUZZ, LIBFUZZER};

const MAX_DEPTH: usize = 8;
/// Folders that hold many files and no findings.
const SKIPPED: [&str; 3] = ["queue", "corpus", "node_modules"];

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// A resumed AFL++ adds the time to the old folder's name.
static AFL_FOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(crashes|hangs)([._]\d[\d:-]*)?$"));
static AFL_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^id[:_]\d+"));
/// `-artifact_prefix` may put any text before the kind.
static LIBFUZZER_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(crash|leak|timeout|oom)-[0-9a-f]{40}$|^(crash|leak|timeout|oom)-[[:alnum:]]+$")
});
static HONGGFUZZ_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^SIG[A-Z]+\.(PC\.|\d)"));
static GO_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[0-9a-f]{16}([0-9a-f]{48})?$"));

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finding {
    pub path: PathBuf,
    pub bytes: u64,
    pub modified: SystemTime,
    /// The fuzzer whose layout this is.
    pub tool: Option<&'static str>,
    /// The fuzz target, where the layout names it.
    pub target: Option<String>,
    pub hang: bool,
}

#[derive(Default)]
pub struct Scan {
    /// Crashes before hangs, which are slow to replay; then oldest first.
    pub findings: Vec<Finding>,
    /// Folders with a `fuzzer_stats`.
    pub afl_instances: Vec<PathBuf>,
    /// Files that may hold a fuzzer's output.
    pub logs: Vec<PathBuf>,
}

/// `root` is absolute, since the folders above it are part of a layout. With `every_file`, a file
/// of no known layout is a finding too.
pub fn scan(root: &Path, every_file: bool) -> Scan {
    let mut scan = Scan::default();
    let walk = WalkDir::new(root).max_depth(MAX_DEPTH).sort_by_file_name().into_iter();
    // Symbolic links are not followed: whoever writes to the folder could have any file submitted.
    for entry in
        walk.filter_entry(|entry| !is_skipped(entry)).flatten().filter(|entry| entry.file_type().is_file())
    {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
        if name == "fuzzer_stats" {
            scan.afl_instances.extend(path.parent().map(Path::to_owned));
        } else if name.ends_with(".log") || name.ends_with(".csv") {
            scan.logs.push(path.to_owned());
        } else if let Some((tool, target, hang)) =
            recognise(path).or(every_file.then_some((None, None, false)))
            && let Ok(file) = entry.metadata()
            && let Ok(modified) = file.modified()
        {
            scan.findings.push(Finding {
                path: path.to_owned(),
                bytes: file.len(),
                modified,
                tool,
                target,
                hang,
            });
        }
    }
    scan.findings.sort_by_key(|finding| (finding.hang, finding.modified));
    scan
}

fn is_skipped(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    // Build tools such as cargo put this tag in their output folders.
    let is_bulk = || SKIPPED.contains(&&*name) || entry.path().join("CACHEDIR.TAG").exists();
    entry.depth() > 0 && (name.starts_with('.') || entry.file_type().is_dir() && is_bulk())
}

/// The tool, the target, and whether it is a hang.
fn recognise(path: &Path) -> Option<(Option<&'static str>, Option<String>, bool)> {
    let mut names = path.iter().rev().map(|name| name.to_string_lossy());
    let (name, folder, above) = (names.next()?, names.next()?, names.next().unwrap_or_default());
    if LIBFUZZER_FILE.is_match(&name) {
        let is_cargo = above == "artifacts" && names.next().is_some_and(|name| name == "fuzz");
        let tool = if is_cargo { CARGO_FUZZ } else { LIBFUZZER };
        return Some((Some(tool), is_cargo.then(|| folder.into_owned()), name.contains("timeout-")));
    }
    if HONGGFUZZ_FILE.is_match(&name) {
        let is_companion = name.ends_with(".verified") || name.ends_with(".orig");
        return (!is_companion).then(|| (Some(HONGGFUZZ), None, name.starts_with("SIGVTALRM")));
    }
    if above == "fuzz" && folder.starts_with("Fuzz") && GO_FILE.is_match(&name) {
        return Some((Some(GO), Some(folder.into_owned()), false));
    }
    let in_afl_instance = || path.ancestors().nth(2).is_some_and(|instance| instance.join("queue").is_dir());
    // A RECORD file is one of a sequence, and does not crash alone.
    let is_input = name != "README.txt" && !name.starts_with("RECORD:");
    let is_afl = if AFL_FOLDER.is_match(&folder) {
        is_input && (AFL_FILE.is_match(&name) || in_afl_instance())
    } else {
        AFL_FILE.is_match(&name) && name.contains(",sig:")
    };
    is_afl.then(|| (Some(AFL), None, folder.starts_with("hangs")))
}
