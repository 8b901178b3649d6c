//! The demo's fuzzers, and their statistics.

use crashyard_shared::api::fleet::{FuzzerReport, ReportFuzzers, Statistics};

use super::calendar::DAYS;
use crate::clock::{DAY, HOUR};
use crate::error::Result;
use crate::services::fleet::reports;
use crate::services::{App, Caller};

/// Machine, product, tool, target; executions a second; hours since the last find and since the last report.
const FUZZERS: &[([&str; 4], i64, i64, i64)] = &[
    (["fuzz-01", "pixmap", "libfuzzer", "decode_fuzzer"], 9400, 1, 0),
    (["fuzz-02", "pixmap", "libfuzzer", "decode_fuzzer"], 8800, 2, 0),
    (["fuzz-02", "pixmap", "afl++", "pixconv"], 3100, 3, 0),
    (["fuzz-03", "pixmap", "afl++", "pixconv"], 2900, 31, 0),
    (["fuzz-03", "tomlish", "cargo-fuzz", "parse"], 15_200, 1, 0),
    (["fuzz-04", "gateway", "go-fuzz", "FuzzRequest"], 6700, 9, 5),
];

/// Once a day, and through the last day every quarter of an hour.
pub(super) fn report(app: &App, caller: &Caller, day: i64) -> Result {
    let moments = if day == DAYS { (0..DAY / 900).rev().map(|step| step * 900).collect() } else { vec![0] };
    for back in moments {
        let (elapsed, before_the_end) = (day * DAY - back, (DAYS - day) * DAY + back);
        app.clock.set_offset(-before_the_end);
        let alive = FUZZERS.iter().filter(|fuzzer| before_the_end >= fuzzer.3 * HOUR);
        let fuzzers = alive.map(|&([machine, product, tool, target], speed, dry_hours, _)| {
            let dry = (dry_hours * HOUR - before_the_end).max(60);
            let growth =
                (elapsed - dry).max(0).isqrt() + (DAY - before_the_end.max(dry_hours * HOUR)).max(0).isqrt();
            FuzzerReport {
                machine: machine.into(),
                name: format!("out/{target}"),
                product: product.into(),
                version: super::calendar::version(day).into(),
                tool: tool.into(),
                target: target.into(),
                statistics: Statistics {
                    executions: Some(speed * elapsed),
                    executions_per_second: Some(
                        speed + speed * ((elapsed / 900 * 37 + speed) % 17 - 8) / 100,
                    ),
                    executions_since_find: Some(speed * dry),
                    corpus_size: Some(200 + growth),
                    edges: Some(900 + growth / 2),
                },
                seconds_since_find: Some(dry),
                ..FuzzerReport::default()
            }
        });
        reports::record_now(app, caller, ReportFuzzers { fuzzers: fuzzers.collect() })?;
    }
    Ok(())
}
