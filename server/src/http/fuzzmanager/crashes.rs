//! Reading, editing and deleting crashes.

use std::borrow::Cow;

use crashyard_shared::api::Method::{Delete, Get, Patch};
use crashyard_shared::api::Permission::{Triage, View};
use crashyard_shared::api::crashes::{DownloadTestcase, EditCrash, TestcaseInfo};
use serde::Serialize;
use serde_json::{Value, json};

use super::form::{self, Form};
use super::lists;
use crate::clock::iso_time;
use crate::error::{Error, Result};
use crate::http::reply::Reply;
use crate::http::request::Request;
use crate::http::routes::Routes;
use crate::http::threads::Lane;
use crate::ids::{BucketId, CrashId};
use crate::services::crashes;
use crate::services::crashes::crash_query::{self, Entry};
use crate::services::ingest::Stored;
use crate::services::{App, Caller};
use crate::store::crashes::bodies::Body;

/// A page ends early once its logs are this long; `next` then leads on from there.
const MAX_PAGE_BYTES: usize = 16 << 20;

pub fn add(routes: &mut Routes) {
    routes.plain(Get, "/crashmanager/rest/crashes/", View, list).lane(Lane::Costly).heeds_scope();
    routes.plain(Get, "/crashmanager/rest/crashes/{id}/", View, get).heeds_scope();
    routes.plain(Patch, "/crashmanager/rest/crashes/{id}/", Triage, edit).heeds_scope();
    routes.plain(Delete, "/crashmanager/rest/crashes/delete/", Triage, delete).heeds_scope();
    routes.plain(Get, "/crashmanager/rest/crashes/{id}/download/", View, download).heeds_scope();
    routes.plain(Get, "/crashmanager/crashes/{id}/download/", View, download).heeds_scope();
}

#[derive(Serialize)]
pub struct CrashObject<'a> {
    id: CrashId,
    created: String,
    bucket: Option<BucketId>,
    #[serde(rename = "shortSignature")]
    short_signature: &'a str,
    #[serde(rename = "crashAddress")]
    address: &'a str,
    #[serde(rename = "triagedOnce")]
    triaged: bool,
    product: &'a str,
    product_version: Option<&'a str>,
    platform: &'a str,
    os: &'a str,
    client: &'a str,
    tool: &'a str,
    #[serde(flatten)]
    body: BodyFields<'a>,
    #[serde(flatten)]
    testcase: TestcaseFields,
}

#[derive(Serialize)]
struct BodyFields<'a> {
    #[serde(rename = "rawStdout", skip_serializing_if = "Option::is_none")]
    stdout: Option<Cow<'a, str>>,
    #[serde(rename = "rawStderr", skip_serializing_if = "Option::is_none")]
    stderr: Option<Cow<'a, str>>,
    #[serde(rename = "rawCrashData", skip_serializing_if = "Option::is_none")]
    crashdata: Option<Cow<'a, str>>,
    metadata: &'a str,
    env: &'a str,
    args: &'a str,
}

#[derive(Default, Serialize)]
struct TestcaseFields {
    /// Clients take the extension from this name.
    testcase: Option<String>,
    testcase_size: i64,
    testcase_quality: i64,
    testcase_isbinary: bool,
}

impl<'a> BodyFields<'a> {
    fn new(body: &'a Body, with_logs: bool) -> Self {
        let log = |bytes: &'a [u8]| with_logs.then(|| crashyard_shared::logs::lossy(bytes));
        let (stdout, stderr, crashdata) = (log(&body.stdout), log(&body.stderr), log(&body.crashdata));
        Self {
            stdout,
            stderr,
            crashdata,
            metadata: &body.annex.metadata,
            env: &body.annex.env,
            args: &body.annex.args,
        }
    }
}

impl TestcaseFields {
    fn new(hash: &str, info: &TestcaseInfo) -> Self {
        Self {
            testcase: Some(crashes::file_name(&format!("tests/{hash}"), &info.extension)),
            testcase_size: info.size,
            testcase_quality: info.quality,
            testcase_isbinary: info.binary,
        }
    }
}

