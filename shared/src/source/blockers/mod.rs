//! Finds the conditions at which a fuzzer is stuck, from line counts and source alone.
//!
//! Each file is parsed and searched by itself (`flow`, `decisions`). What is kept of it (`program`)
//! is then joined by the calls between files (`calls`), ranked (`rank`) and described (`describe`).

mod calls;
mod counts;
mod decisions;
mod describe;
mod flow;
mod handling;
mod program;
mod rank;
mod states;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use aho_corasick::AhoCorasick;

pub use describe::dictionary;
use program::Program;

use super::Language;
use super::constants::folder;
use super::highlight::is_word;
use crate::api::blockers::{BlockerReport, MAX_BLOCKERS_OF_A_KIND};
use crate::coverage::FileCoverage;

/// Raise it when the same input gives other blockers, so that stored ones are searched again.
pub const BLOCKERS_VERSION: i64 = 3;

const MAX_FILE_BYTES: usize = 10 << 20;
const MAX_TOTAL_BYTES: usize = 256 << 20;
/// Of files without coverage, which are read for the constants that they define.
const MAX_LOOKUP_BYTES: usize = 32 << 20;
/// A constant may be defined by another, in yet another file.
const LOOKUP_ROUNDS: usize = 3;

/// The files of a program, by the paths that its coverage uses.
pub trait Sources {
    fn paths(&self) -> Vec<String>;
    /// `None` for a file that is missing or is not text.
    fn read(&self, path: &str) -> Option<String>;
}

pub fn find_blockers<'a>(
    coverage: impl IntoIterator<Item = (&'a str, FileCoverage)>,
    sources: &impl Sources,
) -> BlockerReport {
    let all_paths = sources.paths();
    let mut program = Program::default();
    let mut left_out: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut bytes = 0;
    for (path, file) in coverage.into_iter().filter(|(_, file)| !file.lines.is_empty()) {
        let mut add = || {
            let language = Language::of_path(path).ok_or("not C, C++, Rust, Go, Python or Java")?;
            if bytes > MAX_TOTAL_BYTES {
                return Err("beyond the first 256 MiB of source");
            }
            if program.is_full() {
                return Err("beyond the memory that a search may take");
            }
            let text = sources.read(path).ok_or("source not found")?;
            if text.len() > MAX_FILE_BYTES {
                return Err("over 10 MiB");
            }
            bytes += text.len();
            program.add(path, language, &text, &file)
        };
        if let Err(reason) = add() {
            left_out.entry(reason).or_default().push(path);
        }
    }
    let mut notes: Vec<_> = left_out.into_iter().map(|(reason, paths)| note(reason, &paths)).collect();
    let mut findings = rank::rank(&program);
    if rank::keep_best(&mut findings) {
        notes.push(format!("Only the best {MAX_BLOCKERS_OF_A_KIND} blockers of each kind are listed."));
    }

    let mut blockers = describe::describe(&program, &findings);
    let mut unread = uncovered_files(&program, &all_paths);
    let mut sought = BTreeSet::new();
    for _ in 0..LOOKUP_ROUNDS {
        let mut names = program.definitions.take_missing();
        names.retain(|name| sought.insert(name.clone()));
        if names.is_empty() || !read_definitions(&mut program, &mut unread, &names, sources) {
            break;
        }
        blockers = describe::describe(&program, &findings);
    }
    BlockerReport { blockers, files_searched: program.files.len() as i64, notes }
}

fn note(reason: &str, paths: &[&str]) -> String {
    match paths {
        [only] => format!("{only} was not searched: {reason}."),
        _ => format!("{} files, such as {}, were not searched: {reason}.", paths.len(), paths[0]),
    }
}

/// Those in the program's languages; first the ones in its folders, then headers.
fn uncovered_files<'a>(program: &Program, all_paths: &'a [String]) -> Vec<(&'a str, Language)> {
    let covered: HashSet<_> = program.files.iter().map(|file| file.path).collect();
    let folders: HashSet<_> = covered.iter().map(|path| folder(path)).collect();
    let languages: HashSet<_> = program.files.iter().map(|file| file.language).collect();
    let with_language = all_paths.iter().filter_map(|path| Some((path.as_str(), Language::of_path(path)?)));
    let mut files: Vec<_> = with_language
        .filter(|(path, it)| !covered.contains(path) && languages.iter().any(|used| used.links_with(*it)))
        .collect();
    files.sort_by_key(|(path, _)| (!folders.contains(folder(path)), !path.ends_with(".h"), *path));
    files
}

/// Parses the files of `unread` that mention one of `names`, and says whether there were any.
fn read_definitions<'a>(
    program: &mut Program<'a>,
    unread: &mut Vec<(&'a str, Language)>,
    names: &BTreeSet<String>,
    sources: &impl Sources,
) -> bool {
    let Ok(searcher) = AhoCorasick::new(names) else { return false };
    let (before, mut bytes) = (unread.len(), 0);
    unread.retain(|&(path, language)| {
        let Some(text) =
            (bytes < MAX_LOOKUP_BYTES && !program.is_full()).then(|| sources.read(path)).flatten()
        else {
            return true;
        };
        bytes += text.len();
        let is_word_at = |at: usize| text.as_bytes().get(at).is_some_and(|&byte| is_word(byte));
        let mut found = searcher.find_overlapping_iter(&text);
        let is_wanted = text.len() <= MAX_FILE_BYTES
            && found.any(|it| !is_word_at(it.start().wrapping_sub(1)) && !is_word_at(it.end()));
        if is_wanted {
            let _ = program.add(path, language, &text, &FileCoverage::default());
        }
        !is_wanted
    });
    unread.len() < before
}
