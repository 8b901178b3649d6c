//! Making one bug of several, and parting them again.

use std::collections::{BTreeMap, HashSet};

use crashyard_shared::api::bugs::BugState::{self, Fixed, Ignored, Regressed, Verified};
use crashyard_shared::grouping::Evidence;

use super::journal::{self, Journal, Merge, Merged, Standing, Step};
use super::{assignees, states};
use crate::error::{Error, Result};
use crate::ids::{BugId, EventId, ProductId, VariantId};
use crate::services::App;
use crate::store::bugs::variants::{self, Variant};
use crate::store::bugs::{self, Bug, buckets, triage};
use crate::store::fixes::Fix;
use crate::store::notifications::watches;
use crate::store::people::accounts;
use crate::store::{Db, tickets};

/// Enough to tell where a new variant belongs, in a bug of any size.
const MAX_COMPARED: usize = 500;

/// Whose states compete for the merged bug's.
#[derive(Clone, Copy, PartialEq)]
pub enum Voices {
    All,
    /// A bug that nobody has touched takes the other's.
    Touched,
}

/// Those that can go into the bug: all but those that would bring a second issue.
pub fn compatible(db: &Db, into: Option<BugId>, others: Vec<Bug>) -> Result<Vec<Bug>> {
    let (mut kept, mut issue) = (Vec::new(), into.map(|bug| tickets::get(db, bug)).transpose()?.flatten());
    let theirs = tickets::get_each(db, &Vec::from_iter(others.iter().map(|bug| bug.id)))?;
    for (bug, ticket) in others.into_iter().zip(theirs) {
        if issue.as_ref().zip(ticket.as_ref()).is_none_or(|(one, other)| one.is_same_issue(other)) {
            issue = issue.or(ticket);
            kept.push(bug);
        }
    }
    Ok(kept)
}

/// The others, which must be [`compatible`], keep what was decided of them, for the day that they are parted.
pub fn absorb(app: &App, db: &Db, into: &Bug, others: &[Bug], voices: Voices) -> Result<Journal> {
    if others.is_empty() {
        return Ok(Vec::new());
    }
    let (bug, ids) = (into.id, Vec::from_iter(others.iter().map(|other| other.id)));
    let mut heard: Vec<&Bug> =
        [into].into_iter().chain(others).filter(|it| it.touched || voices == Voices::All).collect();
    heard.sort_by_key(|it| states::openness(it.state));
    let ends_mutes = heard.first().is_some_and(|it| it.state != Ignored);
    let (mut merged, mut has_ticket) = (Vec::new(), tickets::get(db, bug)?.is_some());
    let owned = variants::ids_of_bugs(db, &ids)?.into_iter().zip(buckets::ids_of_bugs(db, &ids)?);
    for ((other, ticket), (variants, buckets)) in others.iter().zip(tickets::get_each(db, &ids)?).zip(owned) {
        let ticket = ticket.filter(|_| !has_ticket).map(|it| (it.tracker, it.key));
        if ticket.is_some() {
            tickets::give(db, other.id, bug)?;
            has_ticket = true;
        }
        let lost_mute = ends_mutes && other.state == Ignored;
        merged.push(Merged { bug: other.id, variants, buckets, ticket, lost_mute });
    }
    let mut labels = triage::labels_of_each(db, &ids)?.concat();
    let standing = joint_standing(db, &heard)?;
    bugs::set_merged_into(db, &ids, Some(bug))?;
    buckets::give(db, &merged.iter().flat_map(|it| it.buckets.clone()).collect::<Vec<_>>(), bug)?;
    variants::give(db, merged.iter().map(|it| (bug, &it.variants[..])))?;
    let mut journal = vec![Step::Merge(Merge { into: bug, merged, last_variant: variants::last_id(db)? })];

    if let Some(winner) = standing {
        journal.extend(states::replace(db, bug, Standing::read(db, bug)?, winner)?);
    }
    let assignee = heard.iter().find_map(|it| it.assignee.clone());
    // Whoever loses their bug to another assignee goes on hearing of it.
    let mut lost: BTreeMap<&str, Vec<BugId>> = BTreeMap::new();
    for other in heard.iter().filter(|it| it.assignee != assignee) {
        other.assignee.iter().for_each(|name| lost.entry(name).or_default().push(other.id));
    }
    for (name, theirs) in lost {
        if let Some(loser) = accounts::by_name(db, name)? {
            theirs.into_iter().try_for_each(|bug| watches::set_bug(db, loser.id, bug, true))?;
        }
    }
    if assignee.is_some() && assignee != into.assignee {
        journal.push(assignees::set(db, bug, into.assignee.as_deref(), assignee.as_deref())?);
    }
    let mut had: HashSet<String> = triage::labels(db, bug)?.into_iter().collect();
    labels.retain(|label| had.insert(label.clone()));
    if !labels.is_empty() {
        triage::change_labels(db, bug, &labels, &[])?;
        journal.push(Step::Labels { bug, added: labels, removed: Vec::new() });
    }
    states::judge_again(app, db, bug).map(|()| journal)
}

