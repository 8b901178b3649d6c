//! Which of a product's builds have a bug's fix.
//!
//! A crash and a clean run are placed by different rules, since a wrong guess costs different things: an old
//! binary must not regress a bug, and a build from before the bug must not verify it.

use std::cell::OnceCell;
use std::cmp::Ordering::{Greater, Less};
use std::collections::{BTreeSet, HashMap, HashSet};

use super::versions::{Ancestry, VersionOrder, VersionSet, is_hash, is_same};
use crate::api::builds::short_version;

/// A version is compared with so many earlier ones, so that placing all builds takes linear time.
const COMPARED_BUILDS: usize = 32;
const SHOWN_ID_CHARS: usize = 8;

/// A version and a binary, as a client has named them together. Either may be empty.
#[derive(Clone, Default)]
pub struct Build {
    /// In the order of first sighting.
    pub id: i64,
    pub version: String,
    pub binary: String,
    pub modified: Option<i64>,
    /// When its version was committed, if a push of that version has said.
    pub committed: Option<i64>,
}

/// What is known of one bug's fix. Builds are named by id.
#[derive(Default)]
pub struct Claim {
    pub version: Option<String>,
    /// The last build that had been seen when the fix was made.
    pub last_seen: i64,
    /// The last on which the bug had crashed by then.
    pub last_broken: i64,
    /// On which it has crashed at any time.
    pub crashed: BTreeSet<i64>,
    /// On which the fix has been verified.
    pub proofs: BTreeSet<i64>,
    /// That were pushed, so that their versions are certain.
    pub pushed: BTreeSet<i64>,
}

pub struct Timeline<'a> {
    order: &'a VersionOrder<'a>,
    /// By id.
    builds: &'a [Build],
    first_of_binary: HashMap<&'a str, &'a Build>,
    claim: Claim,
    /// A fix may be recorded long after its version was first seen.
    last_without_fix: i64,
    first_with_fix: Option<&'a Build>,
    before: OnceCell<Summary<'a>>,
    crashed: OnceCell<Summary<'a>>,
    proven: OnceCell<Summary<'a>>,
}

/// What placing asks of some builds, gathered once for all that are placed.
struct Summary<'a> {
    binaries: HashSet<&'a str>,
    versions: VersionSet<'a>,
    /// The first few that differ.
    compared: Vec<&'a str>,
    last_committed: Option<&'a Build>,
}

impl<'a> Summary<'a> {
    fn of(builds: impl Iterator<Item = &'a Build> + Clone) -> Self {
        let (versions, mut met) = (builds.clone().map(|build| build.version.as_str()), HashSet::new());
        Self {
            last_committed: builds.clone().max_by_key(|build| build.commit_time()),
            binaries: builds.map(|build| build.binary.as_str()).filter(|it| !it.is_empty()).collect(),
            compared: versions.clone().filter(|it| met.insert(*it)).take(COMPARED_BUILDS).collect(),
            versions: VersionSet::new(versions),
        }
    }
}

#[derive(Clone)]
pub struct Placement {
    /// `None` if nothing tells.
    pub has_fix: Option<bool>,
    /// Why, unless its version is plainly the fix's or a later one.
    pub caveat: Option<String>,
}

impl Build {
    pub fn name(&self) -> String {
        match (&self.version[..], &self.binary[..]) {
            ("", "") => "an unnamed build".into(),
            ("", binary) => format!("build {}", binary.chars().take(SHOWN_ID_CHARS).collect::<String>()),
            (version, _) => version.into(),
        }
    }

    /// A branch's name stands for many commits.
    fn commit_time(&self) -> Option<i64> {
        self.committed.filter(|_| is_hash(&self.version))
    }
}

impl Placement {
    pub fn is_after(&self) -> bool {
        self.has_fix == Some(true)
    }

    /// It is taken to have the fix only because of when it came.
    pub fn is_assumed(&self) -> bool {
        self.is_after() && self.caveat.is_some()
    }
}

impl<'a> Timeline<'a> {
    pub fn new(order: &'a VersionOrder<'a>, builds: &'a [Build], claim: Claim) -> Self {
        let identified = builds.iter().rev().filter(|build| !build.binary.is_empty());
        let fixed_in = claim.version.as_deref();
        let first_with = fixed_in.and_then(|fix| builds.iter().find(|build| is_same(&build.version, fix)));
        Self {
            last_without_fix: first_with.map_or(i64::MAX, |build| build.id - 1).min(claim.last_seen),
            first_with_fix: first_with,
            before: OnceCell::new(),
            crashed: OnceCell::new(),
            proven: OnceCell::new(),
            order,
            builds,
            first_of_binary: identified.map(|build| (&*build.binary, build)).collect(),
            claim,
        }
    }

