//! Maps the paths of a build onto those of a repository.
//!
//! A report's path and a repository's path with the same ending suggest a rule: replace this
//! prefix by that one. Each file votes for the rules that it suggests, and takes the strongest.
//! So the many files that agree decide for one whose name is common, and a dependency's
//! `src/lib.rs` is not taken for the repository's own.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, HashMap, HashSet};

use super::Coverage;
use super::paths::{file_name, normalize_path};

/// Files below these are a toolchain's or a package manager's, whatever their names.
const FOREIGN_PREFIXES: [&str; 6] =
    ["/usr/include/", "/usr/lib/", "/usr/local/include/", "/usr/local/go/", "/rustc/", "/Library/Developer/"];
const FOREIGN_FOLDERS: [&str; 5] =
    ["/.cargo/registry/", "/cargo/registry/", "/.rustup/", "/go/pkg/mod/", ".sdk/"];
/// With more files of one name than this, their folders must match too.
const MAX_CANDIDATES: usize = 32;

/// The files of a repository, searchable by how their paths end.
pub struct PathIndex {
    /// Each with a `/` in front, sorted as if read backwards.
    paths: Vec<String>,
}

/// Both prefixes are empty or end with `/`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Rule<'a> {
    from: &'a str,
    to: &'a str,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Strength {
    files: usize,
    /// Names of folders and files that matched, summed over those files.
    names: usize,
}

#[derive(Clone, Copy)]
struct Candidate<'a> {
    path: &'a str,
    target: &'a str,
    rule: Rule<'a>,
    names: usize,
}

fn backwards(a: &str, b: &str) -> Ordering {
    a.bytes().rev().cmp(b.bytes().rev())
}

impl PathIndex {
    /// From relative paths with `/` between the names.
    pub fn new<S: AsRef<str>>(paths: impl IntoIterator<Item = S>) -> Self {
        let mut paths: Vec<String> = paths.into_iter().map(|path| format!("/{}", path.as_ref())).collect();
        paths.sort_unstable_by(|a, b| backwards(a, b));
        Self { paths }
    }

    /// The repository's path for each of `paths` that has one. They must be normalized.
    pub fn resolve<'a>(&'a self, paths: impl IntoIterator<Item = &'a str>) -> HashMap<&'a str, &'a str> {
        self.elect(paths).0
    }

    /// The shortest comes first.
    fn ending_with(&self, suffix: &str) -> &[String] {
        let suffix = format!("/{suffix}");
        let rest = &self.paths[self.paths.partition_point(|path| backwards(path, &suffix).is_lt())..];
        &rest[..rest.partition_point(|path| path.ends_with(&suffix))]
    }

    fn contains(&self, path: &str) -> bool {
        self.ending_with(path).first().is_some_and(|found| &found[1..] == path)
    }

    pub(super) fn only_one_ending_with(&self, suffix: &str) -> Option<&str> {
        match self.ending_with(suffix) {
            [path] => Some(&path[1..]),
            _ => None,
        }
    }

    /// The file that a relative `path` names, if the roots that have such a file agree.
    pub(super) fn under_one_root(&self, roots: &[String], path: &str) -> Option<String> {
        let under = |root: &String| {
            let full = normalize_path(&format!("/{root}/{path}"));
            let mut suffixes = full.match_indices('/').map(|(at, _)| &full[at + 1..]);
            suffixes.find(|suffix| suffix.len() > path.len() && self.contains(suffix)).map(str::to_owned)
        };
        let mut found = roots.iter().filter(|_| !path.starts_with('/')).filter_map(under);
        let first = found.next()?;
        found.all(|other| other == first).then_some(first)
    }

    fn candidates<'a>(&'a self, path: &'a str) -> Vec<Candidate<'a>> {
        if FOREIGN_PREFIXES.iter().any(|prefix| path.starts_with(prefix))
            || path.starts_with('/') && FOREIGN_FOLDERS.iter().any(|folder| path.contains(folder))
        {
            return Vec::new();
        }
        let mut found = self.ending_with(file_name(path));
        let longer = path.rmatch_indices('/').skip(1).map(|(at, _)| &path[at + 1..]).chain([path]);
        for suffix in longer {
            if found.len() <= MAX_CANDIDATES {
                break;
            }
            match self.ending_with(suffix) {
                [] => break,
                fewer => found = fewer,
            }
        }
        if found.len() > MAX_CANDIDATES {
            // Too many to choose from, unless the shortest is wholly the path's ending.
            found = if format!("/{path}").ends_with(&found[0]) { &found[..1] } else { &[] };
        }
        found.iter().map(|target| Candidate::new(path, &target[1..])).collect()
    }

    /// The mapping, and the strongest rule.
    fn elect<'a>(
        &'a self,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> (HashMap<&'a str, &'a str>, Option<Rule<'a>>) {
        let mut paths: Vec<&str> = paths.into_iter().collect();
        paths.sort_unstable();
        paths.dedup();
        let mut votes: HashMap<Rule, Strength> = HashMap::new();
        for candidate in paths.iter().flat_map(|path| self.candidates(path)) {
            let strength = votes.entry(candidate.rule).or_default();
            strength.files += 1;
            strength.names += candidate.names;
        }
        let mut followers: BTreeMap<_, Vec<Candidate>> = BTreeMap::new();
        for best in paths.iter().filter_map(|path| best_of(self.candidates(path), &votes)) {
            followers.entry((Reverse(votes[&best.rule]), best.rule)).or_default().push(best);
        }

        let strongest = followers.keys().next().map(|(_, rule)| *rule);
        let (mut mapping, mut taken) = (HashMap::new(), HashSet::new());
        for ((Reverse(strength), rule), candidates) in followers {
            let Some(top) = strongest.filter(|top| *top != rule) else {
                taken.extend(candidates.iter().map(|candidate| candidate.target));
                mapping.extend(candidates.iter().map(|candidate| (candidate.path, candidate.target)));
                continue;
            };
            let strips_only = rule.to.is_empty() && strength.names > strength.files;
            let common = 2 * strength.files >= count_with_prefix(&paths, rule.from);
            let names_module = format!("/{}", rule.to).contains(&format!("/{}", rule.from));
            if !(names_module || common && (strips_only || strength.files > 1)) {
                continue;
            }
            // A second build of the same tree may share its files; a folder inside the first may not.
            let inside =
                rule.from.starts_with(top.from) && !(top.from.is_empty() && rule.from.starts_with('/'));
            let may_share = rule.from.is_empty() || rule.to == top.to && !inside;
            for candidate in candidates {
                if taken.insert(candidate.target) || may_share {
                    mapping.insert(candidate.path, candidate.target);
                }
            }
        }
        (mapping, strongest)
    }
}

