//! The order of a product's versions: by git ancestry, else by number, else by first sighting.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

const MIN_HASH_DIGITS: usize = 7;

/// What a repository says about two versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ancestry {
    /// It does not know both.
    Unknown,
    /// Neither contains the other.
    Diverged,
    Ordered(Ordering),
}

type AskRepository<'a> = dyn Fn(&str, &str) -> Ancestry + 'a;

pub struct VersionOrder<'a> {
    /// In the order in which they were first seen.
    seen: Vec<&'a str>,
    rank: HashMap<&'a str, usize>,
    /// Reading a number takes far longer than comparing two.
    numbers: RefCell<HashMap<String, Option<Number>>>,
    ancestry: Box<AskRepository<'a>>,
}

/// What is known of one of a bug's products.
pub struct Candidate {
    /// The versions on which the bug crashed.
    pub crashed_on: Vec<String>,
    /// The product has a build of the version in question.
    pub has_it: bool,
}

/// Which of a bug's products a version with its fix is of: one in which the bug crashed only before that
/// version, and of those the one that is nearest to it. The first, where nothing tells.
pub fn product_of_fix(version: &str, products: &[Candidate]) -> usize {
    let fits = |at: &usize| {
        let is_after = |crashed: &String| {
            crashed == version || compare_numbers(crashed, version).is_some_and(Ordering::is_ge)
        };
        !products[*at].crashed_on.iter().any(is_after)
    };
    let latest = |at: usize| {
        let earlier =
            products[at].crashed_on.iter().filter(|crashed| compare_numbers(crashed, version).is_some());
        earlier.max_by(|one, other| compare_numbers(one, other).unwrap_or(Ordering::Equal))
    };
    let nearer = |one: &usize, other: &usize| {
        let by_number = match (latest(*one), latest(*other)) {
            (Some(one), Some(other)) => compare_numbers(one, other).unwrap_or(Ordering::Equal),
            (one, other) => one.is_some().cmp(&other.is_some()),
        };
        products[*one].has_it.cmp(&products[*other].has_it).then(by_number)
    };
    (0..products.len()).rev().filter(fits).max_by(nearer).unwrap_or(0)
}

impl<'a> VersionOrder<'a> {
    /// `seen` is in the order of first sighting.
    pub fn new(seen: Vec<&'a str>, ancestry: impl Fn(&str, &str) -> Ancestry + 'a) -> Self {
        let rank = seen.iter().copied().zip(0..).collect();
        Self { seen, rank, numbers: RefCell::default(), ancestry: Box::new(ancestry) }
    }

    pub fn seen(&self) -> &[&'a str] {
        &self.seen
    }

    /// What git or the numbers say.
    pub fn compare(&self, left: &str, right: &str) -> Ancestry {
        if left.is_empty() || right.is_empty() {
            return Ancestry::Unknown;
        }
        if is_same(left, right) {
            return Ancestry::Ordered(Ordering::Equal);
        }
        match (self.ancestry)(left, right) {
            Ancestry::Unknown => self.by_number(left, right).map_or(Ancestry::Unknown, Ancestry::Ordered),
            known => known,
        }
    }

    fn by_number(&self, left: &str, right: &str) -> Option<Ordering> {
        let mut numbers = self.numbers.borrow_mut();
        for version in [left, right] {
            if !numbers.contains_key(version) {
                numbers.insert(version.into(), Number::parse(version));
            }
        }
        numbers[left].as_ref()?.compare(numbers[right].as_ref()?)
    }

    fn rank_of(&self, version: &str) -> Option<usize> {
        let spelled_otherwise = || self.seen.iter().position(|seen| is_same(seen, version));
        self.rank.get(version).copied().or_else(spelled_otherwise)
    }

    /// Falls back on the order of first sighting.
    pub fn is_before(&self, left: &str, right: &str) -> bool {
        match self.compare(left, right) {
            Ancestry::Unknown => {
                self.rank_of(left).zip(self.rank_of(right)).is_some_and(|(left, right)| left < right)
            }
            known => known == Ancestry::Ordered(Ordering::Less),
        }
    }

    pub fn earliest<'v>(&self, versions: impl IntoIterator<Item = &'v str>) -> Option<&'v str> {
        versions.into_iter().reduce(|best, next| if self.is_before(next, best) { next } else { best })
    }

    pub fn latest<'v>(&self, versions: impl IntoIterator<Item = &'v str>) -> Option<&'v str> {
        versions.into_iter().reduce(|best, next| if self.is_before(best, next) { next } else { best })
    }
}

