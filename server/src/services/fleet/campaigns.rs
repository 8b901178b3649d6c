//! When to stop: what each tool has found in each product, and what it likely has not.

use std::collections::BTreeMap;

use crashyard_shared::api::fleet::{BugCurve, Campaign, Campaigns, Interval, ListCampaigns};
use crashyard_shared::estimate::Finds;

use super::{census, new_coverage_one_in, one_in};
use crate::error::Result;
use crate::services::{App, Caller};
use crate::store::fleet;
use crate::store::fleet::fuzzers::Squad;

const CURVE_POINTS: i64 = 60;

#[derive(Default)]
struct Record {
    /// Each bug's count and first sighting.
    bugs: Vec<(i64, i64)>,
    fuzzers: Vec<Squad>,
}

pub fn list(app: &App, caller: &Caller, request: ListCampaigns) -> Result<Campaigns> {
    let scope = caller.scope.clone().only(request.product, request.tool);
    let (finds, fuzzers) =
        app.store.read(|db| Ok((fleet::finds(db, &scope)?, census::squads(app, db, &scope)?)))?;
    let mut records: BTreeMap<(String, String), Record> = BTreeMap::new();
    for (product, tool, count, first_seen) in finds {
        records.entry((product, tool)).or_default().bugs.push((count, first_seen));
    }
    for fuzzer in fuzzers {
        records.entry((fuzzer.product.clone(), fuzzer.tool.clone())).or_default().fuzzers.push(fuzzer);
    }
    let campaigns =
        records.into_iter().map(|((product, tool), record)| campaign(product, tool, &record, app.now()));
    Ok(Campaigns { campaigns: campaigns.collect() })
}

fn campaign(product: String, tool: String, record: &Record, now: i64) -> Campaign {
    let finds = Finds::new(record.bugs.iter().map(|(count, _)| *count as u64));
    let executions =
        Some(record.fuzzers.iter().map(|it| it.total_executions).sum()).filter(|sum: &i64| *sum > 0);
    let per_million = |chance: f64| (chance * 1e6).round() as i64;
    let current = record.fuzzers.iter().filter(|squad| squad.state.is_some());
    Campaign {
        product,
        tool,
        crashes: finds.crashes() as i64,
        bugs: finds.bugs() as i64,
        singletons: finds.seen(1) as i64,
        doubletons: finds.seen(2) as i64,
        last_new_bug: record.bugs.iter().map(|(_, first_seen)| *first_seen).max(),
        curve: curve(record, now),
        thin: finds.is_thin(),
        new_bugs_per_million_crashes: finds.chance_of_new_bug().map(per_million),
        new_bugs_per_million_crashes_bound: finds.bound_on_new_bug(finds.crashes()).map(per_million),
        unseen_bugs: finds.unseen_bugs().map(|it| Interval {
            estimate: it.value.round() as i64,
            low: it.low.floor() as i64,
            high: it.high.ceil() as i64,
        }),
        executions,
        new_bug_one_in: executions
            .filter(|_| finds.crashes() == 0 || !finds.is_thin())
            .and_then(|executions| finds.bound_on_new_bug(executions as u64))
            .map(one_in),
        new_coverage_one_in: current.filter_map(|it| new_coverage_one_in(it.shortest_dry_spell)).min(),
    }
}

fn curve(record: &Record, now: i64) -> BugCurve {
    let sightings = || record.bugs.iter().map(|(_, first_seen)| *first_seen);
    let start = sightings().chain(record.fuzzers.iter().map(|it| it.first_seen)).fold(now, i64::min);
    let step_seconds = (now - start) / CURVE_POINTS + 1;
    let known_at =
        |step: i64| sightings().filter(|at| (*at).min(now) < start + step * step_seconds).count() as i64;
    BugCurve { start, step_seconds, bugs: (1..=CURVE_POINTS).map(known_at).collect() }
}
