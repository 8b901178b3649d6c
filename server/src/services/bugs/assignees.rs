//! Keeps a bug from being left with someone who cannot work on it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::journal::{Journal, Step};
use crate::error::Result;
use crate::ids::BugId;
use crate::store::Db;
use crate::store::bugs::{Bug, triage};
use crate::store::people::accounts;

pub enum Unfit {
    Unknown,
    Disabled,
    CannotSee,
}

pub fn unfit(db: &Db, name: &str, bug: BugId) -> Result<Option<Unfit>> {
    Ok(unfit_for(db, name, &[bug])?.remove(&bug))
}

/// Those of the bugs that the user cannot work on.
pub fn unfit_for(db: &Db, name: &str, bugs: &[BugId]) -> Result<HashMap<BugId, Unfit>> {
    let Some(account) = accounts::by_name(db, name)? else {
        return Ok(bugs.iter().map(|&bug| (bug, Unfit::Unknown)).collect());
    };
    let seen: HashSet<BugId> = triage::visible(db, &account.scope, bugs)?.into_iter().collect();
    let why = |bug| {
        if seen.contains(bug) { account.disabled.then_some(Unfit::Disabled) } else { Some(Unfit::CannotSee) }
    };
    Ok(bugs.iter().filter_map(|bug| Some((*bug, why(bug)?))).collect())
}

pub fn set(db: &Db, bug: BugId, before: Option<&str>, after: Option<&str>) -> Result<Step> {
    triage::set_assignee(db, bug, after)?;
    Ok(Step::Assignee { bug, before: before.map(Into::into), after: after.map(Into::into) })
}

/// An assignee who sees nothing of what is left goes with the part. The words end the split's line in the history.
pub fn follow_split(db: &Db, from: &Bug, part: BugId) -> Result<(Journal, String)> {
    let name = match from.assignee.as_deref() {
        Some(name) if matches!(unfit(db, name, from.id)?, Some(Unfit::CannotSee)) => name,
        _ => return Ok(Default::default()),
    };
    let (released, words) =
        (set(db, from.id, Some(name), None)?, format!("{name}, who cannot see bug {}", from.id));
    Ok(match unfit(db, name, part)? {
        None => (vec![released, set(db, part, None, Some(name))?], format!(", and gave it to {words}")),
        Some(_) => (vec![released], format!(", and unassigned {words}")),
    })
}

/// For bugs as they are after an undo, and as they were before. Returns the history's line for each that has lost
/// its assignee.
pub fn release_unfit(db: &Db, bugs: &[Bug], before: &[Bug]) -> Result<BTreeMap<BugId, String>> {
    let mut by_name: BTreeMap<&str, Vec<(&Bug, &Bug)>> = BTreeMap::new();
    for (bug, before) in bugs.iter().zip(before) {
        bug.assignee.iter().for_each(|name| by_name.entry(name).or_default().push((bug, before)));
    }
    let mut lines = BTreeMap::new();
    for (name, theirs) in by_name {
        let unfit = unfit_for(db, name, &Vec::from_iter(theirs.iter().map(|it| it.0.id)))?;
        for (bug, before) in theirs {
            let why = match unfit.get(&bug.id) {
                // A bucket's crashes may still be on their way back.
                Some(Unfit::CannotSee) if bug.count > 0 => "cannot see it",
                Some(Unfit::Disabled) if before.assignee != bug.assignee => "is disabled",
                _ => continue,
            };
            lines.insert(bug.id, format!("unassigned {name}, who {why}"));
        }
    }
    triage::set_assignees(db, lines.keys().map(|&bug| (bug, None))).map(|()| lines)
}
