//! Writes many reports in a few statements.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use crashyard_shared::api::fleet::{FuzzerReport, SILENT_AFTER_SECONDS, Statistics};

use super::STEPS;
use crate::clock::HOUR;
use crate::error::Result;
use crate::services::App;
use crate::store::builds::binaries::{self, BinaryRow};
use crate::store::fixes::effort;
use crate::store::fleet::fuzzers::{self, FuzzerRow};
use crate::store::fleet::samples::{self, Reading};
use crate::store::{Db, Json};

/// Crashes wait for one transaction at most.
const REPORTS_PER_TRANSACTION: usize = 512;
/// The time of a report that is sent again differs by up to so much.
const JITTER_SECONDS: i64 = 5;

pub struct Arrival {
    pub report: FuzzerReport,
    pub now: i64,
}

impl Arrival {
    pub fn size(&self) -> usize {
        let FuzzerReport { machine, name, product, version, tool, target, run, .. } = &self.report;
        [machine, name, product, version, tool, target, run].iter().map(|text| text.len()).sum()
    }

    fn moment(&self, age: i64) -> i64 {
        (self.now - age).max(0)
    }

    /// When the fuzzer was as the report says.
    fn at(&self) -> i64 {
        self.moment(self.report.seconds_since_update)
    }

    fn started(&self) -> Option<i64> {
        self.report.seconds_running.map(|seconds| self.at() - seconds)
    }
}

pub fn save(app: &App, arrivals: &[Arrival]) -> Result {
    arrivals.chunks(REPORTS_PER_TRANSACTION).try_for_each(|some| app.store.write(|db| save_in(db, some)))
}

fn save_in(db: &Db, arrivals: &[Arrival]) -> Result {
    let keys = Vec::from_iter(arrivals.iter().map(|it| fuzzers::key(&it.report)));
    let by_key = |keys: &[Vec<u8>]| -> Result<HashMap<Vec<u8>, FuzzerRow>> {
        Ok(fuzzers::by_keys(db, keys)?.into_iter().map(|row| (row.key.clone(), row)).collect())
    };
    let (mut rows, mut binaries, mut executions, mut taken) =
        (by_key(&keys)?, HashMap::new(), BTreeMap::new(), Vec::new());
    for (arrival @ Arrival { report, now }, key) in arrivals.iter().zip(&keys) {
        let known = rows.get(key);
        if known.is_some_and(|known| is_overtaken(arrival, known)) {
            continue;
        }
        let (product, version, binary) = (&report.product, &report.version, report.binary.as_ref());
        let ran = match binaries.entry((product, version, binary)) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => *entry.insert(binaries::find_or_add(db, product, version, binary, *now)?),
        };
        let row = after(arrival, key, known, &ran);
        *executions.entry(((ran.id, &*report.tool, &*report.target), arrival.at() / HOUR)).or_insert(0) +=
            row.total_executions - known.map_or(0, |known| known.total_executions);
        rows.insert(key.clone(), row);
        taken.push((arrival, key));
    }
    // In the order of the reports, which new fuzzers are numbered in.
    let mut unsaved: HashMap<&Vec<u8>, &FuzzerRow> = rows.iter().collect();
    let changed = Vec::from_iter(taken.iter().filter_map(|(_, key)| unsaved.remove(key)));
    fuzzers::save(db, &changed)?;
    let new = Vec::from_iter(changed.iter().filter(|row| row.id.is_none()).map(|row| row.key.clone()));
    rows.extend(by_key(&new)?);

    let readings = Vec::from_iter(taken.into_iter().filter_map(|(arrival, key)| {
        let (at, report, row) = (arrival.at(), &arrival.report, &rows[key]);
        let ran =
            [arrival.started().unwrap_or(at), if report.ended { at } else { at + SILENT_AFTER_SECONDS }];
        let (product, tool, target) = (row.product_id, &row.tool, &row.target);
        Some(Reading { fuzzer: row.id?, product, tool, target, at, ran, statistics: report.statistics })
    }));
    STEPS.iter().try_for_each(|(step, _)| samples::add(db, *step, &readings))?;
    effort::add_executions(db, &executions)
}

/// Another server has written a later report of the same run first. This one would pass for a restart.
fn is_overtaken(arrival: &Arrival, known: &FuzzerRow) -> bool {
    let report = &arrival.report;
    !report.run.is_empty()
        && report.run == known.run
        && arrival.at() < known.last_seen
        && arrival.now <= known.last_seen + JITTER_SECONDS
        && report.statistics.executions < known.statistics.0.executions
}

/// What is known of a fuzzer after this report.
fn after(arrival: &Arrival, key: &[u8], known: Option<&FuzzerRow>, ran: &BinaryRow) -> FuzzerRow {
    let (report, at, started) = (&arrival.report, arrival.at(), arrival.started());
    let Statistics { executions, edges, .. } = report.statistics;
    let found = report.seconds_since_find.map(|age| arrival.moment(age));
    let first = FuzzerRow {
        id: None,
        key: key.into(),
        machine: report.machine.clone(),
        name: report.name.clone(),
        product: report.product.clone(),
        product_id: ran.product,
        tool: report.tool.clone(),
        target: report.target.clone(),
        version: report.version.clone(),
        build: ran.build,
        run: report.run.clone(),
        statistics: Json(report.statistics),
        total_executions: executions.unwrap_or(0),
        first_seen: at,
        last_seen: at,
        last_find: found,
        dry_since: found.or(started),
        earlier_edges: None,
        binary: Some(ran.id),
        ended: report.ended,
        forgotten: false,
        silence_noted: false,
    };
    let Some(known) = known else { return first };
    let before = known.statistics.0;
    // A run may get its name only after its first reports.
    let is_other_run = !known.run.is_empty() && known.run != report.run;
    let restarted = is_other_run || executions.zip(before.executions).is_some_and(|(now, then)| now < then);
    let earlier_edges = known.earlier_edges.max(before.edges.filter(|_| restarted));
    let earlier_edges = earlier_edges.filter(|_| known.binary == Some(ran.id));
    let found = found.filter(|_| edges.is_none() || edges > earlier_edges);
    // The time between two runs is no dry spell.
    let pause = if restarted { (started.unwrap_or(at) - known.last_seen).max(0) } else { 0 };
    let counted = before.executions.filter(|_| !restarted).unwrap_or(0);
    let added = executions.map_or(0, |total| total - counted);
    let is_repeat = added == 0 && at <= known.last_seen + JITTER_SECONDS;
    FuzzerRow {
        id: known.id,
        total_executions: known.total_executions.saturating_add(added),
        first_seen: known.first_seen,
        last_seen: known.last_seen.max(at),
        last_find: found.or(known.last_find),
        dry_since: found.or(known.dry_since.map(|since| since + pause)).or(started),
        earlier_edges,
        forgotten: known.forgotten && is_repeat,
        silence_noted: known.silence_noted && is_repeat,
        ..first
    }
}