    pub fn build(&self, id: i64) -> Option<&'a Build> {
        self.builds.binary_search_by_key(&id, |build| build.id).ok().map(|at| &self.builds[at])
    }

    /// Whether a crash on the build speaks against the fix.
    pub fn of_crash(&self, build: &'a Build) -> Placement {
        let (claim, first) = (&self.claim, self.first_sighting(build));
        if let Some(nameless) = nameless(build) {
            return nameless;
        }
        if self.was_pushed_with_fix(build) || self.proven().binaries.contains(&*build.binary) {
            return Placement { has_fix: Some(true), caveat: None };
        }
        let seen_before = || match first.name() {
            name if name == build.name() => self.placed(build, false, "it was seen before the fix"),
            // The version may well have the fix, in another binary.
            name => said(
                build,
                Some(false),
                &format!("was given to a binary that lacks the fix: that was seen before it, as {name}"),
            ),
        };
        if !build.binary.is_empty() && first.id <= claim.last_broken {
            return seen_before();
        }
        // A stale binary is easily given today's version.
        let is_relabelled = first.id <= claim.last_seen && first.version != build.version;
        match self.by_version(if is_relabelled { first } else { build }) {
            Some(placement) if is_relabelled && !placement.is_after() => return seen_before(),
            Some(placement) => return placement,
            None => {}
        }
        let is_proven_version = self.proven().versions.has(&build.version);
        if build.binary.is_empty() && is_proven_version && self.was_seen_before(&build.version) {
            return said(
                build,
                None,
                "names builds with the fix and without, and no binary was sent to tell them apart",
            );
        }
        let names_its_code = build.binary.is_empty() || is_hash(&build.version) && !is_proven_version;
        if first.id <= self.last_without_fix || names_its_code && self.was_seen_before(&build.version) {
            return seen_before();
        }
        if let Some(newer) = self.newer_version(build, self.before()) {
            return self.placed(
                build,
                false,
                &format!("it is older than {newer}, which was seen before the fix"),
            );
        }
        self.by_commit_time(build, self.before()).unwrap_or_else(|| self.first_seen_after(build))
    }

    /// A version's number may yet be given to another build, and a later commit to a binary that is stale.
    fn was_pushed_with_fix(&self, build: &'a Build) -> bool {
        let Some(fix) = self.claim.version.as_deref().filter(|_| self.claim.pushed.contains(&build.id))
        else {
            return false;
        };
        is_hash(fix) && is_same(&build.version, fix)
            || self.order.compare(&build.version, fix) == Ancestry::Ordered(Greater)
                && self.by_version(self.first_sighting(build)).is_some_and(|it| it.is_after())
    }

    /// Whether its version is known to lack the fix, whatever binary it names.
    pub fn is_of_older_version(&self, build: &Build) -> bool {
        self.by_version(build)
            .or_else(|| self.by_commit_time(build, self.before()))
            .is_some_and(|it| !it.is_after())
    }

    /// Whether a clean run on the build speaks for the fix.
    pub fn of_clean_run(&self, build: &'a Build) -> Placement {
        if let Some(nameless) = nameless(build) {
            return nameless;
        }
        if self.crashed().binaries.contains(&*build.binary) {
            return said(
                build,
                Some(false),
                "has crashed with this bug, so a clean run on it proves nothing",
            );
        }
        if let Some(placement) = self.by_version(build) {
            return placement;
        }
        if build.binary.is_empty() && self.crashed().versions.has(&build.version) {
            return self.placed(build, false, "the bug has crashed on it");
        }
        if let Some(newer) = self.newer_version(build, self.crashed()) {
            return self.placed(build, false, &format!("it is older than {newer}, on which the bug crashed"));
        }
        if let Some(placement) = self.by_commit_time(build, self.crashed()) {
            return placement;
        }
        if self.first_sighting(build).id > self.claim.last_seen {
            return self.first_seen_after(build);
        }
        let broken = self.claim.crashed.range(..=self.claim.last_seen).rev();
        let mut broken = broken.filter_map(|&id| self.build(id)).take(COMPARED_BUILDS);
        match broken.find(|it| !self.is_later(build, it)) {
            Some(it) => self.placed(
                build,
                false,
                &format!("it was seen before {}, on which the bug crashed", it.name()),
            ),
            None => self.placed(build, true, "it came after the builds that crashed"),
        }
    }

    pub fn is_later(&self, build: &'a Build, other: &'a Build) -> bool {
        match self.order.compare(&build.version, &other.version) {
            Ancestry::Ordered(Greater) => true,
            Ancestry::Ordered(Less) | Ancestry::Diverged => false,
            Ancestry::Ordered(_) if build.binary.is_empty() || other.binary.is_empty() => false,
            // A stale binary may be the last to be seen, and a copied one the last to be written.
            _ => {
                // A revert gives an old binary anew, and only a new version tells that.
                let named_anew = if build.version.is_empty() { 0 } else { build.id };
                let (build, other) = (self.first_sighting(build), self.first_sighting(other));
                build.id.max(named_anew) > other.id
                    || build.modified.zip(other.modified).is_some_and(|(build, other)| build > other)
            }
        }
    }

    fn by_version(&self, build: &Build) -> Option<Placement> {
        let fixed_in = self.claim.version.as_deref()?;
        match self.order.compare(&build.version, fixed_in) {
            Ancestry::Unknown => None,
            Ancestry::Diverged => {
                Some(said(build, Some(false), &format!("is on a branch without {fixed_in}, the fix")))
            }
            Ancestry::Ordered(Less) => {
                Some(said(build, Some(false), &format!("is older than {fixed_in}, the fix")))
            }
            Ancestry::Ordered(_) => Some(Placement { has_fix: Some(true), caveat: None }),
        }
    }

    /// No commit contains one that was made after it. That is the fix's, else the last of those that lack the fix.
    fn by_commit_time(&self, build: &Build, lacking: &Summary<'a>) -> Option<Placement> {
        let later = self.first_with_fix.filter(|it| it.commit_time().is_some()).or(lacking.last_committed)?;
        let is_unordered = || self.order.compare(&build.version, &later.version) == Ancestry::Unknown;
        (build.commit_time()? < later.commit_time()? && is_unordered())
            .then(|| self.placed(build, false, &format!("it was committed before {}", later.version)))
    }

    fn first_seen_after(&self, build: &Build) -> Placement {
        let doubt = match is_hash(&build.version) && build.committed.is_none() {
            true => ". An old commit that is reported late looks the same",
            false => "",
        };
        self.placed(build, true, &format!("it was first seen after the fix{doubt}"))
    }

    /// For a build that its version does not place.
    fn placed(&self, build: &Build, has_fix: bool, because: &str) -> Placement {
        let unordered = match &self.claim.version {
            Some(fix) if self.by_version(build).is_none() => format!("cannot be ordered against {fix}. It "),
            _ => String::new(),
        };
        let verb = if has_fix { "have" } else { "lack" };
        said(build, Some(has_fix), &format!("{unordered}is taken to {verb} the fix, since {because}"))
    }

    fn was_seen_before(&self, version: &str) -> bool {
        self.before().versions.has(version)
    }

    fn newer_version(&self, build: &Build, others: &Summary<'a>) -> Option<&'a str> {
        let is_newer =
            |version: &&str| self.order.compare(&build.version, version) == Ancestry::Ordered(Less);
        others.compared.iter().copied().find(is_newer)
    }

    fn first_sighting(&self, build: &'a Build) -> &'a Build {
        self.first_of_binary.get(&*build.binary).copied().unwrap_or(build)
    }

    fn before(&self) -> &Summary<'a> {
        let builds = self.builds.iter().rev().filter(|build| build.id <= self.last_without_fix);
        self.before.get_or_init(|| Summary::of(builds))
    }

    fn crashed(&self) -> &Summary<'a> {
        self.crashed
            .get_or_init(|| Summary::of(self.claim.crashed.iter().rev().filter_map(|&id| self.build(id))))
    }

    fn proven(&self) -> &Summary<'a> {
        self.proven.get_or_init(|| Summary::of(self.claim.proofs.iter().filter_map(|&id| self.build(id))))
    }
}

