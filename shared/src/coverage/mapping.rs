//! Maps the paths of a build onto those of a repository.
//!
//! A report's path and a repository's path with the same ending suggest a rule: replace this
//! prefix by that one. Each file votes for the rules that it suggests, and takes the strongest.
//! So the many files that agree decide for one whose name is common, and a dependency's
//! `src/lib.rs` is not taken for the repository's own.

use std::cmp::{Ordering, Reverse};
use std::collections::{HashMap, HashSet};

use super::Coverage;
use super::paths::{file_name, is_foreign, normalize_path};

/// With more files of one name than this, their folders must match too.
const MAX_CANDIDATES: usize = 32;

/// The files of a repository, searchable by how their paths end.
pub struct PathIndex {
    /// Each with a `/` in front, sorted as if read backwards.
    paths: Vec<String>,
}

/// Both prefixes are empty or end with `/`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Rule<'p, 'r> {
    from: &'p str,
    to: &'r str,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Strength {
    files: u32,
    /// Names of folders and files that matched, summed over those files.
    names: u32,
}

/// A report's path, and a file of the repository with the same ending.
#[derive(Clone, Copy)]
struct Candidate<'p, 'r> {
    target: &'r str,
    rule: Rule<'p, 'r>,
    names: u32,
}

/// The candidate that a path takes. There is one for each, so it is kept small.
struct Choice<'r> {
    strength: Strength,
    /// Among the sorted paths.
    at: u32,
    /// Of the rule's prefixes.
    lengths: [u32; 2],
    target: &'r str,
}

/// The strengths of the rules whose `from` is above the path in hand. Those of all rules could be dozens for each path.
struct Votes<'p, 'r> {
    index: &'r PathIndex,
    sorted: &'p [&'p str],
    /// By `from`, and then by `to`.
    counted: HashMap<&'p str, HashMap<&'r str, Strength>>,
}

impl<'p, 'r> Votes<'p, 'r> {
    fn move_to(&mut self, path: &str) {
        self.counted.retain(|from, _| path.starts_with(from));
    }

    fn strength(&mut self, rule: Rule<'p, 'r>) -> Strength {
        let count = || {
            let mut by_to: HashMap<&str, Strength> = HashMap::new();
            let all = with_prefix(self.sorted, rule.from).iter().flat_map(|path| self.index.candidates(path));
            for candidate in all.filter(|it| it.rule.from == rule.from) {
                let strength = by_to.entry(candidate.rule.to).or_default();
                strength.files += 1;
                strength.names += candidate.names;
            }
            by_to
        };
        self.counted.entry(rule.from).or_insert_with(count)[rule.to]
    }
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
        let mut paths = Vec::from_iter(paths);
        paths.sort_unstable();
        paths.dedup();
        let targets = self.elect(&paths).0;
        paths.into_iter().zip(targets).filter_map(|(path, target)| Some((path, target?))).collect()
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