impl<'a> CrashObject<'a> {
    pub fn of_new(stored: &'a Stored) -> Self {
        let (submission, source) = (&stored.submission, &stored.submission.source);
        let testcase = stored.testcase_name.as_ref().zip(submission.testcase.as_ref());
        Self {
            id: stored.receipt.id,
            created: iso_time(stored.created),
            bucket: stored.receipt.bucket,
            short_signature: &stored.short_signature,
            address: &stored.address,
            triaged: true,
            product: &source.product,
            product_version: Some(source.version.as_str()).filter(|version| !version.is_empty()),
            platform: &source.platform,
            os: &source.os,
            client: &submission.client,
            tool: &source.tool,
            body: BodyFields::new(&submission.body, true),
            testcase: testcase.map(|(hash, it)| TestcaseFields::new(hash, &it.info)).unwrap_or_default(),
        }
    }

    fn of_stored(entry: &'a Entry, with_logs: bool) -> Self {
        let row = &entry.row;
        let testcase = entry.testcase_hash.as_deref().zip(row.testcase.as_ref());
        Self {
            id: row.id,
            created: iso_time(row.created),
            bucket: row.bucket,
            short_signature: &entry.short_signature,
            address: &entry.address,
            triaged: true,
            product: &row.product,
            product_version: Some(row.version.as_str()).filter(|version| !version.is_empty()),
            platform: &row.platform,
            os: &row.os,
            client: &row.client,
            tool: &row.tool,
            body: BodyFields::new(&entry.body, with_logs),
            testcase: testcase.map(|(hash, info)| TestcaseFields::new(hash, info)).unwrap_or_default(),
        }
    }
}

/// The crash objects of these ids, or of as many from the start as fit a page.
pub fn objects(app: &App, caller: &Caller, ids: &[CrashId], with_logs: bool) -> Result<Vec<Value>> {
    let (mut objects, mut bytes) = (Vec::new(), 0);
    for &id in ids {
        let entry = match crash_query::entry(app, caller, id) {
            Err(Error::NotFound(_)) => continue,
            other => other?,
        };
        objects.push(serde_json::to_value(CrashObject::of_stored(&entry, with_logs))?);
        bytes += usize::from(with_logs)
            * (entry.body.stdout.len() + entry.body.stderr.len() + entry.body.crashdata.len());
        if bytes > MAX_PAGE_BYTES {
            break;
        }
    }
    Ok(objects)
}

fn find(app: &App, request: &Request, window: (usize, usize)) -> Result<(usize, Vec<CrashId>)> {
    lists::flag(request, "ignore_toolfilter", false)?;
    crash_query::find(
        app,
        &request.caller,
        request.parameter("query").as_deref(),
        request.parameter("ordering").as_deref(),
        window,
    )
}

fn list(app: &App, request: Request) -> Result<Reply> {
    let (window, with_logs) = (lists::window(&request, 100)?, lists::flag(&request, "include_raw", true)?);
    let (count, ids) = find(app, &request, window)?;
    Reply::json(&lists::page(&request, window, count, objects(app, &request.caller, &ids, with_logs)?))
}

fn get(app: &App, request: Request) -> Result<Reply> {
    let entry = crash_query::entry(app, &request.caller, CrashId(request.id()))?;
    Reply::json(&CrashObject::of_stored(&entry, lists::flag(&request, "include_raw", true)?))
}

fn edit(app: &App, request: Request) -> Result<Reply> {
    let mut form = Form::of(&request)?;
    let quality = form.integer("testcase_quality")?;
    if let Some(other) = form.names().next() {
        return Err(Error::field(other, "cannot be changed; only testcase_quality can"));
    }
    let testcase_quality = quality.ok_or_else(|| form::required("testcase_quality"))?;
    crashes::edit(app, &request.caller, EditCrash { id: CrashId(request.id()), testcase_quality })?;
    get(app, request)
}

fn delete(app: &App, request: Request) -> Result<Reply> {
    let window = lists::window(&request, 1000)?;
    let (total, ids) = find(app, &request, window)?;
    let deleted = crashes::deletion::delete_all(app, &request.caller, &ids)?;
    let next_offset = (total > window.0 + deleted).then_some(window.0);
    Reply::json(&json!({"deleted": deleted, "total": total, "nextOffset": next_offset}))
}

fn download(app: &App, request: Request) -> Result<Reply> {
    crashes::testcase(app, &request.caller, DownloadTestcase { id: CrashId(request.id()) }).map(Reply::from)
}
