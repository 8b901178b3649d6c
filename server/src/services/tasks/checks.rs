//! What a worker's check for a fix does to a bug.

use std::collections::BTreeSet;

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::bugs::BugState;
use crashyard_shared::api::builds::StoredBuild;
use crashyard_shared::api::lifecycle::{CheckResult, FixCheck};
use crashyard_shared::api::repro::CaseResult;
use crashyard_shared::api::tasks::{MAX_SUMMARY_CHARS, PathResult};
use crashyard_shared::lifecycle::markup::one_line;
use crashyard_shared::lifecycle::targets::{same_target, stem};
use crashyard_shared::lifecycle::versions::Ancestry;

use crate::error::{Error, Result};
use crate::ids::{BinaryId, BugId, CrashId, ProductId, StoredBuildId};
use crate::services::App;
use crate::services::bugs::journal::Standing;
use crate::services::bugs::life;
use crate::services::bugs::states::{self, Change};
use crate::services::builds::versions::Versions;
use crate::services::fixes::paths::Paths;
use crate::services::fixes::{regression, repro};
use crate::store::bugs::{self, bug_rows};
use crate::store::builds::{binaries, stored};
use crate::store::events::{Source, What};
use crate::store::fixes::replays::Occasion;
use crate::store::tasks::checks::{self, CheckRecord};
use crate::store::tasks::facts;
use crate::store::tasks::leases::{PathKey, TaskRow};
use crate::store::{Db, crashes, fixes};

const KEPT_THROUGH: usize = 10;
const COMPARED_BUILDS: usize = 32;

/// A worker's word on a bug in one product.
#[derive(Clone, Copy)]
pub struct Report<'a> {
    pub app: &'a App,
    pub product: ProductId,
    pub name: &'a str,
    pub bug: BugId,
    pub machine: &'a str,
}

impl Report<'_> {
    pub fn build(&self, db: &Db, id: StoredBuildId) -> Result<StoredBuild> {
        stored::find(db, id)?
            .filter(|build| build.product == self.name)
            .ok_or_else(|| Error::missing("build", id))
    }

    /// Returns the binary, unless the build has no such target.
    pub fn keep_replays(
        &self,
        db: &Db,
        build: &StoredBuild,
        target: &str,
        results: &[CaseResult],
        last_crash: CrashId,
    ) -> Result<Option<BinaryId>> {
        let mut targets = stored::targets(db, build.id)?;
        targets.sort_by_key(|own| own.name != target);
        let Some(own) = targets.iter().find(|own| same_target(&own.name, target)) else { return Ok(None) };
        let binary =
            binaries::find_or_add(db, self.name, &build.version, Some(&own.binary), self.app.now())?.id;
        let occasion = Occasion { binary, machine: self.machine, last_crash, at: self.app.now() };
        for mut result in results.iter().cloned() {
            repro::check(&mut result)?;
            // It may have been deleted since the lease, or be an input that got through and is another bug's.
            let crash = crashes::rows(db, Scope::EVERYTHING, &[result.crash])?.pop();
            if let Some(crash) = crash.filter(|it| it.product == self.name && it.bug == Some(self.bug)) {
                repro::keep(self.app, db, &occasion, &crash, &result)?;
            }
        }
        Ok(Some(binary))
    }

    fn event(&self, db: &Db, what: What, summary: String, detail: &str) -> Result {
        self.app
            .event(what, summary)
            .detail(detail)
            .bug(self.bug)
            .only_of([Source::of_product(self.name.into())])
            .record(db)
            .map(drop)
    }
}