/// The most open one. But a bug that is open in one product takes no fix from another.
fn joint_standing(db: &Db, bugs: &[&Bug]) -> Result<Option<Standing>> {
    let mut standings = Standing::read_each(db, &Vec::from_iter(bugs.iter().map(|it| it.id)))?;
    let Some(winner) = states::most_open(&standings) else { return Ok(None) };
    standings.retain(|it| matches!(it.state, Fixed | Verified));
    let Some(Standing { state, mut fixes, .. }) = states::most_open(&standings) else {
        return Ok(Some(winner));
    };
    if !BugState::OPEN.contains(&winner.state) || winner.state == Regressed && winner.fixes.is_empty() {
        return Ok(Some(winner));
    }
    for open in bugs.iter().filter(|it| BugState::OPEN.contains(&it.state)) {
        // A bucket has moved the crashes by now, but not the paths. A bug without any may be of any product.
        let paths = variants::of_bug(db, open.id)?;
        fixes.retain(|fix| !paths.is_empty() && paths.iter().all(|path| !fix.is_of(path.product)));
        if fixes.is_empty() {
            break;
        }
    }
    fixes.retain(|fix| winner.fixes.iter().all(|own| !own.is_of(fix.product)));
    Ok(Some(match winner.state {
        _ if fixes.is_empty() => winner,
        Regressed => {
            fixes.extend(winner.fixes);
            fixes.sort_by_key(Fix::order);
            Standing { fixes, ..winner }
        }
        open => Standing { state, reopens_as: Some(open), fixes },
    }))
}

/// Takes back the merge that `event` made. A variant that has come since goes with the one most like it.
pub fn part(app: &App, db: &Db, event: EventId, merge: &Merge) -> Result {
    let (Merge { into, merged, last_variant }, ids) = (merge, merge.bugs());
    let overtaken = |what: String| Err(Error::Conflict(format!("{what} since. Undo that first.")));
    let whole = bugs::itself(db, *into)?;
    if let Some(further) = whole.merged_into {
        return overtaken(format!("Bug {into} has been merged into bug {further}"));
    }
    let (mut owners, all) = (BTreeMap::new(), variants::of_bug(db, *into)?);
    let held: HashSet<VariantId> = all.iter().map(|it| it.id).collect();
    for (Merged { bug, variants: own, buckets: own_buckets, ticket, .. }, now) in
        merged.iter().zip(bugs::themselves(db, &ids)?)
    {
        // One that is not held may have been deleted, which is no obstacle.
        let is_whole = own.iter().all(|it| held.contains(it)) || variants::are_all_of(db, own, *into)?;
        if now.merged_into != Some(*into) || !is_whole {
            return overtaken(format!("A part of bug {bug} has been split off"));
        }
        owners.extend(own.iter().map(|variant| (*variant, *bug)));
        for &bucket in own_buckets {
            if buckets::find(db, bucket)?.is_some_and(|row| row.bug == *into) {
                buckets::give(db, &[bucket], *bug)?;
            }
        }
        if ticket.is_some() && tickets::get(db, *into)?.map(|it| (it.tracker, it.key)) == *ticket {
            tickets::give(db, *into, *bug)?;
        }
    }
    bugs::set_merged_into(db, &ids, None)?;
    let later = journal::since(db, *into, event)?;
    let brought: HashSet<&VariantId> =
        journal::merges(&later).flat_map(|it| &it.merged).flat_map(|it| &it.variants).collect();
    let (old, young): (Vec<&Variant>, Vec<&Variant>) =
        all.iter().filter(|it| !brought.contains(&it.id)).partition(|it| it.id <= *last_variant);
    let kin = Kin::of(old.into_iter().map(|it| (it, owners.get(&it.id).copied())));
    owners.extend(young.into_iter().filter_map(|variant| Some((variant.id, kin.nearest(variant)??))));
    let mut returned: BTreeMap<BugId, Vec<VariantId>> = BTreeMap::new();
    owners.into_iter().for_each(|(variant, bug)| returned.entry(bug).or_default().push(variant));
    variants::give(db, returned.iter().map(|(bug, ids)| (*bug, &ids[..])))?;
    states::judge_each_again(app, db, &ids)
}

/// Variants, each with the home that it offers to one that is like it.
pub struct Kin<T>(Vec<(ProductId, Evidence, T)>);

impl<T: Copy> Kin<T> {
    pub fn of<'a>(variants: impl Iterator<Item = (&'a Variant, T)>) -> Self {
        Self(
            variants
                .take(MAX_COMPARED)
                .map(|(variant, home)| (variant.product, variant.latest(), home))
                .collect(),
        )
    }

    /// Of several that are equally like it, the first.
    pub fn nearest(&self, variant: &Variant) -> Option<T> {
        let evidence = variant.latest();
        self.0
            .iter()
            .rev()
            .max_by_key(|it| (it.0 == variant.product, evidence.likeness(&it.1)))
            .map(|it| it.2)
    }
}
