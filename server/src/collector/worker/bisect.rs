//! Narrowing down where a path came, went or came back: over stored builds, and then over commits.

use anyhow::{Context, ensure};
use crashyard_shared::api::builds::{StoredBuild, short_version, version_in_words};
use crashyard_shared::api::lifecycle::{RangeCommit, VersionRange};
use crashyard_shared::api::tasks::{Bisection, Change, PathJob};
use crashyard_shared::lifecycle::bisect::{Bisect, Side};

use super::desk::Desk;
use super::probe::Probe;
use super::source::{Commit, Source};
use super::trials::{Specimen, Trial, showing};
use crate::collector::harness::Harness;

const JUDGING_CASES: usize = 6;
const LISTED_COMMITS: usize = 100;

struct Search<'a> {
    desk: &'a Desk<'a>,
    target: &'a str,
    change: Change,
    /// Each has shown the bug on a stored build.
    specimens: Vec<&'a Specimen>,
    /// Of that build's, those that it takes to see the bug.
    sanitizers: Vec<&'static str>,
    /// In the search for a fix.
    probe: Option<Probe>,
}

pub fn bisect(desk: &Desk, path: &PathJob, change: Change) -> anyhow::Result<Bisection> {
    let specimens = Specimen::fetch_all(&desk.client, &path.cases)?;
    search(desk, path, &specimens, change)?.context(
        "no testcase shows the bug on the build where one did, or no input enters its code where it is fixed",
    )
}

/// `None` if no testcase shows the bug on the build where it last crashed, or a fix cannot be told from code that is not run.
pub fn search(
    desk: &Desk,
    path: &PathJob,
    specimens: &[Specimen],
    change: Change,
) -> anyhow::Result<Option<Bisection>> {
    let crashed_at = path
        .builds
        .iter()
        .position(|build| build.id == path.crashed_on)
        .context("the build that it crashed on is gone")?;
    let Some(broken) = desk.harness(&path.builds[crashed_at], &path.target)? else { return Ok(None) };
    let (specimens, witnesses): (Vec<_>, Vec<_>) =
        showing(specimens, &broken, JUDGING_CASES)?.into_iter().unzip();
    let Some(witness) = witnesses.first() else { return Ok(None) };
    let mut probe = None;
    if change == Change::Fixed {
        let ends = desk
            .harness(&path.builds[path.builds.len() - 1], &path.target)?
            .zip(broken.faulting_frame(&witness.report));
        probe =
            ends.map(|(mended, frame)| Probe::find(desk, frame, &specimens, &mended)).transpose()?.flatten();
        if probe.is_none() {
            return Ok(None);
        }
    }
    let sanitizers = broken.needed_sanitizers(&specimens[0].case.stored.report);
    let (search, mut bisect) = (
        Search { desk, target: &path.target, change, specimens, sanitizers, probe },
        Bisect::new(path.builds.len()),
    );
    if change == Change::Fixed {
        ensure!(crashed_at + 1 < path.builds.len(), "there is no build after the one that it crashed on");
        bisect.note(crashed_at, Side::Before);
    }
    let (before, after) = bisect
        .run(|at| search.side(&path.builds[at].name(), desk.harness(&path.builds[at], &path.target)?))?;
    let (lower, upper) = (before.map(|at| &path.builds[at]), &path.builds[after]);
    let range = VersionRange {
        after: lower.map(|it| it.version.clone()),
        until: upper.version.clone(),
        commits: Vec::new(),
        more: false,
        exact: false,
    };
    let stored = Bisection { range, lower: lower.map(|it| it.id), upper: upper.id, distance: None };
    // What was never seen to go has not come back.
    let source = desk.source.as_ref().filter(|_| change != Change::Returned || lower.is_some());
    let narrowed = source.map(|source| search.over_commits(source, lower, upper)).transpose()?.flatten();
    let found = narrowed.map_or(stored.clone(), |(range, distance)| Bisection {
        range,
        distance: Some(distance),
        ..stored
    });
    desk.log.say(conclusion(change, &found.range));
    Ok(Some(found))
}

fn conclusion(change: Change, range: &VersionRange) -> String {
    let verb = match change {
        Change::Introduced => "introduced",
        // The bug's other paths may still crash.
        Change::Fixed => "one path was fixed",
        Change::Returned => "brought back",
    };
    let name = version_in_words;
    match (range.commits.first().filter(|_| range.exact), &range.after) {
        (Some(RangeCommit { id, author, summary, .. }), _) => {
            format!("{verb} in {} by {author}: {summary}", name(id))
        }
        (None, Some(after)) => {
            format!("{verb} after {}, and no later than {}", name(after), name(&range.until))
        }
        (None, None) if change == Change::Returned => {
            format!("it had never gone: {} crashes too", name(&range.until))
        }
        (None, None) => format!("{verb} no later than {}", name(&range.until)),
    }
}