/// Takes back a proof that versions speak against. That may need git, and so is done outside the write.
pub fn weigh(
    app: &App,
    task: &TaskRow,
    product: &str,
    versions: &Versions,
    check: FixCheck,
    paths: &[PathResult],
) -> Result<FixCheck> {
    let check = FixCheck {
        text: one_line(&check.text, MAX_SUMMARY_CHARS),
        build: one_line(&check.build, 255),
        ..check
    };
    let (crashed, fixes, builds) = app.store.read(|db| {
        let bug = bugs::get(db, task.bug.unwrap_or_default())?.id;
        let crashed =
            fixes::crashed_on(db, bug, task.product, i64::MAX)?.into_iter().rev().take(COMPARED_BUILDS);
        let builds = paths
            .iter()
            .filter_map(|path| stored::find(db, path.build).transpose())
            .collect::<Result<Vec<_>>>()?;
        Ok((
            crashed.map(|id| binaries::get(db, id)).collect::<Result<Vec<_>>>()?,
            fixes::of_bug(db, bug)?,
            builds,
        ))
    })?;
    let order = versions.order();
    let is_later = |version: &&str| {
        builds.iter().any(|build| {
            build.product == product
                && order.compare(version, &build.version) == Ancestry::Ordered(std::cmp::Ordering::Greater)
        })
    };
    let claimed = fixes
        .iter()
        .filter(|fix| fix.is_of(task.product) && fix.regressed_on.is_none())
        .filter_map(|fix| fix.version.as_deref());
    let objection = (crashed
        .iter()
        .map(|build| build.version.as_str())
        .find(is_later)
        .map(|it| format!("it has crashed on the later {it}")))
    .or_else(|| {
        claimed.into_iter().find(is_later).map(|it| format!("the fix is said to be in the later {it}"))
    });
    Ok(match objection.filter(|_| check.result == CheckResult::Proven) {
        Some(why) => FixCheck {
            result: CheckResult::Clean,
            text: format!("Its testcases ran clean, but {why}."),
            ..check
        },
        None => check,
    })
}

/// Returns a summary.
pub fn keep(
    db: &Db,
    report: &Report,
    check: &FixCheck,
    paths: &[PathResult],
    last_crash: CrashId,
) -> Result<String> {
    let shown = life::Shown::read(db, report.bug, report.product)?;
    let (known, earlier) = (&shown.paths, checks::last(db, report.bug, report.product)?);
    // A path that crashes again loses its range below.
    let last_proven = shown.last_proven(earlier.as_ref())?;
    let (mut binaries, mut checked, mut broken) = (BTreeSet::new(), BTreeSet::new(), None);
    for path in paths {
        let is_own = |key: &&PathKey| {
            key.0 == path.path && known[*key].reproduction.as_ref().is_some_and(|it| it.target == path.target)
        };
        let (build, has_crashed) =
            (report.build(db, path.build)?, path.replays.iter().any(|result| result.hits > 0));
        let binary = report.keep_replays(db, &build, &path.target, &path.replays, last_crash)?;
        binaries.extend(binary);
        broken = broken.or(binary.filter(|_| has_crashed).map(|binary| (binary, build.clone())));
        for key in known.keys().filter(is_own) {
            checked.insert(key);
            facts::change(db, report.product, key, |facts| match has_crashed {
                true => (facts.crashed_on, facts.fixed) = (build.id, None),
                false => {
                    facts.fixed = path.fixed.clone().or(facts.fixed.take());
                    if check.result >= CheckResult::Clean {
                        (facts.clean_on, facts.returned) = (Some(build.id), None);
                    }
                }
            })?;
        }
    }
    let builds = Vec::from_iter(BTreeSet::from_iter(paths.iter().map(|path| path.build)));
    let was_proven = earlier.as_ref().is_some_and(|it| it.was_proven);
    // A revert may give a binary from before the fix, byte for byte. That it is the newest build tells it from a stale one.
    let follows_proof = was_proven && earlier.as_ref().is_some_and(|it| it.builds != builds);
    if let Some((binary, build)) = broken.filter(|_| follows_proof) {
        regression::on_newest_build(report.app, db, (report.bug, report.product), binary, build.engine)?;
    }
    let check = doubted(db, report, check, &binaries, &checked)?;
    let is_news = earlier.as_ref().is_none_or(|it| match (it.check.result, check.result) {
        (CheckResult::Proven, CheckResult::Clean) => false,
        // The input that got through is a stored testcase by now.
        (CheckResult::Bypassed, CheckResult::Crashes) => it.builds != builds,
        _ => true,
    });
    if !is_news {
        return Ok(check.text);
    }
    let before = earlier.as_ref().map_or(CheckResult::Crashes, |it| it.check.result);
    let mut through = earlier.map(|it| it.through).unwrap_or_default();
    through.splice(
        ..0,
        check.crash.filter(|crash| check.result == CheckResult::Bypassed && !through.contains(crash)),
    );
    through.truncate(KEPT_THROUGH);
    let was_proven = check.result == CheckResult::Proven || was_proven && !check.result.shows_bug();
    let binary = binaries.last().copied().unwrap_or_default();
    let former_fix = last_proven.filter(|_| check.result != CheckResult::Proven);
    let record = CheckRecord { check: check.clone(), binary, builds, through, was_proven, former_fix };
    checks::replace(db, report.bug, report.product, &record)?;
    if check.result == CheckResult::Proven {
        verify(db, report, &record, &binaries)?;
    } else if check.result != before && check.result != CheckResult::Clean {
        report.event(
            db,
            What::Checked,
            format!("checked it on {}, and could not verify it", check.build),
            &check.text,
        )?;
    }
    Ok(check.text)
}

