//! Counting crashes of frequent buckets without their logs.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use crashyard_shared::api::submit::{MAX_BATCH_CRASHES, Offer, OfferCrashes, OfferReplies};
use crashyard_shared::cohort::Fingerprint;
use crashyard_shared::signature::{Facts, Verdict};
use hex::FromHex;

use super::{Submission, hooks};
use crate::error::{Error, Result};
use crate::ids::{CohortId, CrashId};
use crate::services::bugs::rules;
use crate::services::fixes::regression::Arrival;
use crate::services::{App, Caller};
use crate::store::Db;
use crate::store::bugs::{self, buckets};
use crate::store::builds::batch_sources::{BatchSources, RecentSources};
use crate::store::builds::products;
use crate::store::builds::sources::Source;
use crate::store::crashes::cohorts;
use crate::store::crashes::counts::{self, Counts, Hit};
use crate::store::crashes::parts::Part;
use crate::store::ingest::submission_keys::Keys;

/// Stands for the crash of a key whose crash was only counted.
const ONLY_COUNTED: CrashId = CrashId(0);

pub fn offer(app: &App, caller: &Caller, OfferCrashes { offers }: OfferCrashes) -> Result<OfferReplies> {
    if offers.len() > MAX_BATCH_CRASHES {
        return Err(Error::field("offers", format!("a batch has at most {MAX_BATCH_CRASHES}")));
    }
    let sources = Vec::from_iter(offers.iter().map(|offer| sound_source(caller, offer)));
    // Most offers are of no frequent bucket, and need not wait for the writer.
    if app.store.read(|db| counting_parts(app, db, &offers, &sources))?.0.iter().all(Option::is_none) {
        return Ok(OfferReplies { counted_in: vec![None; offers.len()] });
    }
    app.store.write(|db| {
        let (mut counts, mut arrivals, mut counted, at) =
            (Counts::default(), Vec::new(), BTreeSet::new(), app.now());
        let (parts, mut keys) = counting_parts(app, db, &offers, &sources)?;
        let mut rows = BatchSources::load(db, &app.own::<RecentSources>(), sources.iter().flatten())?;
        for ((offer, source), part) in offers.iter().zip(&sources).zip(&parts) {
            if let (Some(source), Some(part)) = (source, part)
                && keys.crash(&offer.key).is_none()
                && counted.insert(&offer.key)
            {
                let row = rows.find_or_add(db, source, at)?;
                counts.add(&Hit { part: part.id, source: row.id, at, crash: None, testcase_rank: None });
                arrivals.push(Arrival { at, source, row, bug: part.bug, is_new_kind: false });
            }
        }
        keys.add(db, counted.into_iter().map(|key| (key, ONLY_COUNTED)))?;
        counts.save(db)?;
        hooks::crashes_arrived(app, db, &arrivals)?;
        Ok(OfferReplies { counted_in: parts.iter().map(|part| part.and_then(|part| part.bucket)).collect() })
    })
}

/// A malformed one is to be submitted, which tells what is wrong with it.
fn sound_source(caller: &Caller, offer: &Offer) -> Option<Source> {
    let (key, source) = (Some(offer.key.clone()), offer.source());
    let mut submission = Submission { key, source, client: "-".into(), ..Default::default() };
    submission.check(caller).is_ok().then_some(submission.source)
}

/// `None` for a crash that is to be submitted.
fn counting_parts(
    app: &App,
    db: &Db,
    offers: &[Offer],
    sources: &[Option<Source>],
) -> Result<(Vec<Option<Part>>, Keys)> {
    let keys = Keys::load(db, offers.iter().map(|offer| offer.key.clone()))?;
    let (mut kinds, mut parts) = (HashMap::new(), Vec::new());
    for (offer, source) in offers.iter().zip(sources) {
        let stored_before = keys.crash(&offer.key).is_some_and(|crash| crash != ONLY_COUNTED);
        let frequent = match kinds.entry((&offer.product, &offer.fingerprint, &offer.frames)) {
            _ if stored_before || source.is_none() => None,
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(frequent_part(app, db, offer)?),
        };
        let rank = offer.testcase_size.map(|size| counts::rank(offer.testcase_quality.into(), size.into()));
        let is_better = |best: Option<i64>| rank.is_some_and(|rank| best.is_none_or(|best| rank < best));
        parts.push(frequent.filter(|(_, best)| !is_better(*best)).map(|(part, _)| part));
    }
    Ok((parts, keys))
}

/// With the rank of its bug's best testcase.
fn frequent_part(app: &App, db: &Db, offer: &Offer) -> Result<Option<(Part, Option<i64>)>> {
    let Ok(fingerprint) = Fingerprint::from_hex(&offer.fingerprint) else { return Ok(None) };
    let alike = cohorts::with_parts(db, &[fingerprint])?.concat();
    let Some((cohort, _)) = alike.first() else { return Ok(None) };
    if Some(cohort.product) != products::find(db, &offer.product)? {
        return Ok(None);
    }
    let rules = rules::current(app, db)?;
    for part in alike.iter().filter_map(|(_, part)| *part) {
        let Some((bucket, signature)) =
            rules.signatures.signatures().iter().find(|it| Some(it.0) == part.bucket)
        else {
            continue;
        };
        let bucket = buckets::get(db, *bucket)?;
        if !bucket.settings.frequent || signature.judge(&facts(db, cohort.id, offer)?) != Verdict::Yes {
            continue;
        }
        let thought_fixed = bugs::get(db, bucket.bug)?.state.has_had_fix();
        return Ok(Some((part, bugs::best_rank(db, bucket.bug)?)).filter(|_| !thought_fixed));
    }
    Ok(None)
}

/// A stack overflow's cohort has no order of frames, but the offer has.
fn facts(db: &Db, cohort: CohortId, offer: &Offer) -> Result<Facts> {
    let facts = cohorts::facts(db, cohort)?;
    Ok(facts.is_unordered().then(|| facts.with_order(&offer.frames)).flatten().unwrap_or(facts))
}
