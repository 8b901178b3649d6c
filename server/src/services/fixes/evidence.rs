//! Gathers what speaks for and against a fix.

use std::collections::{BTreeMap, BTreeSet};

use crashyard_shared::api::bugs::BugRow;
use crashyard_shared::api::lifecycle::{
    self as api, Evidence, GetEvidence, Life, PathEvidence, PathState, Verdict, VersionRange,
};
use crashyard_shared::api::repro::ReproOutcome;
use crashyard_shared::lifecycle::timeline::{Build, Claim, Placement, Timeline};
use crashyard_shared::lifecycle::verdict::{self, Facts, Fuzzing};
use crashyard_shared::lifecycle::versions::VersionOrder;
use crashyard_shared::report::Report;

use super::lifecycle::fixes_of;
use super::paths::Paths;
use super::{silence, trials};
use crate::error::{Error, Result};
use crate::ids::{BinaryId, ReplayId};
use crate::services::bugs::life;
use crate::services::builds::versions::Versions;
use crate::services::coverage::fixes::{FixedCrash, crashing_line};
use crate::services::crashes::loaded::report_of;
use crate::services::{App, Caller, bugs, patience};
use crate::store::Db;
use crate::store::bugs::buckets;
use crate::store::builds::products;
use crate::store::crashes::{self, bodies};
use crate::store::fixes::Fix;
use crate::store::fixes::effort::{self, Hourly};
use crate::store::fixes::replays::{self, Replay};
use crate::store::fixes::suspects::{self, Judged};
use crate::store::tasks::checks::{self, CheckRecord};

const MAX_CAVEATS: usize = 5;

pub fn get(app: &App, caller: &Caller, GetEvidence { id }: GetEvidence) -> Result<Evidence> {
    use Verdict::*;
    let bug = app.store.read(|db| bugs::row(app, db, caller, id))?;
    // Of a bug with fixes in several products, the one that holds least.
    let weakest = weigh_fixes(app, caller, &bug)?.into_iter().map(|it| it.evidence).min_by_key(|it| {
        [NotFixed, Hidden, Unproven, Likely, Proven].iter().position(|verdict| *verdict == it.verdict)
    });
    let main = bug.products.first().map_or("", String::as_str);
    let evidence = weakest.map_or_else(|| weigh(app, caller, &bug, main, None).map(|it| it.evidence), Ok)?;
    let product = evidence.product.filter(|_| bug.product_count > 1);
    let summary = match product.as_ref().filter(|_| evidence.verdict != Open) {
        Some(product) => evidence.summary + &reach_of_verdict(app, caller, &bug, product)?,
        None => evidence.summary,
    };
    Ok(Evidence { product, summary, ..evidence })
}

/// For a bug of several products.
fn reach_of_verdict(app: &App, caller: &Caller, bug: &BugRow, product: &str) -> Result<String> {
    let fixes = app.store.read(|db| fixes_of(db, caller, bug))?;
    let is_unfixed = |name: &&str| fixes.iter().all(|(fixed, _)| !fixed.is_empty() && fixed != name);
    Ok(match Vec::from_iter(bug.products.iter().map(String::as_str).filter(is_unfixed)).join(", ") {
        unfixed if unfixed.is_empty() => format!(" This is about {product}."),
        unfixed => format!(" This is about {product} alone: there is no fix in {unfixed}."),
    })
}

pub(super) struct Weighed {
    pub evidence: Evidence,
    /// The binaries on which paths ran clean.
    pub proofs: Vec<BinaryId>,
    /// Of a fix that has broken: every path has run clean since, on later builds. This is the version to record for that.
    pub mended_in: Option<Option<String>>,
}

pub(super) fn weigh_fixes(app: &App, caller: &Caller, bug: &BugRow) -> Result<Vec<Weighed>> {
    let main = bug.products.first().map_or("", String::as_str);
    let fixes = app.store.read(|db| fixes_of(db, caller, bug))?;
    let each = fixes
        .iter()
        .map(|(name, fix)| weigh(app, caller, bug, if name.is_empty() { main } else { name }, Some(fix)));
    each.collect()
}

/// What the store holds of one bug in one product.
struct Record {
    replays: Vec<Replay>,
    hits: Vec<Hourly>,
    spent: Vec<Hourly>,
    suspects: Vec<Judged>,
    /// The version and the report of one crash.
    sample: Option<(String, Report)>,
    is_permanent: bool,
    claim: Claim,
    check: Option<CheckRecord>,
    life: Option<Life>,
    /// Where bisection says that it came and went.
    bisected: [Option<VersionRange>; 2],
}