pub fn is_hash(text: &str) -> bool {
    text.len() >= MIN_HASH_DIGITS
        && text.bytes().all(|byte| byte.is_ascii_hexdigit())
        && (text.len() > 14 || !text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// A hash and its abbreviation are the same too.
pub fn is_same(left: &str, right: &str) -> bool {
    left == right || (left.starts_with(right) || right.starts_with(left)) && is_hash(left) && is_hash(right)
}

/// `None` unless both are version numbers of one scheme that tell which is later.
pub fn compare_numbers(left: &str, right: &str) -> Option<Ordering> {
    Number::parse(left)?.compare(&Number::parse(right)?)
}

/// Versions, among which an abbreviated hash is found as [`is_same`] finds it.
#[derive(Default)]
pub(super) struct VersionSet<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> VersionSet<'a> {
    pub fn new(versions: impl Iterator<Item = &'a str>) -> Self {
        let mut set = Self::default();
        for version in versions {
            let alike = set.0.entry(shortest_form(version)).or_default();
            alike.extend((!alike.contains(&version)).then_some(version));
        }
        set
    }

    pub fn has(&self, version: &str) -> bool {
        self.0.get(shortest_form(version)).is_some_and(|alike| alike.iter().any(|it| is_same(it, version)))
    }
}

/// A hash of digits alone is no hash once it is this short, so it only serves as a key.
fn shortest_form(version: &str) -> &str {
    if is_hash(version) { &version[..MIN_HASH_DIGITS] } else { version }
}

struct Number {
    prefix: String,
    parts: Vec<u64>,
    /// `None` for a suffix without an order, such as a hash.
    stage: Option<(Stage, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Development,
    Alpha,
    Beta,
    Candidate,
    Release,
    Patched,
}

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^([^0-9]*)([0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]+(?:[._][0-9]+)*)(.*)$").expect("a valid pattern")
});
static SUFFIX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[-._~ ]?([a-z]*)[-._]?([0-9]*)(?:-g[0-9a-f]+)?(?:-dirty)?$").expect("a valid pattern")
});

impl Number {
    fn parse(version: &str) -> Option<Self> {
        if is_hash(version) {
            return None;
        }
        let version = version.trim().to_ascii_lowercase();
        let (_, [prefix, digits, suffix]) = NUMBER.captures(&version)?.extract();
        // The digits that happen to begin a hash, as in `main-3fa9c01`, are no number.
        let word = version.split(|character: char| !character.is_ascii_alphanumeric());
        if word
            .into_iter()
            .find(|word| word.contains(|character: char| character.is_ascii_digit()))
            .is_some_and(|word| is_hash(word.strip_prefix('g').unwrap_or(word)))
        {
            return None;
        }
        let parts =
            digits.replace('-', "").split(['.', '_']).map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let prefix = match prefix.trim_matches(|character: char| !character.is_alphabetic()) {
            "v" | "version" | "release" => "",
            other => other,
        };
        Some(Self { prefix: prefix.to_owned(), parts, stage: stage(suffix) })
    }

    fn compare(&self, other: &Self) -> Option<Ordering> {
        let both_dotted = self.parts.len() > 1 && other.parts.len() > 1;
        if self.is_date() != other.is_date() || (self.prefix != other.prefix && !both_dotted) {
            return None;
        }
        let part = |number: &Self, at| number.parts.get(at).copied().unwrap_or(0);
        let mut each = (0..self.parts.len().max(other.parts.len()))
            .map(|at| u64::cmp(&part(self, at), &part(other, at)));
        each.find(|order| order.is_ne()).or_else(|| Some(self.stage?.cmp(&other.stage?)))
    }

    fn is_date(&self) -> bool {
        self.parts[0] >= 19_000_000
    }
}

fn stage(suffix: &str) -> Option<(Stage, u64)> {
    let without_build = suffix.split('+').next()?;
    let (_, [word, count]) = SUFFIX.captures(without_build)?.extract();
    if count.len() >= 7 && word.len() <= 1 {
        return None;
    }
    let stage = match (word, count) {
        ("" | "final" | "ga" | "esr", "") => Stage::Release,
        ("" | "p" | "post" | "patch", _) if !count.is_empty() => Stage::Patched,
        // As in 1.1.1k.
        (letter, "") if letter.len() == 1 => return Some((Stage::Patched, letter.as_bytes()[0].into())),
        ("dev" | "snapshot" | "nightly", _) => Stage::Development,
        ("a" | "alpha", _) => Stage::Alpha,
        ("b" | "beta", _) => Stage::Beta,
        ("rc" | "pre" | "preview", _) => Stage::Candidate,
        _ => return None,
    };
    Some((stage, count.parse().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_order_as_their_authors_mean() {
        let ladders: [&[&str]; 5] = [
            &[
                "0.9",
                "1.0.dev3",
                "1.0a1",
                "1.0.0-beta.2",
                "1.0-beta.11",
                "v1.0-rc1",
                "1.0",
                "1.0-3-g1a2b3c4",
                "1.0.1",
            ],
            &["1.1.1", "1.1.1a", "1.1.1k", "1.9", "libfoo-1.10", "v2.0", "10"],
            &["20240105-9fe3a01bc", "2024-02-01", "20241130-0a1b2c3d4"],
            &["r99", "r100"],
            &["curl-8_9_1", "curl-8_10_0"],
        ];
        for ladder in ladders {
            for pair in ladder.windows(2) {
                assert_eq!(compare_numbers(pair[0], pair[1]), Some(Ordering::Less), "{pair:?}");
                assert_eq!(compare_numbers(pair[1], pair[0]), Some(Ordering::Greater), "{pair:?}");
            }
        }
        assert_eq!(compare_numbers("v1.2", "1.2.0+build5"), Some(Ordering::Equal));
    }

    #[test]
    fn hashes_and_other_schemes_have_no_number_order() {
        for (left, right) in [
            ("3fa9c01", "12ab345"),
            ("main-3fa9c01", "main-12ab345"),
            ("20240105-9fe3a01bc", "20240105-0a1b2c3d4"),
            ("20240105", "1.2"),
            ("Sprint 12", "1.2"),
            ("nightly", "1.2"),
        ] {
            assert_eq!(compare_numbers(left, right), None, "{left} {right}");
        }
    }
}
