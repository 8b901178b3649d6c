//! Lists as CSV and JSON.

use crashyard_shared::api::bugs::{BugRow, ExportBugs};
use crashyard_shared::api::crashes::{CrashRow, ExportCrashes};
use crashyard_shared::api::export::{ExportFormat, MAX_EXPORT_ROWS};
use crashyard_shared::lifecycle::markup::spreadsheet_cell;
use serde::Serialize;

use crate::clock::iso_time;
use crate::error::{Error, Result};
use crate::services::{App, Caller, Download, bugs, crashes, patience};

const PAGE: u32 = 500;

type Column<T> = (&'static str, fn(&T) -> String);

const BUG_COLUMNS: &[Column<BugRow>] = &[
    ("id", |bug| bug.id.to_string()),
    ("title", |bug| bug.title.clone()),
    ("severity", |bug| bug.severity.as_str().into()),
    ("state", |bug| bug.state.as_str().into()),
    ("count", |bug| bug.count.to_string()),
    ("first_seen", |bug| bug.first_seen.map(iso_time).unwrap_or_default()),
    ("last_seen", |bug| bug.last_seen.map(iso_time).unwrap_or_default()),
    ("products", |bug| bug.products.join(", ")),
    ("versions", |bug| bug.versions.join(", ")),
    ("tools", |bug| bug.tools.join(", ")),
    ("assignee", |bug| bug.assignee.clone().unwrap_or_default()),
    ("labels", |bug| bug.labels.join(", ")),
    ("issue", |bug| bug.ticket.as_ref().map(|it| it.key.clone()).unwrap_or_default()),
    ("issue_status", |bug| bug.ticket.as_ref().map(|it| it.status.clone()).unwrap_or_default()),
    ("page", |bug| bug.id.page()),
    ("version_count", |bug| bug.version_count.to_string()),
];

const CRASH_COLUMNS: &[Column<CrashRow>] = &[
    ("id", |crash| crash.id.to_string()),
    ("created", |crash| iso_time(crash.created)),
    ("title", |crash| crash.title.clone()),
    ("severity", |crash| crash.severity.as_str().into()),
    ("product", |crash| crash.product.clone()),
    ("version", |crash| crash.version.clone()),
    ("platform", |crash| crash.platform.clone()),
    ("os", |crash| crash.os.clone()),
    ("tool", |crash| crash.tool.clone()),
    ("target", |crash| crash.target.clone()),
    ("client", |crash| crash.client.clone()),
    ("bug", |crash| number(crash.bug)),
    ("bucket", |crash| number(crash.bucket)),
    ("testcase_size", |crash| number(crash.testcase.as_ref().map(|it| it.size))),
];

fn number(value: Option<impl ToString>) -> String {
    value.map(|it| it.to_string()).unwrap_or_default()
}

pub fn bugs(app: &App, caller: &Caller, request: ExportBugs) -> Result<Download> {
    export(app, "bugs", request.format, BUG_COLUMNS, |after| {
        bugs::list(app, caller, request.page(after, PAGE)).map(|page| (page.bugs, page.total, page.next))
    })
}

pub fn crashes(app: &App, caller: &Caller, request: ExportCrashes) -> Result<Download> {
    export(app, "crashes", request.format, CRASH_COLUMNS, |after| {
        crashes::list(app, caller, request.page(after, PAGE))
            .map(|page| (page.crashes, page.total, page.next))
    })
}

/// `page` gives rows, their total, and the cursor of the next page.
fn export<T: Serialize>(
    app: &App,
    name: &str,
    format: Option<ExportFormat>,
    columns: &[Column<T>],
    page: impl Fn(Option<String>) -> Result<(Vec<T>, i64, Option<String>)>,
) -> Result<Download> {
    let each_row = |visit: &mut dyn FnMut(&T) -> Result| {
        let mut after = None;
        loop {
            patience::check()?;
            let (rows, total, next) = page(after)?;
            if total > MAX_EXPORT_ROWS as i64 {
                return Err(Error::BadInput(format!(
                    "{total} {name} match, and an export takes {MAX_EXPORT_ROWS}; add a filter"
                )));
            }
            rows.iter().try_for_each(&mut *visit)?;
            after = next;
            if after.is_none() {
                return Ok(());
            }
        }
    };
    if format == Some(ExportFormat::Json) {
        let download = Download::written(app, format!("{name}.json"), |out| {
            let mut separator = "";
            out.write_all(b"[")?;
            each_row(&mut |row| {
                out.write_all(std::mem::replace(&mut separator, ",").as_bytes())?;
                Ok(serde_json::to_writer(&mut *out, row)?)
            })?;
            Ok(out.write_all(b"]")?)
        });
        return Ok(Download { content_type: "application/json", ..download? });
    }
    let download = Download::written(app, format!("{name}.csv"), |out| {
        // Excel takes a file without the byte order mark for the local code page.
        out.write_all("\u{feff}".as_bytes())?;
        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(columns.iter().map(|column| column.0)).map_err(Error::internal)?;
        each_row(&mut |row| {
            csv.write_record(columns.iter().map(|column| spreadsheet_cell(&column.1(row))))
                .map_err(Error::internal)
        })?;
        Ok(csv.flush()?)
    });
    Ok(Download { content_type: "text/csv; charset=utf-8", ..download? })
}
