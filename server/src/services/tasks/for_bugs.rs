//! The tasks that a bug calls for: reproduce and compare each path, find where it came from, and check for a fix.

use std::collections::BTreeMap;

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::bugs::BugState;
use crashyard_shared::api::builds::StoredBuild;
use crashyard_shared::api::repro::ReproCase;
use crashyard_shared::api::tasks::{Bisection, Change, PathJob, Reproduction, TaskJob};
use crashyard_shared::lifecycle::targets::stem;
use crashyard_shared::lifecycle::versions::is_same;

use super::kin::Kinship;
use super::wanted::{Product, Wanted, can_run, digest};
use crate::error::Result;
use crate::ids::{BugId, CrashId, EventId, StoredBuildId};
use crate::services::bugs::journal::{self, Standing};
use crate::services::fixes::cases;
use crate::store::bugs::notes;
use crate::store::builds::{binaries, stored};
use crate::store::tasks::checks;
use crate::store::tasks::facts::{self, PathFacts};
use crate::store::tasks::leases::{NewTask, PathKey, Purpose};
use crate::store::{Db, crashes};

/// Of a path's testcases, so many are tried to reproduce it, to bisect it, and to guard a fix that is proven.
const FEW_CASES: usize = 5;
/// Besides those of the crash's own version and the newest.
const OLDER_BUILDS_TRIED: usize = 6;
const MAX_SEARCHED_BUILDS: usize = 4096;

pub fn key_of(case: &ReproCase) -> PathKey {
    (case.path, stem(&case.target).to_owned())
}

struct Bug<'a> {
    db: &'a Db,
    product: &'a Product,
    id: BugId,
    standing: Standing,
    has_many_paths: bool,
}

/// A path that has crashed on a build that is still stored.
struct Known<'a> {
    key: &'a PathKey,
    cases: &'a [ReproCase],
    facts: &'a PathFacts,
    reproduction: &'a Reproduction,
    lane: Vec<&'a StoredBuild>,
    crashed_at: usize,
}

/// In the order in which they are to be done. Most of them may have been done already. `recipe` is that of a worker with source.
pub fn wanted(db: &Db, product: &Product, id: BugId, recipe: Option<&str>) -> Result<Vec<Wanted>> {
    let standing = Standing::read(db, id)?;
    let (scope, mut paths) =
        (Scope::default().only(Some(product.name.clone()), None), BTreeMap::<_, Vec<_>>::new());
    if standing.state != BugState::Ignored {
        cases::of_bug(db, &scope, id, &|_| true)?
            .into_iter()
            .for_each(|case| paths.entry(key_of(&case)).or_default().push(case));
    }
    let bug = Bug { db, product, id, standing, has_many_paths: paths.len() > 1 };
    let (facts, mut all, mut known) = (facts::of_bug(db, id, product.id)?, Vec::new(), Vec::new());
    let (kinship, mut is_complete) = (Kinship::read(db, paths.keys())?, true);
    let studied =
        kinship.studied(paths.keys().filter(|key| facts.get(key).is_none_or(|it| it.reproduction.is_some())));
    for (key, cases) in &paths {
        match facts.get(key).and_then(|facts| Known::of(product, key, cases, facts)) {
            Some(path) => known.push(path),
            None => {
                // One that has not reproduced so far has no place among them, but may get one.
                let minimizes = kinship
                    .studied(studied.iter().copied().filter(|it| *it != key).chain([key]))
                    .contains(key);
                let task = bug.reproducing(key, cases, facts.get(key), minimizes)?;
                is_complete &= task.is_none() || facts.contains_key(key);
                all.extend(task);
            }
        }
    }
    for path in known.iter().filter(|path| studied.contains(path.key)) {
        all.extend(bug.comparing(path));
        all.extend(bug.bisecting(path, Change::Introduced, &known, recipe));
    }
    if is_complete {
        all.extend(bug.checking(&known)?);
    }
    // The fix is that of the last path to go, which may be any.
    all.extend(known.iter().filter_map(|path| bug.bisecting(path, Change::Fixed, &known, recipe)));
    let returned = known.iter().filter(|path| bug.last_mended(path, &known).is_some());
    let returned = kinship.studied(returned.map(|path| path.key));
    for path in known.iter().filter(|path| returned.contains(path.key)) {
        all.extend(bug.bisecting(path, Change::Returned, &known, recipe));
    }
    Ok(all)
}

impl<'a> Known<'a> {
    fn of(
        product: &'a Product,
        key: &'a PathKey,
        cases: &'a [ReproCase],
        facts: &'a PathFacts,
    ) -> Option<Self> {
        let lane = product.lane(&facts.lane);
        let crashed_at = lane.iter().position(|build| build.id == facts.crashed_on)?;
        Some(Self { key, cases, facts, reproduction: facts.reproduction.as_ref()?, lane, crashed_at })
    }

    fn place(&self, id: StoredBuildId) -> Option<usize> {
        self.lane.iter().position(|build| build.id == id)
    }

