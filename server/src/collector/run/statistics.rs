//! Reporting a command to the fleet, if it is a fuzzer.

use std::fs::File;
use std::time::{Duration, SystemTime};

use crashyard_shared::api::fleet::ReportFuzzers;

use super::output::Output;
use crate::collector::courier::{Courier, random_key};
use crate::collector::digest::digest;
use crate::collector::origin::Origin;
use crate::collector::workplace::lowest_free;

/// Statistics are not worth keeping the user waiting.
const REPORT_PATIENCE: Duration = Duration::from_secs(5);

pub struct Statistics<'a> {
    courier: &'a Courier,
    run: String,
    seat: Option<(u32, Option<File>)>,
}

impl<'a> Statistics<'a> {
    pub fn new(courier: &'a Courier) -> Self {
        Self { courier, run: random_key().unwrap_or_default(), seat: None }
    }

    pub fn report(&mut self, output: &Output, origin: &Origin, ended: bool) {
        let Some(progress) = output.find(|stream| stream.statistics.progress(SystemTime::now(), true)) else {
            return;
        };
        let (number, _) = self.seat.get_or_insert_with(|| take_seat(self.courier, origin));
        let mut report = progress.to_report(origin, &format!("run {number}"));
        (report.run, report.ended) = (self.run.clone(), ended);
        // The next report has it all again, and the command's own output is not the place to complain.
        _ = self.courier.client.with_patience(REPORT_PATIENCE).call(&ReportFuzzers { fuzzers: vec![report] });
    }
}

/// The lowest number that no other `run` of this target holds, so that fuzzers side by side
/// are told apart and a restarted one keeps its row.
fn take_seat(courier: &Courier, origin: &Origin) -> (u32, Option<File>) {
    let target =
        digest(&[&origin.machine, &origin.product, &origin.tool, &origin.target].map(String::as_bytes));
    let folder = courier.spool.subfolder(".state").ok();
    let seat = folder.and_then(|it| lowest_free(|number| Ok(it.join(format!("run-{target}-{number}")))).ok());
    seat.map_or((1, None), |(number, lock)| (number, Some(lock)))
}
