//! "Make bucket": signatures for a whole group.

use std::cmp::Reverse;

use crashyard_shared::api::groups::{
    GroupBuckets, GroupSignature, MAX_GROUP_SIGNATURES, MadeBuckets, MakeGroupBuckets, PreviewGroupBuckets,
};
use crashyard_shared::signature::{Facts, Signature, propose_for_all};

use crate::error::{Error, Result};
use crate::services::bugs::buckets::{self, Budget, Crashes, Pile, Portion, Settings, Study, Survey};
use crate::services::bugs::journal::Strays;
use crate::services::bugs::reach;
use crate::services::{App, Caller};

pub fn preview(app: &App, caller: &Caller, request: PreviewGroupBuckets) -> Result<GroupBuckets> {
    request.signatures.as_deref().map(check_count).transpose()?;
    app.store.read(|db| {
        let (group, piles) = (reach::whole_group(db, caller, request.id)?, buckets::piles(app, db)?);
        let filled = piles.iter().filter(|pile| pile.part.count > 0);
        let (mut own, others): (Vec<&Pile>, Vec<&Pile>) =
            filled.partition(|pile| pile.part.bug == Some(group.id));
        own.retain(|pile| pile.part.bucket.is_none());
        own.sort_by_key(|pile| Reverse(pile.part.count));
        let texts = request.signatures.unwrap_or_else(|| {
            propose_for_all(&facts(&own), &facts(&others)).iter().map(|it| it.text().to_owned()).collect()
        });
        let parsed =
            texts.iter().map(|text| reach::signature(db, caller, text)).collect::<Result<Vec<_>>>()?;
        let valid: Vec<&Signature> = parsed.iter().flatten().collect();

        let budget = &mut Budget::default();
        let (bucketed, free): (Vec<&Pile>, Vec<&Pile>) =
            others.into_iter().partition(|it| it.part.bucket.is_some());
        let inside = Survey::of(app, db, &valid, own.iter().copied(), budget)?;
        let gained = Survey::of(app, db, &valid, free, budget)?;
        let touched = Survey::of(app, db, &valid, bucketed, budget)?;
        let mut signatures = Vec::new();
        for (signature, parsed) in texts.iter().cloned().zip(&parsed) {
            let alone: Vec<&Signature> = parsed.iter().collect();
            let survey = Survey::of(app, db, &alone, own.iter().copied(), &mut budget.share(texts.len()))?;
            let error = parsed.as_ref().err().cloned().map(buckets::problem);
            signatures.push(GroupSignature { signature, error, matched: Portion::total(&survey.matched) });
        }
        Ok(GroupBuckets {
            signatures,
            description: buckets::as_description(&group.title),
            taken: Portion::total(&inside.matched),
            missed: buckets::sample(db, &inside.unmatched)?,
            gained: buckets::sample(db, &gained.matched)?,
            losses: buckets::losses(db, &caller.scope, &gained.matched, Some(group.id))?,
            overlaps: buckets::overlaps(db, &touched.matched)?,
            complete: inside.complete && gained.complete && touched.complete,
        })
    })
}

fn facts<'a>(piles: &[&'a Pile]) -> Vec<&'a Facts> {
    piles.iter().map(|pile| &*pile.facts).collect()
}

pub fn make(app: &App, caller: &Caller, request: MakeGroupBuckets) -> Result<MadeBuckets> {
    check_count(&request.signatures)?;
    let study = &mut Study::default();
    request.signatures.iter().try_for_each(|text| study.signature(app, None, text, &Strays::default()))?;
    app.store.write(|db| {
        let group = reach::whole_group(db, caller, request.id)?;
        let given = Some(request.description).filter(|text| !text.trim().is_empty());
        let description = given.unwrap_or_else(|| buckets::as_description(&group.title));
        let settings =
            |signature| Settings { signature, description: description.clone(), ..Settings::default() };
        let list = request.signatures.into_iter().map(settings).collect();
        let made = buckets::add(app, db, caller, study, list, Some(group.id), Crashes::Reassign)?;
        Ok(MadeBuckets { bug: group.id, buckets: made.iter().map(|bucket| bucket.id).collect() })
    })
}

fn check_count(signatures: &[String]) -> Result {
    if signatures.len() > MAX_GROUP_SIGNATURES {
        return Err(Error::field("signatures", format!("a bug takes at most {MAX_GROUP_SIGNATURES}")));
    }
    Ok(())
}