    /// The one that reproduced, the best, and the newest, which may be one that got through a fix.
    fn few_cases(&self) -> Vec<ReproCase> {
        let newest = self.cases.iter().map(|case| case.crash).max();
        let is_kept = |at: usize, case: &ReproCase| {
            at < FEW_CASES || [newest, Some(self.reproduction.crash)].contains(&Some(case.crash))
        };
        self.cases
            .iter()
            .enumerate()
            .filter(|(at, case)| is_kept(*at, case))
            .map(|(_, case)| case.clone())
            .collect()
    }

    fn job(&self, cases: Vec<ReproCase>, (first, last): (usize, usize), crashed_at: usize) -> PathJob {
        let nearest =
            &self.lane[(first + 1).max(last.saturating_sub(MAX_SEARCHED_BUILDS)).min(last + 1)..=last];
        PathJob {
            path: self.key.0,
            target: self.reproduction.target.clone(),
            cases,
            builds: [&self.lane[first]].into_iter().chain(nearest).map(|build| (*build).clone()).collect(),
            crashed_on: self.lane[crashed_at].id,
            has_fixed_range: self.facts.fixed.is_some() && crashed_at == self.crashed_at,
        }
    }
}

impl Bug<'_> {
    fn task(&self, subject: String, occasion: String, title: String, purpose: Purpose) -> NewTask {
        NewTask { subject, occasion, bug: Some(self.id), title, purpose }
    }

    /// A crash tells the tasks of one path from those of another.
    fn name(&self, crash: CrashId) -> String {
        let path = if self.has_many_paths { format!(" (crash {crash})") } else { String::new() };
        format!("bug {}{path}", self.id)
    }

    fn reproducing(
        &self,
        key: &PathKey,
        cases: &[ReproCase],
        earlier: Option<&PathFacts>,
        minimizes: bool,
    ) -> Result<Option<Wanted>> {
        let (best, fits) = (cases[0].crash, |build: &StoredBuild| can_run(build, &key.1));
        let (version, binary) =
            (crashes::row(self.db, Scope::EVERYTHING, best)?.version, binaries::of_crash(self.db, best)?);
        let mut builds = self.product.newest(|build| fits(build) && is_same(&build.version, &version));
        // Another sanitizer's build may take the same path, and cannot show every fault on it.
        let mut own = Vec::new();
        for build in &builds {
            let has_it = stored::targets(self.db, build.id)?
                .iter()
                .any(|it| Some(&it.binary.id) == binary.as_ref().map(|it| &it.id));
            own.extend(has_it.then_some(build.id));
        }
        builds.sort_by_key(|build| !own.contains(&build.id));
        let older = Vec::from_iter(self.product.builds.iter().rev().filter(|build| fits(build)));
        let spread = (0..)
            .map(|step| 1 << step)
            .take_while(|&at| at < older.len())
            .take(OLDER_BUILDS_TRIED)
            .map(|at| older[at]);
        let occasion = digest((
            cases.len().ilog2(),
            builds.first().map(|it| it.id),
            self.product.newest(fits).len(),
            earlier.map(|it| it.crashed_on).filter(|id| id.0 > 0),
            earlier.and_then(|it| it.deleted),
        ));
        for build in self.product.newest(fits).into_iter().chain(spread).chain(older.last().copied()) {
            builds.extend((!builds.contains(&build)).then_some(build));
        }
        let title = match minimizes {
            true => format!("Reproduce and minimise {}", self.name(best)),
            false => format!("Reproduce a further path of {}", self.name(best)),
        };
        Ok((!builds.is_empty()).then(|| Wanted {
            task: self.task(
                format!("reproduce {} {}", key.0, key.1),
                occasion,
                title,
                Purpose::Reproduce(key.clone()),
            ),
            job: TaskJob::Reproduce {
                minimizes,
                cases: cases.iter().take(FEW_CASES).cloned().collect(),
                builds: builds.into_iter().cloned().collect(),
            },
        }))
    }

    /// Only builds of one version tell that two symptoms have one cause.
    fn comparing(&self, path: &Known) -> Option<Wanted> {
        let (own, target) = (path.lane[path.crashed_at], &path.reproduction.target);
        let builds = self
            .product
            .newest(|it| can_run(it, target) && it.sanitizer != own.sanitizer && it.version == own.version);
        let mut sanitizers = Vec::from_iter(builds.iter().map(|build| &build.sanitizer));
        sanitizers.sort();
        let case = path
            .cases
            .iter()
            .find(|case| case.crash == path.reproduction.crash)
            .unwrap_or(&path.cases[0])
            .clone();
        let (subject, title) = (
            format!("compare {} {}", path.key.0, path.key.1),
            format!("Try {} under other sanitizers", self.name(path.reproduction.crash)),
        );
        (!builds.is_empty() && self.standing.state != BugState::Verified).then(|| Wanted {
            task: self.task(subject, digest(sanitizers), title, Purpose::Compare(path.key.clone())),
            job: TaskJob::Compare {
                case,
                target: target.clone(),
                builds: builds.into_iter().cloned().collect(),
            },
        })
    }

    /// For a regressed bug: the last build before the path's crash that has run clean, or is said to have the fix.
    fn last_mended(&self, path: &Known, all: &[Known]) -> Option<usize> {
        let fix = self
            .standing
            .fixes
            .iter()
            .find(|fix| fix.is_of(self.product.id) && fix.regressed_on.is_some())?;
        path.lane[..path.crashed_at].iter().rposition(|build| {
            all.iter().any(|it| it.facts.clean_on == Some(build.id))
                || fix.version.as_ref().is_some_and(|version| is_same(version, &build.version))
        })
    }

    fn bisecting(&self, path: &Known, change: Change, all: &[Known], recipe: Option<&str>) -> Option<Wanted> {
        let (builds_source, verb) = (recipe.is_some(), change.in_words());
        let (earlier, first, last) = match change {
            Change::Introduced => (
                path.facts.introduced.as_ref(),
                0,
                path.place(path.reproduction.build).unwrap_or(path.crashed_at),
            ),
            Change::Fixed => {
                let earlier = path.facts.fixed.as_ref().filter(|_| builds_source)?;
                (Some(earlier), path.crashed_at, path.place(earlier.upper)?)
            }
            Change::Returned => {
                let first = self.last_mended(path, all)?;
                let earlier = path.facts.returned.as_ref().filter(|it| path.place(it.upper) >= Some(first));
                (earlier, first, earlier.and_then(|it| path.place(it.upper)).unwrap_or(path.crashed_at))
            }
        };
        let is_settled = |it: &Bisection| {
            it.range.exact || it.distance.is_some() && (!builds_source || change == Change::Fixed)
        };
        if earlier.is_some_and(is_settled) || change != Change::Introduced && last <= first {
            return None;
        }
        // A build that is pushed into the range later narrows it.
        let occasion = digest((path.lane[first..=last].iter().map(|build| build.id).max(), recipe));
        let (subject, title) = (
            format!("bisect {verb} {} {}", path.key.0, path.key.1),
            format!("Find what {verb} {}", self.name(path.reproduction.crash)),
        );
        let crashed_at = if change == Change::Fixed { first } else { last };
        Some(Wanted {
            task: self.task(subject, occasion, title, Purpose::Bisect(path.key.clone(), change)),
            job: TaskJob::Bisect { path: path.job(path.few_cases(), (first, last), crashed_at), change },
        })
    }

    /// Whether it is open only for a merge with bugs whose own proofs nobody has overruled.
    fn only_gained_paths(&self) -> Result<bool> {
        let last = journal::last_state_change(self.db, self.id, EventId::default())?;
        let Some(brought) = last.map(|it| it.merged).filter(|bugs| !bugs.is_empty()) else {
            return Ok(false);
        };
        for bug in brought {
            if checks::last(self.db, bug, self.product.id)?.is_some_and(|it| it.was_proven) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn checking(&self, known: &[Known]) -> Result<Option<Wanted>> {
        let Some(newest) =
            known.iter().find_map(|path| path.lane.last().filter(|_| path.crashed_at + 1 < path.lane.len()))
        else {
            return Ok(None);
        };
        let (state, earlier) = (self.standing.state, checks::last(self.db, self.id, self.product.id)?);
        let regressed_on = self
            .standing
            .fixes
            .iter()
            .filter(|fix| fix.is_of(self.product.id))
            .find_map(|fix| fix.regressed_on.as_deref());
        // Whoever has reopened a proven bug knows something that the same check would not show.
        let is_overruled = earlier.as_ref().is_some_and(|it| it.was_proven)
            && BugState::OPEN.contains(&state)
            && regressed_on.is_none()
            && !self.only_gained_paths()?;
        let attacks = state != BugState::Verified && !is_overruled;
        let (other_bugs, mut through) = (notes::dismissed(self.db, self.id)?, Vec::new());
        let is_added =
            |case: &ReproCase| case.bug.is_none_or(|bug| bug != self.id && !other_bugs.contains(&bug));
        for crash in earlier.iter().flat_map(|it| &it.through) {
            through.extend(cases::of_stored_crash(self.db, *crash)?.filter(is_added));
        }
        let job = |path: &Known| {
            let regressed_at =
                path.lane.iter().rposition(|build| Some(build.version.as_str()) == regressed_on);
            let crashed_at = path.crashed_at.max(regressed_at.unwrap_or(0));
            let mut cases = if attacks { path.cases.to_vec() } else { path.few_cases() };
            cases.extend(
                through.iter().filter(|case| key_of(case).1 == stem(&path.reproduction.target)).cloned(),
            );
            path.job(cases, (crashed_at, path.lane.len() - 1), crashed_at)
        };
        let tested =
            Vec::from_iter(known.iter().map(|path| (path.key, path.lane.last().map(|build| build.id))));
        let (title, last_crash) =
            (format!("Check bug {} on {}", self.id, newest.name()), crashes::last_id(self.db)?);
        Ok(Some(Wanted {
            task: self.task(
                format!("check {}", self.id),
                digest((tested, regressed_on, &other_bugs)),
                title,
                Purpose::Check { last_crash },
            ),
            job: TaskJob::Check { paths: known.iter().map(job).collect(), attacks, other_bugs },
        }))
    }
}