impl<'a> Candidate<'a> {
    fn new(path: &'a str, target: &'a str) -> Self {
        let shared = path.rsplit('/').zip(target.rsplit('/')).take_while(|(a, b)| a == b);
        let (names, bytes) =
            shared.fold((0, 0), |(names, bytes), (name, _)| (names + 1, bytes + name.len() + 1));
        let prefix = |of: &'a str| &of[..of.len() + 1 - bytes];
        Self { path, target, rule: Rule { from: prefix(path), to: prefix(target) }, names }
    }

    /// Tells modules apart: `core/org/A.java` is in `core/src/main/java/`, not in `web/src/main/java/`.
    fn folders_in_both_prefixes(&self) -> usize {
        let in_target = |name: &&str| self.rule.to.split_terminator('/').any(|other| other == *name);
        self.rule.from.split_terminator('/').filter(in_target).count()
    }
}

/// `None` when two are equally good.
fn best_of<'a>(
    mut candidates: Vec<Candidate<'a>>,
    votes: &HashMap<Rule<'a>, Strength>,
) -> Option<Candidate<'a>> {
    let merit = |it: &Candidate<'a>| {
        Reverse((votes[&it.rule].files, it.names, it.rule.to.is_empty(), it.folders_in_both_prefixes()))
    };
    candidates.sort_by_cached_key(merit);
    match candidates.as_slice() {
        [best, second, ..] if merit(best) == merit(second) => None,
        sorted => sorted.first().copied(),
    }
}

fn count_with_prefix(sorted: &[&str], prefix: &str) -> usize {
    sorted[sorted.partition_point(|path| *path < prefix)..].partition_point(|path| path.starts_with(prefix))
}

impl Coverage {
    /// Renames the files to the repository's paths, and returns those that are not in it. Of
    /// those, one below the build's root, such as a generated file, loses that prefix too.
    pub fn map_onto(&mut self, repository: &PathIndex) -> Vec<String> {
        let (mapping, strongest) = repository.elect(self.paths());
        let mut unmapped = Vec::new();
        let mut new_name = |path: &str| -> Option<Box<str>> {
            if let Some(&target) = mapping.get(path) {
                return (target != path).then(|| target.into());
            }
            let moved = strongest.and_then(|rule| {
                let rest = path.strip_prefix(rule.from).filter(|_| !matches!(rule.from, "" | "/"))?;
                Some(format!("{}{rest}", rule.to))
            });
            let name = moved.as_deref().unwrap_or(path);
            if !repository.contains(name) {
                unmapped.push(name.to_owned());
            }
            moved.filter(|moved| moved != path).map(Into::into)
        };
        let mut names = self.paths().map(&mut new_name).collect::<Vec<_>>().into_iter();
        drop(mapping);
        self.rename(|_| names.next().flatten().map(Into::into));
        unmapped
    }
}
