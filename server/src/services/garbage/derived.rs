//! Derives again, from the crashes that are left, what may have been read from a deleted one.

use std::collections::BTreeSet;

use crashyard_shared::api::account::Scope;
use crashyard_shared::grouping::IgnoreList;
use crashyard_shared::report::{Report, normalize_message};

use crate::error::Result;
use crate::ids::{BugId, CohortId, CrashId, ProductId, VariantId};
use crate::services::App;
use crate::services::bugs::groups::{regroup, rekey};
use crate::services::bugs::rules;
use crate::services::crashes::loaded::{Loaded, report_of, short_signature};
use crate::services::jobs::Run;
use crate::store::bugs::variants::{self, Path};
use crate::store::builds::products;
use crate::store::crashes::{self, bodies, cohorts};
use crate::store::db::pace::Pace;
use crate::store::garbage::{leftovers, sources};
use crate::store::{Db, bugs};

const BLANK_TITLE: &str = "No crashes left";
const MOST_PER_WRITE: usize = 64;

/// A cohort's oldest stored crash, with its report and short signature.
type Witness = (CrashId, Report, String);

pub fn clean(app: &App, run: &Run) -> Result {
    let (mut pace, mut after) = (Pace::new(&app.store, MOST_PER_WRITE), CohortId::default());
    loop {
        run.proceed()?;
        let cohorts = app.store.read(|db| {
            let listed = leftovers::cohorts(db, after, MOST_PER_WRITE)?;
            listed.into_iter().map(|id| Ok((id, witness(db, id)?))).collect::<Result<Vec<_>>>()
        })?;
        let Some((last, _)) = cohorts.last() else { break };
        after = *last;
        pace.write(&cohorts, |db, cohorts| {
            cohorts.iter().try_for_each(|(id, witness)| clean_cohort(app, db, *id, witness.as_ref()))
        })?;
    }
    // After the cohorts, whose replays name binaries.
    pace.write(&app.store.read(sources::listed)?, sources::remove_empty)?;
    let retitled = app.store.read(leftovers::titles)?;
    let products = app.store.read(|db| {
        let mut all: BTreeSet<ProductId> =
            retitled.iter().map(|&bug| Ok(bugs::get(db, bug)?.product)).collect::<Result<_>>()?;
        all.remove(&ProductId::default());
        all.into_iter().map(|product| products::name(db, product)).collect::<Result<Vec<_>>>()
    })?;
    // Regrouping gives the titles and the notes. It lowers the priority of its thread for good.
    for product in products {
        run.proceed()?;
        let regrouping =
            std::thread::scope(|scope| scope.spawn(|| regroup::run(app, &Run::new(&product))).join());
        regrouping.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    }
    pace.write(&retitled, |db, bugs| bugs.iter().try_for_each(|&bug| retitle(db, bug)))?;
    let copies = if retitled.is_empty() { Vec::new() } else { leftovers::copies(BLANK_TITLE) };
    copies
        .iter()
        .chain(&leftovers::task_logs())
        .try_for_each(|rule| rule.apply(&app.store, &|| run.proceed()).map(drop))
}

fn witness(db: &Db, cohort: CohortId) -> Result<Option<Witness>> {
    let Some(id) = leftovers::oldest_crash(db, cohort)? else { return Ok(None) };
    let (row, body) = (crashes::row(db, Scope::EVERYTHING, id)?, bodies::get(db, id)?);
    let crash = Loaded { row, report: report_of(&body), body, testcase: None };
    let signature = short_signature(&crash.subject());
    Ok(Some((id, crash.report, signature)))
}

fn clean_cohort(app: &App, db: &Db, id: CohortId, witness: Option<&Witness>) -> Result {
    // A deletion since the reading has asked for another run, to which the cohort is left.
    if witness.map(|(crash, ..)| crashes::hit(db, *crash)).transpose()?.is_some_and(|hit| hit.is_none()) {
        return Ok(());
    }
    let Some(cohort) = leftovers::take_cohort(db, id)? else { return Ok(()) };
    if !leftovers::remove_if_empty(db, id)? {
        let known = (cohorts::report(db, id)?, leftovers::short_signature(db, id)?);
        let fresh = witness
            .map_or_else(|| masked(&known), |(_, report, signature)| (report.clone(), signature.clone()));
        if fresh == known {
            return Ok(());
        }
        cohorts::set_report(db, id, &fresh.0)?;
        leftovers::set_short_signature(db, id, &fresh.1)?;
    }
    cohort.variant.map_or(Ok(()), |variant| clean_variant(app, db, variant))
}

/// For crashes that are only counted: what all of a cohort have in common.
fn masked((report, signature): &(Report, String)) -> (Report, String) {
    let (title, message) =
        (normalize_message(&report.title), report.message.as_deref().map(normalize_message));
    (Report { title, message, address: None, ..report.clone() }, normalize_message(signature))
}

fn clean_variant(app: &App, db: &Db, id: VariantId) -> Result {
    let Some(variant) = variants::several(db, &[id])?.pop() else { return Ok(()) };
    [variant.bug, variant.born_in].into_iter().try_for_each(|bug| leftovers::note_title(db, bug))?;
    let Some(cohort) = cohorts::of_variant(db, id)?.into_iter().next() else {
        // Decisions are kept on variants, and hold for the next crash on this path.
        return if bugs::itself(db, variant.bug)?.touched {
            Ok(())
        } else {
            leftovers::remove_variant(db, id)
        };
    };
    let (product, rules, none) =
        (products::name(db, variant.product)?, rules::current(app, db)?, IgnoreList::default());
    let evidence =
        rekey::evidence(&cohorts::report(db, cohort.id)?, rules.ignored_frames(&product).unwrap_or(&none));
    // With another key, a job is about to give the variant new evidence anyway.
    let Some(evidence) = evidence.filter(|it| it.key_in(&product) == variant.key[..]) else { return Ok(()) };
    let sightings = &variant.sightings.0;
    let latest = sightings.last().map_or_else(|| evidence.clone(), |last| evidence.at(&last.positions));
    if latest == variant.latest() {
        return Ok(());
    }
    variants::rekey(db, id, Path { key: &evidence.key_in(&product), evidence: &latest, sightings })
}

/// The bug keeps its number, so that links to it and the record of the deletion still lead somewhere.
fn retitle(db: &Db, id: BugId) -> Result {
    let mut bug = bugs::get(db, id)?;
    if !bug.touched && bug.count == 0 && !variants::any_of_bug(db, bug.id)? {
        bug.title = BLANK_TITLE.into();
        bugs::set_title(db, bug.id, &bug.title)?;
        leftovers::forget_notes(db, bug.id)?;
    }
    for merged in bugs::with_merged(db, bug.id)?.into_iter().filter(|merged| *merged != bug.id) {
        if !bugs::itself(db, merged)?.touched {
            bugs::set_title(db, merged, &bug.title)?;
            leftovers::forget_notes(db, merged)?;
            leftovers::note_title(db, merged)?;
        }
    }
    Ok(())
}