impl Record {
    fn read(db: &Db, caller: &Caller, bug: &BugRow, product: &str, fix: Option<&Fix>) -> Result<Self> {
        let (scope, id) = (&caller.scope, products::find(db, product)?.unwrap_or_default());
        let sample = fix.map(|_| bugs::sample_crash(db, caller, bug)).transpose()?.flatten();
        let sample = sample.map(|crash| -> Result<_> {
            Ok((crashes::row(db, scope, crash)?.version, report_of(&bodies::get(db, crash)?)))
        });
        let permanent = bug.buckets.iter().map(|&id| Ok(buckets::get(db, id)?.settings.permanent));
        // Workers run the testcases of every tool.
        let whole = if scope.has_whole(product) { id } else { Default::default() };
        let claim: Claim = fix.map(|fix| super::claim(db, bug.id, id, fix)).transpose()?.unwrap_or_default();
        let (shown, check) = (life::Shown::read(db, bug.id, whole)?, checks::last(db, bug.id, whole)?);
        let went = match fix.map(|fix| fix.regressed_on.is_some()) {
            None => None,
            Some(false) => shown.fixed(check.as_ref())?,
            // Unless a person has named another fix since that proof.
            Some(true) => shown
                .last_proven(check.as_ref())?
                .filter(|(binary, _)| claim.proofs.contains(&binary.0))
                .map(|(_, range)| range),
        };
        let is_about_it = check.as_ref().map_or(Ok(false), |it| shown.is_about_it(it))?;
        let check = check.filter(|_| is_about_it);
        Ok(Self {
            life: shown.life(check.as_ref())?,
            bisected: [shown.introduced()?, went],
            check,
            replays: replays::of_bug(db, scope, bug.id, Some(product))?,
            hits: effort::hits(db, scope, bug.id, product)?,
            // It weighs a fix, and tells which versions some tools have run.
            spent: match fix.is_some() || scope.tools.is_some() {
                true => effort::spent_on(db, scope, bug.id, product)?,
                false => Vec::new(),
            },
            suspects: suspects::of_bug(db, bug.id)?,
            sample: sample.transpose()?,
            is_permanent: permanent.collect::<Result<Vec<bool>>>()?.contains(&true),
            claim,
        })
    }

    /// Each build that the record names, placed by what happened on it.
    fn place<'a>(&self, timeline: &Timeline<'a>, is_fixed: bool) -> BTreeMap<BinaryId, Placed<'a>> {
        let hit = self.replays.iter().filter(|it| it.hits > 0).map(|it| it.binary);
        let crashed: BTreeSet<BinaryId> = self.hits.iter().map(|it| it.0).chain(hit).collect();
        let replayed: BTreeSet<BinaryId> = self.replays.iter().map(|it| it.binary).collect();
        let named: BTreeSet<BinaryId> =
            self.spent.iter().map(|it| it.0).chain(&crashed | &replayed).collect();
        let place = |id: BinaryId| {
            let (build, crashed) = (timeline.build(id.0)?, crashed.contains(&id));
            let is_clean = !crashed && replayed.contains(&id);
            let placement = match (is_fixed, is_clean) {
                (false, _) => Placement { has_fix: None, caveat: None },
                (true, true) => timeline.of_clean_run(build),
                (true, false) => timeline.of_crash(build),
            };
            Some((id, Placed { build, crashed, placement }))
        };
        named.into_iter().filter_map(place).collect()
    }
}

struct Placed<'a> {
    build: &'a Build,
    crashed: bool,
    placement: Placement,
}

/// A revert may give a binary from before the fix. Only a worker, which ran it as the newest build, could tell that.
/// Returns the binary that broke the fix, also if it has since turned out to be of an older version.
fn place_revert(
    placed: &mut BTreeMap<BinaryId, Placed>,
    timeline: &Timeline,
    fix: Option<&Fix>,
) -> Option<BinaryId> {
    let name = fix?.regressed_on.as_ref()?;
    let named = placed.values_mut().filter(|it| it.crashed && it.build.name() == *name);
    let breaker = named.max_by_key(|it| it.placement.is_after())?;
    if !breaker.placement.is_after() && !timeline.is_of_older_version(breaker.build) {
        breaker.placement = Placement { has_fix: Some(true), caveat: None };
    }
    Some(BinaryId(breaker.build.id))
}