fn nameless(build: &Build) -> Option<Placement> {
    let caveat = "A client sent neither version nor build, so nothing tells whether it ran the fix.";
    (build.version.is_empty() && build.binary.is_empty())
        .then(|| Placement { has_fix: None, caveat: Some(caveat.into()) })
}

fn said(build: &Build, has_fix: Option<bool>, words: &str) -> Placement {
    let name = if build.version.is_empty() {
        build.name().replacen('b', "B", 1)
    } else {
        format!("Version {}", build.version)
    };
    let sentence = format!("{name} {words}.");
    let shortened = sentence.split_inclusive([' ', ',', '.']).flat_map(|part| {
        let word = part.trim_end_matches([' ', ',', '.']);
        [short_version(word), &part[word.len()..]]
    });
    Placement { has_fix, caveat: Some(shortened.collect()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Builds are `version/binary`, in the order of sighting. `!` marks one that crashed, `+` a proof, and `|` the fix.
    /// `@` gives the time of a commit.
    fn place(story: &str, fixed_in: Option<&str>, git: Ancestry) -> Vec<[Option<bool>; 2]> {
        let (mut builds, mut claim) =
            (Vec::new(), Claim { version: fixed_in.map(Into::into), ..Claim::default() });
        for word in story.split(' ') {
            let id = builds.len() as i64 + 1;
            let Some((version, binary)) = word.trim_end_matches(['!', '+']).split_once('/') else {
                (claim.last_seen, claim.last_broken) = (id - 1, claim.crashed.last().copied().unwrap_or(0));
                continue;
            };
            let (binary, committed) =
                binary.split_once('@').map_or((binary, None), |(it, at)| (it, at.parse().ok()));
            builds.push(Build {
                id,
                version: version.into(),
                binary: binary.into(),
                modified: None,
                committed,
            });
            claim.crashed.extend(word.ends_with('!').then_some(id));
            claim.proofs.extend(word.ends_with('+').then_some(id));
        }
        let order = VersionOrder::new(Vec::new(), |_, _| git);
        let timeline = Timeline::new(&order, &builds, claim);
        builds.iter().map(|it| [timeline.of_crash(it).has_fix, timeline.of_clean_run(it).has_fix]).collect()
    }

    /// Whether a crash on the last build regresses the bug, and whether a clean run on it counts.
    fn last(story: &str, fixed_in: Option<&str>) -> [bool; 2] {
        place(story, fixed_in, Ancestry::Unknown).pop().unwrap().map(Option::unwrap)
    }

    #[test]
    fn a_named_fix_is_in_that_version_and_later_ones() {
        for (version, has_fix) in [("1.9", false), ("1.10", true), ("2.0", true)] {
            assert_eq!(last(&format!("1.8/! | {version}/"), Some("1.10")), [has_fix; 2]);
            assert_eq!(last(&format!("1.8/a! {version}/b |"), Some("1.10")), [has_fix; 2]);
        }
    }

    #[test]
    fn a_binary_from_before_the_fix_lacks_it_under_any_name() {
        for story in ["1.0/a! | 1.1/a", "/a! | 1.1/a", "1.1/a! |"] {
            assert_eq!(last(story, Some("1.1")), [false; 2], "{story}");
        }
        assert!(!last("1.0/a! 1.0/b | 1.1/b", Some("1.1"))[0]);
    }

    #[test]
    fn any_other_build_has_it_unless_its_version_is_older() {
        for fixed_in in [None, Some("Backlog")] {
            assert_eq!(last("/a! | /b", fixed_in), [true; 2]);
            assert_eq!(last("1.0/a! | 1.0/b", fixed_in), [true; 2]);
            assert_eq!(last("1.0/a! | 0.9/b", fixed_in), [false; 2]);
            assert_eq!(last("1.0/! 1.2/ | 1.1/", fixed_in), [false, true]);
            assert_eq!(last("aaaa111/a! | aaaa111/b", fixed_in), [false, true]);
        }
    }

    #[test]
    fn a_build_that_was_tried_before_the_fix_was_recorded_can_prove_it_and_then_break_it() {
        assert_eq!(last("/a! /b |", None), [false, true]);
        assert_eq!(last("/a! /b+ |", None), [true; 2]);
        assert_eq!(place("/b /a! |", None, Ancestry::Unknown)[0], [Some(false); 2]);
    }

    #[test]
    fn hashes_go_by_first_sighting_unless_git_knows_better() {
        let story = "ffff111aa/! aaaa222bb/ cccc333dd/ |";
        let regresses =
            |git| place(story, Some("aaaa222"), git).iter().map(|it| it[0].unwrap()).collect::<Vec<_>>();
        assert_eq!(regresses(Ancestry::Unknown), [false, true, true]);
        assert_eq!(regresses(Ancestry::Diverged), [false, true, false]);
    }

    #[test]
    fn a_commit_that_was_made_before_the_fix_lacks_it_however_late_it_is_seen() {
        for (fixed_in, earliest_with_fix) in [(Some("bbbb222"), 5), (None, 3)] {
            for time in 1..7 {
                let story = format!("aaaa111/a@3! | bbbb222/b@5 cccc333/c@{time}");
                assert_eq!(last(&story, fixed_in), [time >= earliest_with_fix; 2], "{story}");
            }
        }
        assert_eq!(last("main/a@3! | next/b@1", None), [true; 2]);
    }

    #[test]
    fn what_names_no_build_cannot_be_placed() {
        assert_eq!(place("1.0/! | /", Some("1.1"), Ancestry::Unknown)[1], [None; 2]);
        assert_eq!(place("main/! | main/b+", None, Ancestry::Unknown)[0][0], None);
    }
}