/// A proof holds only for the paths that were checked, and not against a fuzzer that has hit the bug on that very binary.
fn doubted(
    db: &Db,
    report: &Report,
    check: &FixCheck,
    binaries: &BTreeSet<BinaryId>,
    checked: &BTreeSet<&PathKey>,
) -> Result<FixCheck> {
    if check.result != CheckResult::Proven {
        return Ok(check.clone());
    }
    let digests = |ids: Vec<BinaryId>| {
        ids.into_iter().map(|id| Ok(binaries::get(db, id)?.binary)).collect::<Result<BTreeSet<_>>>()
    };
    let crashed = digests(fixes::crashed_on(db, report.bug, report.product, i64::MAX)?)?;
    let paths = Paths::read(db, &Scope::default().only(Some(report.name.into()), None), report.bug)?.all;
    let (result, text) = if !crashed.is_disjoint(&digests(binaries.iter().copied().collect())?) {
        (CheckResult::Crashes, "Its testcases ran clean, but it has crashed on this very binary.")
    } else if paths.is_empty()
        || paths.iter().any(|path| !checked.contains(&(path.id, stem(&path.target).to_owned())))
    {
        (
            CheckResult::CannotTell,
            "One of its paths has no testcase that has crashed on a stored build. The others pass.",
        )
    } else {
        return Ok(check.clone());
    };
    Ok(FixCheck { result, text: text.into(), ..check.clone() })
}

fn verify(db: &Db, report: &Report, record: &CheckRecord, binaries: &BTreeSet<BinaryId>) -> Result {
    let (Report { app, bug, product, name, .. }, standing) = (*report, Standing::read(db, report.bug)?);
    let add_proofs = || binaries.iter().try_for_each(|&binary| fixes::add_proof(db, bug, binary));
    if matches!(standing.state, BugState::Ignored | BugState::Verified) {
        return add_proofs();
    }
    let range = life::Shown::read(db, bug, product)?.fixed(Some(record))?;
    // A version that a person has named stays.
    let is_named = standing.state == BugState::Fixed
        && standing.fixes.iter().any(|fix| fix.is_of(product) && fix.version.is_some());
    let fixed_in =
        range.as_ref().map(|range| range.until.as_str()).filter(|version| !is_named && !version.is_empty());
    let mut is_whole = true;
    for other in bug_rows::products(db, bug)? {
        is_whole &= checks::last(db, bug, other)?.is_some_and(|it| it.check.result == CheckResult::Proven);
    }
    let because = ", as a worker has proven the fix";
    let fixed = Change { fixed_in, product: Some(name), because, ..Change::to(BugState::Fixed, None) };
    states::change(app, db, bug, fixed)?;
    // Only now, since a new fix ends the proofs of the one before.
    add_proofs()?;
    if is_whole {
        states::change(app, db, bug, Change { because, ..Change::to(BugState::Verified, None) })?;
    }
    let found =
        range.map(|range| format!(", and found that it was fixed {}", range.in_words())).unwrap_or_default();
    report.event(
        db,
        What::Proven,
        format!("proved the fix on {}{found}", record.check.build),
        &record.check.text,
    )
}
