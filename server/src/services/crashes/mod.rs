//! Listing and reading single crashes.

pub mod command;
pub mod crash_query;
pub mod deletion;
pub mod findings;
pub mod loaded;
pub mod logs;

use crashyard_shared::api::Done;
use crashyard_shared::api::crashes::*;
use crashyard_shared::report::readable_text;

use super::{App, Caller, Download, input};
use crate::error::{Error, Result};
use crate::ids::CrashId;
use crate::store::bugs;
use crate::store::builds::{binaries, sources};
use crate::store::crashes::bodies::{self, Body};
use crate::store::crashes::{self, crash_list, testcases};
use loaded::Loaded;
use logs::head_and_tail;

const SHOWN_LOG_BYTES: usize = 256 << 10;
const SHOWN_TESTCASE_BYTES: usize = 16 << 10;

pub fn list(app: &App, caller: &Caller, request: ListCrashes) -> Result<CrashPage> {
    let (after, size) = (input::cursor(request.after.as_deref())?, input::page_size(request.limit));
    app.store.read(|db| {
        // The bug may have been merged since the link was made.
        let bug = request.bug.map(|id| bugs::get(db, id).map_or(id, |bug| bug.id));
        let request = ListCrashes { bug, ..request };
        let found = crash_list::find(db, &caller.scope, &request, after, size + 1)?;
        let (ids, next) = input::page(&found.positions, size);
        Ok(CrashPage {
            crashes: crashes::rows(db, &caller.scope, &ids.into_iter().map(CrashId).collect::<Vec<_>>())?,
            total: found.total,
            any_stored: crash_list::any_stored(db, &caller.scope)?,
            next,
        })
    })
}

pub fn filter_values(app: &App, caller: &Caller, request: GetFilterValues) -> Result<FilterValues> {
    app.store.read(|db| sources::filter_values(db, &caller.scope, request.product.as_deref()))
}

pub fn get(app: &App, caller: &Caller, GetCrash { id }: GetCrash) -> Result<CrashDetail> {
    let (loaded, bug_title, binary) = app.store.read(|db| {
        let loaded = Loaded::read(app, db, &caller.scope, id)?;
        let bug = loaded.row.bug.map(|bug| bugs::get(db, bug)).transpose()?;
        Ok((loaded, bug.map(|bug| bug.title), binaries::of_crash(db, id)?))
    })?;
    let signature_frames = loaded.subject().frames().to_vec();
    let Loaded { row, body, testcase, report } = loaded;
    let logs = Stream::ALL.into_iter().filter_map(|stream| log_text(&body, stream)).collect();
    let annex = body.annex;
    Ok(CrashDetail {
        crash: CrashRow { title: report.title.clone(), ..row },
        binary,
        report,
        signature_frames,
        bug_title,
        logs,
        testcase_head: testcase.map(|content| content[..content.len().min(SHOWN_TESTCASE_BYTES)].to_vec()),
        args: items(&annex.args).into_iter().map(|(_, value)| value).collect(),
        env: items(&annex.env),
        metadata: items(&annex.metadata),
        expected: annex.expected,
        reproduced: annex.reproduced,
        functions_run: annex.functions_run,
    })
}

fn log_text(body: &Body, stream: Stream) -> Option<LogText> {
    let log = Some(body.log(stream)).filter(|log| !log.is_empty())?;
    let text = readable_text(log);
    let abridged = head_and_tail(text.as_bytes(), SHOWN_LOG_BYTES);
    Some(LogText {
        stream,
        size: log.len() as i64,
        abridged: abridged.is_some(),
        truncated: body.annex.truncated.contains(&stream),
        text: abridged.map_or_else(|| text.to_string(), |bytes| String::from_utf8_lossy(&bytes).into_owned()),
    })
}

/// The entries of a JSON object or array, as text.
fn items(json: &str) -> Vec<(String, String)> {
    use serde_json::Value;
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match serde_json::from_str(json) {
        Ok(Value::Object(fields)) => fields.into_iter().map(|(name, value)| (name, text(value))).collect(),
        Ok(Value::Array(values)) => values.into_iter().map(|value| (String::new(), text(value))).collect(),
        _ if json.is_empty() => Vec::new(),
        // Python writes JSON that is none, such as NaN.
        _ => vec![(String::new(), json.into())],
    }
}

pub fn edit(app: &App, caller: &Caller, request: EditCrash) -> Result<Done> {
    app.store.write(|db| {
        if crashes::row(db, &caller.scope, request.id)?.testcase.is_none() {
            return Err(Error::field("testcase_quality", "the crash has no testcase"));
        }
        crashes::set_testcase_quality(db, request.id, request.testcase_quality)
    })?;
    Ok(Done {})
}

pub fn testcase(app: &App, caller: &Caller, DownloadTestcase { id }: DownloadTestcase) -> Result<Download> {
    app.store.read(|db| {
        let info = crashes::row(db, &caller.scope, id)?.testcase;
        let found = info.zip(testcases::of_crash(db, &app.store.blobs, id)?);
        let (info, content) = found.ok_or_else(|| Error::NotFound(format!("Crash {id} has no testcase")))?;
        Ok(Download::bytes(file_name(&id.to_string(), &info.extension), content))
    })
}

pub fn file_name(stem: &str, extension: &str) -> String {
    if extension.is_empty() { stem.into() } else { format!("{stem}.{extension}") }
}

pub fn log(app: &App, caller: &Caller, DownloadLog { id, stream }: DownloadLog) -> Result<Download> {
    let body = app.store.read(|db| bodies::get(db, crashes::row(db, &caller.scope, id)?.id))?;
    Ok(Download::bytes(format!("{id}-{}.txt", stream.as_str()), body.log(stream).to_vec()))
}