    fn candidates<'p>(&self, path: &'p str) -> Vec<Candidate<'p, '_>> {
        if is_foreign(path) {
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

    /// The repository's path for each of `sorted` that has one, and the strongest rule.
    fn elect<'p, 'r>(&'r self, sorted: &'p [&'p str]) -> (Vec<Option<&'r str>>, Option<Rule<'p, 'r>>) {
        let mut votes = Votes { index: self, sorted, counted: HashMap::new() };
        let mut choices = Vec::with_capacity(sorted.len());
        for (at, path) in (0..).zip(sorted) {
            votes.move_to(path);
            choices.extend(best_of(self.candidates(path), &mut votes).map(
                |Candidate { target, rule, .. }| {
                    let lengths = [rule.from, rule.to].map(|prefix| prefix.len() as u32);
                    Choice { strength: votes.strength(rule), at, lengths, target }
                },
            ));
        }
        let rule_of = |it: &Choice<'r>| {
            let [from, to] = it.lengths.map(|length| length as usize);
            Rule { from: &sorted[it.at as usize][..from], to: &it.target[..to] }
        };
        choices.sort_unstable_by_key(|it| (Reverse(it.strength), rule_of(it), it.at));

        let strongest = choices.first().map(rule_of);
        let (mut mapping, mut taken) = (vec![None; sorted.len()], HashSet::new());
        for followers in choices.chunk_by(|a, b| rule_of(a) == rule_of(b)) {
            let (strength, rule) = (followers[0].strength, rule_of(&followers[0]));
            let Some(top) = strongest.filter(|top| *top != rule) else {
                taken.extend(followers.iter().map(|choice| choice.target));
                followers.iter().for_each(|choice| mapping[choice.at as usize] = Some(choice.target));
                continue;
            };
            let strips_only = rule.to.is_empty() && strength.names > strength.files;
            let common = 2 * strength.files as usize >= with_prefix(sorted, rule.from).len();
            let names_module = format!("/{}", rule.to).contains(&format!("/{}", rule.from));
            if !(names_module || common && (strips_only || strength.files > 1)) {
                continue;
            }
            // A second build of the same tree may share its files; a folder inside the first may not.
            let inside =
                rule.from.starts_with(top.from) && !(top.from.is_empty() && rule.from.starts_with('/'));
            let may_share = rule.from.is_empty() || rule.to == top.to && !inside;
            for choice in followers {
                if taken.insert(choice.target) || may_share {
                    mapping[choice.at as usize] = Some(choice.target);
                }
            }
        }
        (mapping, strongest)
    }
}

impl<'p, 'r> Candidate<'p, 'r> {
    fn new(path: &'p str, target: &'r str) -> Self {
        let shared = path.rsplit('/').zip(target.rsplit('/')).take_while(|(a, b)| a == b);
        let (names, bytes) =
            shared.fold((0, 0), |(names, bytes), (name, _)| (names + 1, bytes + name.len() + 1));
        let rule = Rule { from: &path[..path.len() + 1 - bytes], to: &target[..target.len() + 1 - bytes] };
        Self { target, rule, names }
    }

    /// Tells modules apart: `core/org/A.java` is in `core/src/main/java/`, not in `web/src/main/java/`.
    fn folders_in_both_prefixes(&self) -> usize {
        let in_target = |name: &&str| self.rule.to.split_terminator('/').any(|other| other == *name);
        self.rule.from.split_terminator('/').filter(in_target).count()
    }
}

/// `None` when two are equally good.
fn best_of<'p, 'r>(
    candidates: Vec<Candidate<'p, 'r>>,
    votes: &mut Votes<'p, 'r>,
) -> Option<Candidate<'p, 'r>> {
    let with_merit = |it: Candidate<'p, 'r>| {
        ((votes.strength(it.rule).files, it.names, it.rule.to.is_empty(), it.folders_in_both_prefixes()), it)
    };
    let mut ranked = Vec::from_iter(candidates.into_iter().map(with_merit));
    ranked.sort_by_key(|(merit, _)| Reverse(*merit));
    match ranked.as_slice() {
        [(best, _), (second, _), ..] if best == second => None,
        sorted => sorted.first().map(|(_, best)| *best),
    }
}

fn with_prefix<'p>(sorted: &'p [&'p str], prefix: &str) -> &'p [&'p str] {
    let rest = &sorted[sorted.partition_point(|path| *path < prefix)..];
    &rest[..rest.partition_point(|path| path.starts_with(prefix))]
}

impl Coverage {
    /// Renames the files to the repository's paths, and marks those that are not in it. Of
    /// those, one below the build's root, such as a generated file, loses that prefix too.
    pub fn map_onto(&mut self, repository: &PathIndex) {
        let mut paths = Vec::with_capacity(self.len());
        paths.extend(self.paths());
        let (targets, strongest) = repository.elect(&paths);
        let root = strongest
            .filter(|rule| !matches!(rule.from, "" | "/"))
            .map(|rule| (rule.from.to_owned(), rule.to));
        drop(paths);
        let mut targets = targets.into_iter();
        self.rename(|path| match targets.next().flatten() {
            Some(target) => Some(target.to_owned()),
            None => root.as_ref().and_then(|(from, to)| Some(format!("{to}{}", path.strip_prefix(from)?))),
        });
        self.mark_each(|path| !repository.contains(path));
    }
}
