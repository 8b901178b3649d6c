//! How a product's bugs would change under another list of ignored frames.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use crashyard_shared::api::groups::{GroupSummary, GroupsChange, PreviewIgnoredFrames, Regrouping};
use crashyard_shared::grouping::carry::Sighting;
use crashyard_shared::grouping::{IgnoreList, Partition};

use super::plan::{Home, Snapshot};
use super::{ignored, rekey};
use crate::error::Result;
use crate::ids::{CohortId, VariantId};
use crate::services::bugs::reach;
use crate::services::patience;
use crate::services::{App, Caller};
use crate::store::bugs::variants::Variant;
use crate::store::builds::products;
use crate::store::crashes::{cohorts, piles};
use crate::store::{Compact, Json};

const MAX_CHANGES: usize = 100;

pub fn preview_ignoring(app: &App, caller: &Caller, request: PreviewIgnoredFrames) -> Result<Regrouping> {
    reach::require_product(caller, &request.product)?;
    let mut unused = ignored::tidy(&request.patterns)?;
    let list = IgnoreList::new(&unused);
    app.store.read(|db| {
        let product = products::find(db, &request.product)?.unwrap_or_default();
        let (mut snapshot, counts) = (Snapshot::read(db, product)?, piles::free_counts(db, product)?);
        // A variant that the list changes is planned as one for each of its cohorts.
        let (mut of_variant, mut of_cohort) = (HashMap::new(), HashMap::new());
        for variant in std::mem::take(&mut snapshot.variants) {
            patience::check()?;
            for cohort in cohorts::of_variant(db, variant.id)? {
                let report = cohorts::report(db, cohort.id)?;
                let frames = || {
                    report.stacks.iter().flat_map(|stack| &stack.frames).filter(|frame| list.ignores(frame))
                };
                unused.retain(|pattern| {
                    let alone = IgnoreList::new(std::slice::from_ref(pattern));
                    !frames().any(|frame| alone.ignores(frame))
                });
            }
            of_variant.insert(variant.id, snapshot.variants.len());
            let samples = rekey::changed_samples(app, db, &request.product, &variant, &list)?;
            snapshot.variants.extend(samples.is_empty().then(|| variant.clone()));
            for rekey::Sample { cohort, evidence, build } in samples {
                of_cohort.insert(cohort, snapshot.variants.len());
                let mut changed: Variant = variant.clone();
                (changed.sightings, changed.evidence) =
                    (Compact(vec![Sighting::first(&evidence, build)]), Json(evidence));
                snapshot.variants.push(changed);
            }
        }
        let homes = snapshot.plan();
        let home_of = Home::by_variant(&homes);
        let sides = |(variant, cohort, count): &(VariantId, CohortId, i64)| {
            let at = *of_cohort.get(cohort).unwrap_or(&of_variant[variant]);
            let (bug, home) = (&snapshot.bugs[&snapshot.variants[at].bug], home_of[at]);
            let kept = homes[home].bug.map(|bug| &snapshot.bugs[&bug]).filter(|bug| bug.touched);
            (
                [
                    (bug.id.0, bug.title.as_str()),
                    (home as i64, kept.map_or(&homes[home].title, |bug| &bug.title)),
                ],
                *count,
            )
        };
        Ok(Regrouping { unused, ..compare(&counts.iter().map(sides).collect::<Vec<_>>()) })
    })
}

/// For each cohort: the number and title of its group before and after, and its count.
fn compare(cohorts: &[([(i64, &str); 2], i64)]) -> Regrouping {
    let mut partition = Partition::new(cohorts.len());
    let mut first_in: HashMap<(usize, i64), usize> = HashMap::new();
    for (index, (sides, _)) in cohorts.iter().enumerate() {
        for (side, (group, _)) in sides.iter().enumerate() {
            partition.join(*first_in.entry((side, *group)).or_insert(index), index);
        }
    }
    let summaries = |set: &[usize], side: usize| {
        let mut groups: BTreeMap<i64, GroupSummary> = BTreeMap::new();
        for (sides, count) in set.iter().map(|&index| &cohorts[index]) {
            let (group, title) = sides[side];
            groups.entry(group).or_insert_with(|| GroupSummary { title: title.into(), count: 0 }).count +=
                count;
        }
        groups.into_values().collect::<Vec<_>>()
    };
    let sets = partition.sets().into_iter();
    let mut changes: Vec<_> =
        sets.map(|set| GroupsChange { before: summaries(&set, 0), after: summaries(&set, 1) }).collect();
    changes.retain(|change| change.before.len() > 1 || change.after.len() > 1);
    changes.sort_by_key(|change| Reverse(change.before.iter().map(|group| group.count).sum::<i64>()));
    changes.truncate(MAX_CHANGES);
    let count =
        |side: usize| cohorts.iter().map(|(sides, _)| sides[side].0).collect::<BTreeSet<_>>().len() as i64;
    Regrouping { groups_before: count(0), groups_after: count(1), changes, unused: Vec::new() }
}