fn weigh(app: &App, caller: &Caller, whole: &BugRow, product: &str, fix: Option<&Fix>) -> Result<Weighed> {
    let narrowed =
        Caller { scope: caller.scope.clone().only(Some(product.to_owned()), None), ..caller.clone() };
    // The bug may have no crash there.
    let (caller, bug) = match whole.products == [product] {
        true => (&narrowed, whole.clone()),
        false => app.store.read(|db| match bugs::row(app, db, &narrowed, whole.id) {
            Err(Error::NotFound(_)) => Ok((caller, whole.clone())),
            bug => Ok((&narrowed, bug?)),
        })?,
    };
    let mut record = app.store.read(|db| Record::read(db, caller, &bug, product, fix))?;
    patience::check()?;
    let versions = Versions::of(app, product)?;
    let order = versions.order();
    let timeline = Timeline::new(&order, &versions.builds, std::mem::take(&mut record.claim));
    let mut placed = record.place(&timeline, fix.is_some());
    let breaker = place_revert(&mut placed, &timeline, fix);
    patience::check()?;
    let has_fix = |id: &BinaryId| fix.is_some() && placed.get(id).is_some_and(|it| it.placement.is_after());
    let with_fix: BTreeSet<BinaryId> = placed.keys().copied().filter(has_fix).collect();

    let counted = placed
        .iter()
        .filter(|(id, _)| fix.is_none() || has_fix(id))
        .map(|(id, it)| (*id, it.build))
        .collect();
    let trials = match record.replays.is_empty() {
        true => Vec::new(),
        false => app.store.read(|db| {
            trials::of_paths(db, &Paths::read(db, &narrowed.scope, bug.id)?, &record.replays, &counted)
        })?,
    };
    let paths: Vec<PathEvidence> = trials.iter().map(|trial| trial.evidence.clone()).collect();
    let clean: Vec<(&Build, ReplayId)> = trials
        .iter()
        .filter(|trial| trial.evidence.state == PathState::Fixed)
        .filter_map(|trial| trial.on)
        .collect();
    let all_clean = !paths.is_empty() && clean.len() == paths.len();
    let proven_since = clean.iter().map(|it| it.1).min().filter(|_| all_clean).unwrap_or_default();
    let suspects: Vec<&Judged> =
        record.suspects.iter().filter(|it| placed.get(&it.binary).is_some_and(|it| it.crashed)).collect();

    let line = fix.zip(record.sample.as_ref()).map(|(fix, (version, report))| {
        crashing_line(
            app,
            &FixedCrash { product, version, report, fixed_in: fix.version.as_deref(), fixed_at: fix.at },
        )
    });
    let fuzzing =
        fix.map(|fix| silence::fuzzing(fix, &record.hits, &record.spent, &with_fix)).unwrap_or_default();
    let failed = record.replays.iter().find(|it| it.hits > 0 && has_fix(&it.binary));
    let is_current = |check: &&CheckRecord| {
        let (built, claimed) = (timeline.build(check.binary.0), fix.and_then(|fix| fix.version.as_deref()));
        let lacks_fix =
            built.zip(claimed).is_some_and(|(built, claimed)| order.is_before(&built.version, claimed));
        let last =
            built.map_or(check.binary, |_| record.replays.first().map_or(check.binary, |it| it.binary));
        let is_outdated = built
            .zip(timeline.build(last.0))
            .is_some_and(|(built, last)| timeline.is_later(last, built) && last.version != built.version);
        !lacks_fix && (!is_outdated || check.check.result == api::CheckResult::Proven)
    };
    let broken: Vec<&Build> =
        with_fix.iter().map(|id| &placed[id]).filter(|it| it.crashed).map(|it| it.build).collect();
    let order_is_assumed =
        !broken.is_empty() && broken.iter().all(|it| placed[&BinaryId(it.id)].placement.is_assumed());
    // A regression stands when the crashes that showed it are deleted or pruned.
    let off_record =
        fix.and_then(|fix| fix.regressed_on.as_deref()).filter(|_| breaker.is_none() && broken.is_empty());
    let judgement = verdict::judge(&Facts {
        check: record.check.as_ref().filter(is_current).map(|it| it.check.result),
        claimed: fix.is_some(),
        paths: &paths,
        replay_crashed_on: failed.map(|it| placed[&it.binary].build.name()),
        broke_off_record: off_record.is_some(),
        doubted: suspects.iter().any(|it| it.unplaced && it.last_replay >= proven_since),
        order_is_assumed,
        fuzzing: Fuzzing { suppressed: record.is_permanent, ..fuzzing },
        line: line.transpose()?.flatten(),
    });

    let may_be_mended = fix.is_some_and(|fix| fix.regressed_on.is_some()) && all_clean;
    let too_early = clean.iter().filter(|_| may_be_mended).find_map(|(build, _)| {
        let not_earlier = broken.iter().find(|broken| !timeline.is_later(build, broken)).map(|it| it.name());
        let broken = not_earlier.or(off_record.filter(|it| !order.is_before(it, &build.version)).map(Into::into))?;
        let clean = build.name();
        if clean == broken {
            return Some(format!("Every path ran clean on {clean}, but that is the build that broke the fix."));
        }
        Some(format!("Every path ran clean on {clean}, but that is not known to be later than {broken}, which broke the fix. If it is, replay with its new version named."))
    });
    let is_mended = may_be_mended && too_early.is_none() && paths.iter().all(|path| path.reproducible);
    let mended_in = is_mended.then(|| {
        match off_record.is_none() && broken.iter().all(|build| build.version.is_empty()) {
            // Nothing has shown the named version wrong.
            true => fix.and_then(|fix| fix.version.clone()),
            false => order
                .earliest(clean.iter().map(|it| it.0.version.as_str()))
                .filter(|it| !it.is_empty())
                .map(Into::into),
        }
    });

    let of_note = (record.replays.first().map(|it| it.binary).into_iter())
        .chain(breaker)
        .chain(broken.iter().rev().map(|build| BinaryId(build.id)))
        .chain(suspects.iter().map(|it| it.binary));
    let mut met = BTreeSet::new();
    let caveats = of_note
        .filter_map(|id| placed.get(&id)?.placement.caveat.clone())
        .filter(|it| met.insert(it.clone()));
    let (introduced, fixed) = ranges(&versions, &order, &placed, fix, caller);
    // Beside a worker's ranges, a build that was merely not seen to crash would pass for a clean one.
    let sighted =
        introduced.map(|it| if record.life.is_some() { versions.range(None, &it.until) } else { it });
    let evidence = Evidence {
        product: Some(product.into()),
        verdict: judgement.verdict,
        summary: judgement.summary.into(),
        order_is_assumed,
        findings: judgement.findings,
        paths,
        caveats: too_early
            .into_iter()
            .chain(caveats)
            .take(if fix.is_some() { MAX_CAVEATS } else { 0 })
            .collect(),
        replays: by_build(&record.replays, &placed, &with_fix),
        introduced: record.bisected[0].take().or(sighted),
        fixed: record.bisected[1].take().or(fixed),
        life: record.life.take(),
    };
    Ok(Weighed { evidence, proofs: clean.iter().map(|it| BinaryId(it.0.id)).collect(), mended_in })
}

