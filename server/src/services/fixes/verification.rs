//! Verifies a bug when every path has run clean, and takes that back when it gains one that has not.

use crashyard_shared::api::bugs::BugState;
use crashyard_shared::api::lifecycle::{PathState, Verdict};

use super::evidence::{Weighed, weigh_fixes};
use super::regression;
use crate::error::{Error, Result};
use crate::ids::BugId;
use crate::services::bugs::journal::Standing;
use crate::services::bugs::states::{self, Change};
use crate::services::jobs::Run;
use crate::services::{App, Caller, bugs};
use crate::store::{Db, events, fixes};

pub(super) fn after_replays(app: &App, bug: BugId) -> Result {
    regression::judge(app, Some(bug))?;
    decide(app, bug, BugState::Regressed, |db, all| {
        for Weighed { evidence, mended_in, .. } in all {
            let Some(version) = mended_in else { continue };
            let (fixed_in, product) = (version.as_deref(), evidence.product.as_deref());
            let because = ", as every path ran clean on a later build";
            states::change(
                app,
                db,
                bug,
                Change { fixed_in, product, because, ..Change::to(BugState::Fixed, None) },
            )?;
        }
        Ok(())
    })?;
    [BugState::Verified, BugState::Fixed].into_iter().try_for_each(|state| {
        decide(app, bug, state, |db, all| {
            if all.is_empty() || all.iter().any(|it| it.evidence.verdict != Verdict::Proven) {
                return Ok(());
            }
            all.iter().flat_map(|it| &it.proofs).try_for_each(|&binary| fixes::add_proof(db, bug, binary))?;
            let because = ", as the testcases of every path no longer crash";
            states::change(app, db, bug, Change { because, ..Change::to(BugState::Verified, None) }).map(drop)
        })
    })
}

/// A person who has called a bug verified may know more than the replays show.
pub fn review(app: &App, run: &Run) -> Result {
    let bug = run.subject.parse().map_err(Error::internal)?;
    // A regression comes first, so that taking it back finds the bug verified.
    regression::judge(app, Some(bug))?;
    decide(app, bug, BugState::Verified, |db, all| {
        let is_whole =
            all.iter().flat_map(|it| &it.evidence.paths).all(|path| path.state == PathState::Fixed);
        match is_whole || events::state_is_decided(db, bug)? {
            true => Ok(()),
            false => states::unverify(app, db, bug, "it has a path that has not run clean"),
        }
    })
}

/// For a bug in this state: weighs its fixes outside the lock, and acts unless they have changed meanwhile.
fn decide(app: &App, bug: BugId, state: BugState, act: impl Fn(&Db, &[Weighed]) -> Result) -> Result {
    let caller = Caller::command_line();
    let (row, before) =
        app.store.read(|db| Ok((bugs::row(app, db, &caller, bug)?, Standing::read(db, bug)?)))?;
    if row.id != bug || before.state != state {
        return Ok(());
    }
    let all = weigh_fixes(app, &caller, &row)?;
    app.store.write(|db| if Standing::read(db, bug)? == before { act(db, &all) } else { Ok(()) })
}
