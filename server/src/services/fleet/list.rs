//! The fleet's page, and each fuzzer's.

use std::collections::BTreeSet;

use crashyard_shared::api::Done;
use crashyard_shared::api::fleet::{
    Fleet, FleetTotals, ForgetFuzzer, Fuzzer, FuzzerDetail, FuzzerState, GetFuzzer, ListFuzzers,
    SILENT_AFTER_SECONDS, STALLED_AFTER_SECONDS, Samples,
};

use super::{STEPS, census, new_coverage_one_in};
use crate::clock::HOUR;
use crate::error::{Error, Result};
use crate::ids::FuzzerId;
use crate::services::{App, Caller, input};
use crate::store::Db;
use crate::store::fleet::fuzzers::{self, FuzzerRow, Squad};
use crate::store::fleet::samples::{self, Course, Stint};

pub fn list(app: &App, caller: &Caller, request: ListFuzzers) -> Result<Fleet> {
    let ListFuzzers { product, tool, hours, state, after, limit } = request;
    let (now, scope) = (app.now(), caller.scope.clone().only(product, tool));
    let (after, size) = (input::cursor(after.as_deref())?, input::page_size(limit.or(Some(u32::MAX))));
    app.store.read(|db| {
        let mut listed = census::squads(app, db, &caller.scope)?;
        listed.retain(|squad| squad.state.is_some());
        let names = |name: fn(&Squad) -> &String| BTreeSet::from_iter(listed.iter().map(name).cloned());
        let (products, tools) = (names(|it| &it.product), names(|it| &it.tool));
        listed.retain(|squad| scope.allows(&squad.product, &squad.tool));
        let count = |state: Option<FuzzerState>| {
            listed.iter().filter(|it| state.is_none() || it.state == state).map(|it| it.fuzzers).sum()
        };
        let [running, stalled, silent, ended] = FuzzerState::ALL.map(Some).map(count);
        let at_work = listed.iter().filter(|it| it.state.is_some_and(FuzzerState::is_at_work));
        let executions_per_second = at_work.map(|it| it.speed).fold(0, i64::saturating_add);

        let after = after.map(|[id]| visible(db, caller, FuzzerId(id))).transpose()?;
        let rows = fuzzers::page(db, &scope, (state, now), after.as_ref(), size + 1)?;
        let next = rows.get(size).and(rows.get(size - 1)).and_then(|last| last.id).map(|id| id.to_string());
        Ok(Fleet {
            fuzzers: rows.into_iter().take(size).map(|row| describe(row, now)).collect(),
            total: count(state),
            next,
            totals: FleetTotals { running, stalled, silent, ended, executions_per_second },
            samples: chart(hours, now, |step, slots| samples::of_fleet(db, &scope, step, slots))?,
            products: products.into_iter().collect(),
            tools: tools.into_iter().collect(),
        })
    })
}

pub fn get(app: &App, caller: &Caller, GetFuzzer { id, hours }: GetFuzzer) -> Result<FuzzerDetail> {
    app.store.read(|db| {
        let fuzzer = describe(visible(db, caller, id)?, app.now());
        let samples = chart(hours, app.now(), |step, slots| samples::of_fuzzer(db, id, step, slots))?;
        Ok(FuzzerDetail { fuzzer, samples })
    })
}

pub fn forget(app: &App, caller: &Caller, ForgetFuzzer { id }: ForgetFuzzer) -> Result<Done> {
    app.store.write(|db| visible(db, caller, id).and_then(|_| fuzzers::forget(db, id)))?;
    Ok(Done {})
}

fn visible(db: &Db, caller: &Caller, id: FuzzerId) -> Result<FuzzerRow> {
    fuzzers::find(db, &caller.scope, id)?.ok_or_else(|| Error::missing("fuzzer", id))
}

fn describe(row: FuzzerRow, now: i64) -> Fuzzer {
    let state = if row.ended {
        FuzzerState::Ended
    } else if row.last_seen < now - SILENT_AFTER_SECONDS {
        FuzzerState::Silent
    } else if row.dry_since.is_some_and(|since| since < now - STALLED_AFTER_SECONDS) {
        FuzzerState::Stalled
    } else {
        FuzzerState::Running
    };
    Fuzzer {
        new_coverage_one_in: new_coverage_one_in(row.statistics.0.executions_since_find),
        id: row.id.unwrap_or_default(),
        machine: row.machine,
        name: row.name,
        product: row.product,
        version: row.version,
        tool: row.tool,
        target: row.target,
        state,
        statistics: row.statistics.0,
        total_executions: row.total_executions,
        first_seen: row.first_seen,
        last_seen: row.last_seen,
        last_find: row.last_find,
    }
}

/// `read` is given the step and the slots.
fn chart(hours: Option<u32>, now: i64, read: impl FnOnce(i64, &[i64]) -> Result<Course>) -> Result<Samples> {
    let span = i64::from(hours.unwrap_or(24).max(1)) * HOUR;
    let (step, kept) = STEPS.into_iter().find(|(_, kept)| span <= *kept).unwrap_or(STEPS[STEPS.len() - 1]);
    let slots = span.min(kept) / step;
    let first = now / step - slots + 1;
    let [mut executions_per_second, mut corpus_size, mut edges] =
        [(); 3].map(|()| vec![None; slots as usize]);
    let set = |values: &mut [Option<i64>], slot: i64, value| {
        if let Some(cell) = values.get_mut((slot - first) as usize) {
            *cell = value;
        }
    };
    let course = read(step, &Vec::from_iter(first..first + slots))?;
    for (slot, inputs, reached) in course.sizes {
        set(&mut corpus_size, slot, inputs);
        set(&mut edges, slot, reached);
    }
    for stints in course.stints.chunk_by(|a, b| a.slot == b.slot) {
        set(&mut executions_per_second, stints[0].slot, joint_speed(stints));
    }
    Ok(Samples { start: first * step, step_seconds: step, executions_per_second, corpus_size, edges })
}

/// The highest speed of fuzzers that ran at one moment. The moments are the stints' middles, since
/// their ends are known only roughly, and those of a fuzzer and its successor may overlap.
fn joint_speed(stints: &[Stint]) -> Option<i64> {
    let (start, middle, end) = (0, 1, 2);
    let events = |it: &Stint| {
        [(2 * it.from, start, it.speed), (it.from + it.until, middle, 0), (2 * it.until, end, -it.speed)]
    };
    let mut events: Vec<_> = stints.iter().flat_map(events).collect();
    events.sort_unstable();
    let speeds = events.into_iter().scan(0, |speed, (_, kind, change)| {
        *speed += change;
        Some((kind == middle).then_some(*speed))
    });
    speeds.flatten().max()
}