fn by_build(
    replays: &[Replay],
    placed: &BTreeMap<BinaryId, Placed>,
    with_fix: &BTreeSet<BinaryId>,
) -> Vec<api::Replay> {
    let hit: BTreeSet<BinaryId> = replays.iter().filter(|it| it.hits > 0).map(|it| it.binary).collect();
    let mut met = BTreeSet::new();
    // Another crash may hide this one, so such a replay says nothing.
    let telling =
        replays.iter().filter(|it| it.outcome != ReproOutcome::DifferentCrash && met.insert(it.binary));
    let describe = |it: &Replay| {
        let version = placed.get(&it.binary)?.build.version.clone();
        Some(api::Replay {
            version,
            at: it.created,
            crashed: hit.contains(&it.binary),
            has_fix: with_fix.contains(&it.binary),
        })
    };
    telling.filter_map(describe).collect()
}

/// The versions between which the bug came, and those between which it went.
fn ranges(
    versions: &Versions,
    order: &VersionOrder,
    placed: &BTreeMap<BinaryId, Placed>,
    fix: Option<&Fix>,
    caller: &Caller,
) -> (Option<VersionRange>, Option<VersionRange>) {
    let those = |test: &dyn Fn(&Placed) -> bool| -> BTreeSet<&str> {
        placed
            .values()
            .filter(|it| test(it))
            .map(|it| it.build.version.as_str())
            .filter(|it| !it.is_empty())
            .collect()
    };
    let (named, broken) = (caller.scope.tools.as_ref().map(|_| those(&|_| true)), those(&|it| it.crashed));
    let with_fix = those(&|it| fix.is_some() && it.placement.is_after());
    let introduced = order.earliest(broken.iter().copied()).map(|first| {
        // Versions that only other tools have run are not for a restricted caller.
        let known =
            order.seen().iter().copied().filter(|it| named.as_ref().is_none_or(|named| named.contains(it)));
        versions.range(order.latest(known.filter(|it| order.is_before(it, first))), first)
    });
    let first_fixed =
        fix.and_then(|fix| fix.version.as_deref()).or_else(|| order.earliest(with_fix.iter().copied()));
    let last_broken =
        |until: &str| order.latest(broken.difference(&with_fix).copied().filter(|it| *it != until));
    (introduced, first_fixed.map(|until| versions.range(last_broken(until), until)))
}
