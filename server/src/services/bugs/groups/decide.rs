//! Merging and splitting bugs by hand.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::bugs::BugState;
use crashyard_shared::api::groups::{
    DismissSimilar, GroupChange, MAX_MERGED_GROUPS, MergeGroups, SplitGroup,
};

use crashyard_shared::grouping;

use crate::error::{Error, Result};
use crate::ids::{BugId, EventId, ProductId};
use crate::services::bugs::buckets::changes::retitle;
use crate::services::bugs::journal::{self, Journal, Step};
use crate::services::bugs::merging::{self, Voices};
use crate::services::bugs::{assignees, parting, reach};
use crate::services::{App, Caller};
use crate::store::bugs::variants::{self, Variant};
use crate::store::bugs::{self, Bug, buckets, notes};
use crate::store::builds::products;
use crate::store::events::What;
use crate::store::{Db, tickets};

/// Enough to name a bug of any size.
const MAX_TITLING_VARIANTS: usize = 100;

pub fn merge(app: &App, caller: &Caller, request: MergeGroups) -> Result<GroupChange> {
    if !(2..=MAX_MERGED_GROUPS).contains(&(request.groups.len() + request.bugs.len())) {
        return Err(Error::field("groups", format!("must have from 2 to {MAX_MERGED_GROUPS} ids")));
    }
    app.store.write(|db| {
        let mut ids = bugs::ids_of_groups(db, &request.groups)?;
        ids.extend(&request.bugs);
        let named = reach::whole_each(db, caller, &ids)?;
        let tickets = tickets::get_each(db, &Vec::from_iter(named.iter().map(|bug| bug.id)))?;
        let rank =
            |(bug, ticket): (Bug, Option<_>)| (Reverse((ticket.is_some(), bug.state != BugState::New)), bug);
        let mut ranked = Vec::from_iter(named.into_iter().zip(tickets).map(rank));
        ranked.sort_by_key(|(rank, bug)| (*rank, bug.id));
        ranked.dedup_by_key(|(_, bug)| bug.id);
        let mut others: Vec<Bug> = ranked.into_iter().map(|it| it.1).collect();
        refuse_merge(db, &others)?;
        let into = others.remove(0);
        let steps = merging::absorb(app, db, &into, &others, Voices::All)?;
        let event = caller.event(app, What::Merged, journal::merges_in_words(&steps).unwrap_or_default());
        let event = event.bugs(journal::merged_bugs(&steps)).telling(journal::audiences(db, &steps)?);
        let event = event.undoable(&steps).record(db)?;
        super::reconsider(app, db, &[into.id])?;
        Ok(GroupChange { group: into.group, bug: into.id, event })
    })
}

fn refuse_merge(db: &Db, all: &[Bug]) -> Result {
    let mut of_products =
        all.iter().map(|bug| bug.product).filter(|product| *product != ProductId::default());
    let first = of_products.next().unwrap_or_default();
    Err(Error::Conflict(match of_products.find(|product| *product != first) {
        Some(other) => format!(
            "Bugs of {} and of {} cannot be merged",
            products::name(db, first)?,
            products::name(db, other)?
        ),
        None if all.len() < 2 => "These are one bug already".into(),
        None if merging::compatible(db, None, all.to_vec())?.len() < all.len() => {
            "These bugs are linked to different issues. Unlink all but one first.".into()
        }
        None => return Ok(()),
    }))
}

pub fn split(app: &App, caller: &Caller, request: SplitGroup) -> Result<GroupChange> {
    app.store.write(|db| {
        let from = reach::whole_group(db, caller, request.id)?;
        let (all, figures) =
            (variants::of_bug(db, from.id)?, variants::figures(db, Scope::EVERYTHING, from.id, true)?);
        let by_name: HashMap<String, &Variant> =
            all.iter().map(|variant| (variant.name(), variant)).collect();
        let mut leaving = Vec::new();
        for key in &request.variants {
            let variant = *by_name.get(key).ok_or_else(|| {
                Error::field(
                    "variants",
                    format!("bug {} has no path {key}; it may have been split off already", from.id),
                )
            })?;
            if figures.get(&variant.id).is_none_or(|it| it.unbucketed == 0) {
                return Err(Error::field(
                    "variants",
                    format!("the crashes of {key} are in a bucket; narrow its signature first"),
                ));
            }
            leaving.push(variant);
        }
        let not_all = || Error::field("variants", "must be some of the bug's paths, and not all");
        let first = leaving.first().ok_or_else(not_all)?;
        let ids = Vec::from_iter(leaving.iter().map(|variant| variant.id));
        let (gone, crashes) =
            (HashSet::<_>::from_iter(&ids), |it: &Variant| figures.get(&it.id).map_or(0, |it| it.unbucketed));
        let mut staying = Vec::from_iter(all.iter().filter(|it| !gone.contains(&it.id) && crashes(it) > 0));
        staying.sort_by_key(|it| Reverse(crashes(it)));
        staying.truncate(MAX_TITLING_VARIANTS);
        let their_titles = titles(&staying);
        let bug = bugs::add(db, first.product, &title_of_part(first, &staying, &their_titles), app.now())?;
        variants::give(db, [(bug, &ids[..])])?;
        if bugs::get(db, from.id)?.count == 0 {
            return Err(not_all());
        }
        let (handovers, words) = assignees::follow_split(db, &from, bug)?;
        let mut steps = vec![Step::Split { from: from.id, bug }];
        steps.extend(refresh_title(db, &from, &their_titles)?.into_iter().chain(handovers));
        let event = caller.event(app, What::Split, format!("split bug {bug} off bug {}{words}", from.id));
        let event = event
            .bugs([bug, from.id])
            .telling(journal::audiences(db, &steps)?)
            .undoable(&steps)
            .record(db)?;
        notes::dismiss(db, event, [from.id, bug])?;
        parting::follow_split(app, db, &from, bug)?;
        super::reconsider(app, db, &[bug])?;
        Ok(GroupChange { group: bugs::get(db, bug)?.group, bug, event })
    })
}

