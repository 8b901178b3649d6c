//! What becomes of a regression and of a proof when a bug's paths are parted.

use std::collections::HashSet;

use crashyard_shared::api::bugs::BugState::{self, Fixed, Regressed, Verified};
use crashyard_shared::api::lifecycle::CheckResult;

use super::journal::{self, Standing, Step};
use super::states::{self, Change, judge_again};
use crate::error::Result;
use crate::ids::{BugId, EventId};
use crate::services::App;
use crate::store::Db;
use crate::store::bugs::{self, Bug, variants};
use crate::store::builds::{binaries, products};
use crate::store::events::{self, Source, What};
use crate::store::fixes::{self, Fix, suspects};
use crate::store::tasks::checks;

/// `from` is as it was before `part` was split off it.
pub fn follow_split(app: &App, db: &Db, from: &Bug, part: BugId) -> Result {
    // Whoever has reopened a proven bug has done so for all of its paths.
    let overruled = checks::last(db, from.id, from.product)?
        .filter(|it| it.was_proven && matches!(from.state, BugState::New | BugState::Confirmed));
    overruled.map_or(Ok(()), |record| checks::replace(db, part, from.product, &record))?;
    if from.state == Regressed && !was_merged_unfixed(db, from.id, part)? {
        inherit_regressions(app, db, from.id, part)?;
    }
    withdraw_regressions(app, db, from.id)
}

/// Whether all of the part came into the whole after its last fix, from bugs that nobody had called fixed.
fn was_merged_unfixed(db: &Db, whole: BugId, part: BugId) -> Result<bool> {
    let mut unfixed = HashSet::new();
    for step in journal::since(db, whole, EventId::default())? {
        match step {
            Step::Merge(merge) if merge.into == whole => {
                let each = bugs::themselves(db, &merge.bugs())?.into_iter().zip(merge.merged);
                unfixed.extend(each.filter(|it| !it.0.state.has_had_fix()).flat_map(|it| it.1.variants));
            }
            Step::Standing { bug, before, after } if bug == whole && before.fixes != after.fixes => {
                unfixed.clear()
            }
            _ => {}
        }
    }
    Ok(variants::ids_of_bug(db, part)?.iter().all(|it| unfixed.contains(it)))
}

/// The part is regressed if it was known when the fix was made, and has the crashes that broke that.
fn inherit_regressions(app: &App, db: &Db, from: BugId, bug: BugId) -> Result {
    let mut broken = Vec::new();
    for fix in fixes::of_bug(db, from)? {
        if has_broken(db, bug, &fix)? && !fixes::crashed_on(db, bug, fix.product, fix.at)?.is_empty() {
            broken.push(fix);
        }
    }
    let Some(Fix { regressed_on: Some(build), product, .. }) = broken.first().cloned() else { return Ok(()) };
    Standing { state: Regressed, reopens_as: None, fixes: broken }.write(db, bug)?;
    fixes::proofs(db, from)?.into_iter().try_for_each(|binary| fixes::add_proof(db, bug, binary))?;
    let summary = format!("marked it regressed, as its crashes on {build} broke the fix of bug {from}");
    let source = Source::of_product(products::name(db, product)?);
    app.event(What::Regrouped, summary).bug(bug).only_of([source]).record(db).map(drop)
}

/// Whether the bug has crashed on the build on which the fix broke.
fn has_broken(db: &Db, bug: BugId, fix: &Fix) -> Result<bool> {
    let crashed = fixes::crashed_on(db, bug, fix.product, i64::MAX)?;
    let names =
        crashed.into_iter().map(|id| Ok(binaries::get(db, id)?.name())).collect::<Result<Vec<_>>>()?;
    Ok(fix.regressed_on.as_ref().is_some_and(|build| names.contains(build)))
}

/// What the bug was with these fixes, if verified, and by a person or by checks that are still its last.
fn verified_before(db: &Db, bug: BugId, fixes: &[Fix]) -> Result<Option<Standing>> {
    let last = journal::last_state_change(db, bug, EventId::default())?.map(|it| it.after);
    let mut is_proven = true;
    for fix in fixes {
        is_proven &=
            checks::last(db, bug, fix.product)?.is_some_and(|it| it.check.result == CheckResult::Proven);
    }
    let holds = is_proven || events::state_is_decided(db, bug)?;
    Ok(last.filter(|it| holds && it.state == Verified && it.fixes == fixes))
}

/// For a bug that has lost crashes to another: a regression goes with the crashes that showed it.
pub fn withdraw_regressions(app: &App, db: &Db, bug: BugId) -> Result {
    let (mut standing, mut versions, mut sources) = (Standing::read(db, bug)?, Vec::new(), Vec::new());
    for fix in standing.fixes.iter_mut().filter(|_| standing.state == Regressed) {
        if fix.regressed_on.is_some() && !has_broken(db, bug, fix)? {
            versions.extend(fix.regressed_on.take());
            sources.push(Source::of_product(products::name(db, fix.product)?));
        }
    }
    if versions.is_empty() {
        return Ok(());
    }
    if standing.fixes.iter().all(|fix| fix.regressed_on.is_none()) {
        standing =
            verified_before(db, bug, &standing.fixes)?.unwrap_or(Standing { state: Fixed, ..standing });
    }
    standing.write(db, bug)?;
    let summary =
        format!("took the regression back, as the crashes on {} are another bug's now", versions.join(", "));
    app.event(What::Regrouped, summary).bug(bug).only_of(sources).record(db)?;
    judge_again(app, db, bug)
}

/// For a bug that had lost its verification only to the paths of `merge`, which is now undone.
pub fn verify_again(app: &App, db: &Db, bug: BugId, merge: EventId) -> Result {
    let now = Standing::read(db, bug)?;
    let earlier = journal::last_state_change(db, bug, merge)?.map(|it| it.before);
    let Some(earlier) =
        earlier.filter(|it| (it.state, now.state) == (Verified, Fixed) && it.fixes == now.fixes)
    else {
        return Ok(());
    };
    if events::state_is_decided(db, bug)? || suspects::of_bug(db, bug)?.iter().any(|it| it.unplaced) {
        return Ok(());
    }
    let because = ", as the path that had not run clean is another bug's now";
    states::change(app, db, bug, Change { because, ..Change::to(earlier.state, None) })?;
    // It may have gained another path meanwhile.
    states::review(app, db, bug)
}