impl Search<'_> {
    fn side(&self, name: &str, harness: Option<Harness>) -> anyhow::Result<Side> {
        let (with_bug, without) = if self.change == Change::Fixed {
            (Side::Before, Side::After)
        } else {
            (Side::After, Side::Before)
        };
        let mut seen = (Side::Unknown, "has no such target".to_owned());
        if let Some(lacking) = harness.as_ref().and_then(|harness| harness.lacking(&self.sanitizers)) {
            self.desk.log.say(format!("{name} lacks the sanitizer {lacking}, and so could only look clean"));
            return Ok(Side::Unknown);
        }
        for (harness, specimen) in
            harness.iter().flat_map(|harness| self.specimens.iter().map(move |it| (harness, it)))
        {
            match specimen.try_on(harness)?.0 {
                Trial::Hit(_) => {
                    seen = (with_bug, "has the bug".into());
                    break;
                }
                Trial::Clean => seen = (without, "is clean".into()),
                _ if seen.0 == without => {}
                Trial::OtherCrash(other) => seen.1 = format!("has another crash: {}", other.report.title),
                Trial::Blind(reason) => seen.1 = format!("cannot be run: {reason}"),
            }
        }
        if let Some((probe, harness)) =
            self.probe.as_ref().zip(harness.as_ref()).filter(|_| seen.0 == without)
            && !probe.enters(harness)?
        {
            seen = (
                Side::Unknown,
                format!(
                    "is clean, but no input enters {}",
                    probe.frame.function.as_deref().unwrap_or_default()
                ),
            );
        }
        self.desk.log.say(format!("{name} {}", seen.1));
        Ok(seen.0)
    }

    fn side_of_commit(&self, source: &Source, id: &str, like: &StoredBuild) -> anyhow::Result<Side> {
        let (name, harness) = (
            format!("commit {}", short_version(id)),
            source.build(id, like)?.map(|build| self.desk.harness_in(&build, self.target)),
        );
        let why = match harness {
            Err(failure) => format!("does not build: {failure}"),
            Ok(Err(error)) => format!("cannot be run: {error:#}"),
            Ok(Ok(harness)) => return self.side(&name, harness),
        };
        self.desk.log.say(format!("{name} {why}"));
        Ok(Side::Unknown)
    }

    /// The range, and how many commits it ends before `upper`. `None` if the source cannot narrow it.
    fn over_commits(
        &self,
        source: &Source,
        lower: Option<&StoredBuild>,
        upper: &StoredBuild,
    ) -> anyhow::Result<Option<(VersionRange, u32)>> {
        let (first, last) = (
            lower.map(|it| source.resolve(&it.version)).transpose()?.flatten(),
            source.resolve(&upper.version)?,
        );
        let commits =
            last.map(|last| source.commits(first.as_deref(), &last)).transpose()?.unwrap_or_default();
        if commits.is_empty() || lower.is_some() && first.is_none() && self.change != Change::Introduced {
            self.desk
                .log
                .say(format!("the source has no commits between the stored builds, up to {}", upper.name()));
            return Ok(None);
        }
        let side = |id: &str| self.side_of_commit(source, id, upper);
        let (before, after) =
            Bisect::new(commits.len()).with_floor(first.is_some()).run(|at| side(&commits[at].about.id))?;
        // A command that builds something else never shows the bug, and would put the blame on an end of the range.
        let control = match self.change {
            Change::Introduced | Change::Returned => (after + 1 == commits.len() && before.is_some())
                .then_some((&commits[after].about.id, Side::After)),
            Change::Fixed => first
                .as_ref()
                .filter(|_| before.is_none() && after + 1 < commits.len())
                .map(|id| (id, Side::Before)),
        };
        if let Some((id, expected)) = control
            && side(id)? != expected
        {
            self.desk.log.say(
                "what --build makes of that commit does not show the bug, as its stored build does".into(),
            );
            return Ok(None);
        }
        let start = before.map(|at| commits[at].about.id.clone()).or(first);
        let mut range = range_of(source, start, &commits[before.map_or(0, |at| at + 1)..=after]);
        let mut found = commits[after].clone();
        while range.exact
            && let [mainline, branch, ..] = &found.parents.clone()[..]
        {
            let Some((inner, commit)) = self.within_merge(source, (mainline, branch), upper)? else { break };
            (range, found) = (inner, commit);
        }
        Ok(Some((range, (commits.len() - 1 - after) as u32)))
    }

    /// `None` unless one commit of the merged branch is shown to have made the change.
    fn within_merge(
        &self,
        source: &Source,
        (mainline, branch): (&str, &str),
        like: &StoredBuild,
    ) -> anyhow::Result<Option<(VersionRange, Commit)>> {
        let (commits, side) =
            (source.commits(Some(mainline), branch)?, |id: &str| self.side_of_commit(source, id, like));
        if commits.is_empty() || side(branch)? != Side::After {
            return Ok(None);
        }
        let (before, after) = Bisect::new(commits.len()).run(|at| side(&commits[at].about.id))?;
        let Some(parent) = commits[after].parents.first() else { return Ok(None) };
        let is_shown = before.map_or_else(
            || Ok::<_, anyhow::Error>(after == 0 && (parent == mainline || side(parent)? == Side::Before)),
            |at| Ok(at + 1 == after),
        )?;
        Ok(is_shown.then(|| {
            (range_of(source, Some(parent.clone()), &commits[after..=after]), commits[after].clone())
        }))
    }
}

/// `commits` come oldest first, and follow `after`.
fn range_of(source: &Source, after: Option<String>, commits: &[Commit]) -> VersionRange {
    let last = &commits[commits.len() - 1];
    let follows = last.parents.first() == after.as_ref() && (after.is_some() || source.is_whole());
    VersionRange {
        exact: commits.len() == 1 && follows,
        until: last.about.id.clone(),
        commits: commits.iter().rev().take(LISTED_COMMITS).map(|commit| commit.about.clone()).collect(),
        more: commits.len() > LISTED_COMMITS,
        after,
    }
}