/// What grouping would call these variants, that of the first one first.
fn titles(variants: &[&Variant]) -> Vec<String> {
    let evidence: Vec<_> = variants.iter().map(|it| it.latest()).collect();
    let mut groups = grouping::group(&evidence).groups;
    groups.sort_by_key(|group| group.members.first().copied());
    groups.into_iter().map(|group| group.title).collect()
}

/// If the paths that stay have the same title, it adds what tells the part from them.
fn title_of_part(first: &Variant, staying: &[&Variant], their_titles: &[String]) -> String {
    let title = titles(&[first]).remove(0);
    let evidence = Vec::from_iter([first].iter().chain(staying).map(|it| it.latest()));
    let distinction = grouping::distinctions(&evidence).remove(0);
    if distinction.is_empty() || !their_titles.contains(&title) {
        title
    } else {
        format!("{title}, {distinction}")
    }
}

/// For a bug that has lost paths: a title that no bucket gave it must be of those that it still has.
fn refresh_title(db: &Db, bug: &Bug, titles: &[String]) -> Result<Option<Step>> {
    let gave_it = |step: &Step| match step {
        Step::BucketMade(bucket) | Step::BucketDeleted { bucket, .. } => {
            bucket.settings.description == bug.title
        }
        _ => false,
    };
    if !buckets::ids_of_bug(db, bug.id)?.is_empty()
        || journal::since(db, bug.id, EventId::default())?.iter().any(gave_it)
    {
        return Ok(None);
    }
    titles.first().filter(|_| !titles.contains(&bug.title)).map_or(Ok(None), |title| retitle(db, bug, title))
}

/// The part goes back with what was decided of it, but cannot close the whole.
pub fn unsplit(app: &App, db: &Db, split: EventId, from: BugId, part: BugId) -> Result {
    let (whole, part) = (bugs::get(db, from)?, bugs::itself(db, part)?);
    if let Some(into) = part.merged_into {
        return Err(Error::Conflict(format!(
            "Bug {} has been merged into bug {into} since. Undo that first.",
            part.id
        )));
    }
    // A state that the rest has got since says nothing of the part.
    let sets_state = |step: &Step| matches!(step, Step::Standing { bug, .. } if *bug == whole.id);
    let is_heard = part.touched || journal::since(db, whole.id, split)?.iter().any(sets_state);
    let voices = if is_heard { Voices::All } else { Voices::Touched };
    let parts = merging::compatible(db, Some(whole.id), vec![part])?;
    if parts.is_empty() || parts[0].id == whole.id {
        return Err(Error::Conflict(
            "The two bugs have been linked to different issues, or merged, since. Undo that first.".into(),
        ));
    }
    merging::absorb(app, db, &whole, &parts, voices).map(drop)
}

pub fn dismiss(app: &App, caller: &Caller, request: DismissSimilar) -> Result<GroupChange> {
    app.store.write(|db| {
        let (bug, other) =
            (reach::whole_group(db, caller, request.id)?, reach::whole_group(db, caller, request.other)?);
        if other.id == bug.id || other.product != bug.product {
            return Err(Error::field("other", "must be another bug of the same product"));
        }
        let event = caller.event(
            app,
            What::Dismissed,
            format!("said that bugs {} and {} are different", bug.id, other.id),
        );
        let event = event.bugs([bug.id, other.id]).undoable(&Journal::new()).record(db)?;
        notes::dismiss(db, event, [bug.id, other.id])?;
        Ok(GroupChange { group: bug.group, bug: bug.id, event })
    })
}
