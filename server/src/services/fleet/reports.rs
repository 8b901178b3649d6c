//! Taking in fuzzers' statistics, and noticing when they stop coming.

use crashyard_shared::api::fleet::{FuzzerReport, MAX_REPORTED_FUZZERS, ReportFuzzers, SILENT_AFTER_SECONDS};

use super::STEPS;
use super::queue::Queue;
use super::saving::{self, Arrival};
use crate::error::{Error, Result};
use crate::services::jobs::{Kind, Run};
use crate::services::{App, Caller, input};
use crate::store::Db;
use crate::store::events::What;
use crate::store::fleet::fuzzers::{self, FuzzerRow};
use crate::store::fleet::samples;
use crate::store::what::Silence;

pub const PATROL: Kind = Kind { name: "patrol", label: "Looking for silent fuzzers" };

/// Above any real figure, and low enough that sums cannot overflow.
const MAX_FIGURE: i64 = 1 << 48;
const SILENCES_PER_TRANSACTION: usize = 100;

/// The future ends when the sender may be answered.
pub fn record(
    app: &App,
    caller: &Caller,
    request: ReportFuzzers,
) -> Result<impl Future<Output = Result> + use<>> {
    app.own::<Queue>().push(admit(app, caller, request)?)
}

/// The same on this thread, for where no server runs.
pub fn record_now(app: &App, caller: &Caller, request: ReportFuzzers) -> Result {
    saving::save(app, &admit(app, caller, request)?)
}

fn admit(app: &App, caller: &Caller, ReportFuzzers { fuzzers }: ReportFuzzers) -> Result<Vec<Arrival>> {
    if fuzzers.len() > MAX_REPORTED_FUZZERS {
        return Err(Error::field("fuzzers", format!("a report has at most {MAX_REPORTED_FUZZERS}")));
    }
    fuzzers.iter().try_for_each(|report| check(caller, report))?;
    let now = app.now();
    Ok(fuzzers.into_iter().map(|report| Arrival { report, now }).collect())
}

fn check(caller: &Caller, report: &FuzzerReport) -> Result {
    let FuzzerReport { machine, name, product, version, tool, target, run, statistics, .. } = report;
    for (field, text) in [("machine", machine), ("product", product), ("tool", tool)] {
        input::name(field, text, 255)?;
    }
    for (field, text, max) in
        [("version", version, 255), ("target", target, 255), ("name", name, 1024), ("run", run, 1024)]
    {
        input::line(field, text, max)?;
    }
    input::binary(report.binary.as_ref())?;
    let figures = [
        statistics.executions,
        statistics.executions_per_second,
        statistics.executions_since_find,
        statistics.corpus_size,
        statistics.edges,
        report.seconds_running,
        report.seconds_since_find,
        Some(report.seconds_since_update),
    ];
    if figures.iter().flatten().any(|figure| !(0..MAX_FIGURE).contains(figure)) {
        return Err(Error::field("fuzzers", "every number must be from 0 to 2^48"));
    }
    caller.require_source(product, tool)
}

pub fn patrol(app: &App, _: &Run) -> Result {
    for (step, kept) in STEPS {
        while app.store.write(|db| samples::drop_some(db, step, app.now() - kept))? {}
    }
    let before = app.now() - SILENT_AFTER_SECONDS;
    let silent = app.store.read(|db| fuzzers::newly_silent(db, before))?;
    silent.chunks(SILENCES_PER_TRANSACTION).try_for_each(|ids| {
        app.store.write(|db| {
            fuzzers::take_silent(db, ids, before)?.into_iter().try_for_each(|it| tell_silence(app, db, it))
        })
    })
}

fn tell_silence(app: &App, db: &Db, fuzzer: FuzzerRow) -> Result {
    let title = format!("{} {} on {}", fuzzer.tool, fuzzer.name, fuzzer.machine);
    let summary = format!("has not heard of {title} for {} minutes", (app.now() - fuzzer.last_seen) / 60);
    let silence =
        Silence { fuzzer: fuzzer.id.unwrap_or_default(), product: fuzzer.product, tool: fuzzer.tool, title };
    app.event(What::FellSilent(silence), summary).record(db).map(drop)
}
