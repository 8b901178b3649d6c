//! Judges the crashes of fixed bugs: they make one regress, cast doubt on it, or are of an old build.
//!
//! Ingest only notes the binaries on which such a bug crashed. Placing them may need git, so a job does it.

use std::collections::{BTreeMap, BTreeSet};

use crashyard_shared::api::bugs::BugState;
use crashyard_shared::lifecycle::timeline::{Placement, Timeline};

use crate::error::Result;
use crate::ids::{BinaryId, BugId, ProductId};
use crate::services::App;
use crate::services::bugs::journal::Standing;
use crate::services::bugs::states::{self, JUDGE};
use crate::services::builds::versions::Versions;
use crate::services::jobs::Run;
use crate::store::Db;
use crate::store::bugs::bug_rows;
use crate::store::builds::sources::{Source, SourceRow};
use crate::store::builds::{binaries, products};
use crate::store::events::{NewEvent, What};
use crate::store::fixes::suspects::{self, Suspect};
use crate::store::fixes::{self, Fix};
use crate::store::what::Regression;

/// A crash that has just been stored, or only counted.
pub struct Arrival<'a> {
    pub at: i64,
    pub source: &'a Source,
    pub row: SourceRow,
    pub bug: Option<BugId>,
    /// No crash like it has come before.
    pub is_new_kind: bool,
}

pub fn note_arrivals(app: &App, db: &Db, arrivals: &[Arrival]) -> Result {
    let bugs: Vec<BugId> =
        arrivals.iter().filter_map(|it| it.bug).collect::<BTreeSet<_>>().into_iter().collect();
    for bug in fixes::holding(db, &bugs)? {
        let (own, mut met) = (|| arrivals.iter().filter(|it| it.bug == Some(bug)), BTreeSet::new());
        for Arrival { source, row, .. } in own().filter(|it| met.insert(it.row.binary)) {
            suspect(app, db, bug, row.binary, [&source.product, &source.tool])?;
        }
        if own().any(|it| it.is_new_kind) {
            states::review(app, db, bug)?;
        }
    }
    Ok(())
}

/// For a bug with a fix that holds.
pub fn suspect(app: &App, db: &Db, bug: BugId, binary: BinaryId, [product, tool]: [&String; 2]) -> Result {
    if suspects::add(db, bug, binary, tool)? { JUDGE.request(app, db, product, 0) } else { Ok(()) }
}

pub fn run(app: &App, _: &Run) -> Result {
    judge(app, None)
}

pub fn judge(app: &App, only: Option<BugId>) -> Result {
    let mut by_product: BTreeMap<ProductId, Vec<Suspect>> = BTreeMap::new();
    for suspect in app.store.read(|db| suspects::unjudged(db, only))? {
        by_product.entry(suspect.product).or_default().push(suspect);
    }
    for (product, suspects) in by_product {
        let name = app.store.read(|db| products::name(db, product))?;
        let versions = Versions::of(app, &name)?;
        let order = versions.order();
        // Suspects come by bug, and one bug may have crashed on thousands of builds.
        let mut last: Option<(BugId, Vec<Fix>, Option<Timeline>)> = None;
        for suspect in suspects {
            let all = app.store.read(|db| fixes::of_bug(db, suspect.bug))?;
            // Another product's builds say nothing of a fix.
            let at = all.iter().position(|fix| fix.is_of(product) && fix.regressed_on.is_none());
            if last.as_ref().is_none_or(|(bug, fixes, _)| *bug != suspect.bug || *fixes != all) {
                let claim =
                    at.map(|at| app.store.read(|db| super::claim(db, suspect.bug, product, &all[at])));
                let timeline = claim.transpose()?.map(|claim| Timeline::new(&order, &versions.builds, claim));
                last = Some((suspect.bug, all.clone(), timeline));
            }
            let timeline = last.as_ref().and_then(|it| it.2.as_ref());
            let placement = timeline.and_then(|it| Some(it.of_crash(it.build(suspect.binary.0)?)));
            app.store.write(|db| {
                if fixes::of_bug(db, suspect.bug)? != all || fixes::holding(db, &[suspect.bug])?.is_empty() {
                    return Ok(());
                }
                let (version, tool) = (binaries::get(db, suspect.binary)?.name(), suspect.tool.clone());
                let crash = Regression { product: name.clone(), version, tool };
                let matters = placement.as_ref().is_some_and(|it| it.has_fix != Some(false));
                if matters && suspects::drop_if_unfounded(db, &suspect)? {
                    return Ok(());
                }
                match at.zip(placement) {
                    Some((at, Placement { has_fix: Some(true), caveat })) => {
                        regress(app, db, &suspect, (all, at), crash, caveat)
                    }
                    Some((_, Placement { has_fix: None, caveat })) => doubt(app, db, &suspect, crash, caveat),
                    _ => suspects::close(db, &suspect, false).map(drop),
                }
            })?;
        }
    }
    Ok(())
}

/// For a crash on a stored build that is later than the one on which the fix was proven.
pub fn on_newest_build(
    app: &App,
    db: &Db,
    (bug, product): (BugId, ProductId),
    binary: BinaryId,
    tool: String,
) -> Result {
    let all = fixes::of_bug(db, bug)?;
    let at = all.iter().position(|fix| fix.is_of(product) && fix.regressed_on.is_none());
    let Some(at) = at.filter(|_| fixes::holding(db, &[bug]).is_ok_and(|bugs| !bugs.is_empty())) else {
        return Ok(());
    };
    let crash = Regression {
        product: products::name(db, product)?,
        version: binaries::get(db, binary)?.name(),
        tool: tool.clone(),
    };
    regress(app, db, &Suspect { bug, product, binary, tool }, (all, at), crash, None)
}

fn regress(
    app: &App,
    db: &Db,
    suspect: &Suspect,
    (mut fixes, broken): (Vec<Fix>, usize),
    crash: Regression,
    detail: Option<String>,
) -> Result {
    let (bug, Regression { product, version, .. }) = (suspect.bug, &crash);
    let place =
        if bug_rows::products(db, bug)?.len() > 1 { format!("{product} {version}") } else { version.clone() };
    (fixes[broken].product, fixes[broken].regressed_on) = (suspect.product, Some(version.clone()));
    Standing { state: BugState::Regressed, reopens_as: None, fixes }.write(db, bug)?;
    suspects::keep_testcases(db, suspect)?;
    let event = app.event(What::Regressed(crash), format!("marked it regressed, as it crashed on {place}"));
    NewEvent { detail, ..event }.bug(bug).record(db).map(drop)
}

/// People are told once for each fix.
fn doubt(app: &App, db: &Db, suspect: &Suspect, crash: Regression, detail: Option<String>) -> Result {
    let (bug, were_told) = (suspect.bug, suspects::of_bug(db, suspect.bug)?.iter().any(|it| it.unplaced));
    if !suspects::close(db, suspect, true)? {
        return Ok(());
    }
    if !were_told {
        let event = app
            .event(What::Doubted(crash), "saw it crash again, on a build that may or may not have the fix");
        NewEvent { detail, ..event }.bug(bug).record(db)?;
    }
    states::unverify(app, db, bug, "it crashed on a build that cannot be placed")
}
