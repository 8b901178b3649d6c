//! Buckets, and the archive of their signatures.

use crashyard_shared::api::Method::{Get, Patch, Post};
use crashyard_shared::api::Permission::{Triage, View};
use crashyard_shared::api::buckets::{CreateBucket, EditBucket};
use serde_json::{Value, json};

use super::form::{self, Form};
use super::{crashes, lists};
use crate::error::Result;
use crate::http::reply::Reply;
use crate::http::request::Request;
use crate::http::routes::Routes;
use crate::http::threads::Lane;
use crate::ids::{BucketId, CrashId};
use crate::services::App;
use crate::services::bugs::bucket_query::{self, Change, Listed, Moved, Write};
use crate::services::bugs::buckets;
use crate::services::tickets::links;

const PREVIEWED_CRASHES: usize = 100;

pub fn add(routes: &mut Routes) {
    routes.plain(Get, "/crashmanager/rest/buckets/", View, list).heeds_scope();
    routes.plain(Get, "/crashmanager/rest/buckets/{id}/", View, get).heeds_scope();
    routes.plain(Post, "/crashmanager/rest/buckets/", Triage, create).lane(Lane::Heavy);
    routes.plain(Patch, "/crashmanager/rest/buckets/{id}/", Triage, edit).lane(Lane::Heavy);
    routes
        .plain(Get, "/crashmanager/rest/signatures/download/", View, download)
        .lane(Lane::Costly)
        .heeds_scope();
}

fn object(entry: &Listed, best_crash: Option<CrashId>) -> Value {
    let settings = &entry.bucket.settings;
    json!({
        "id": entry.bucket.id,
        "signature": settings.signature,
        "shortDescription": settings.description,
        "frequent": settings.frequent,
        "permanent": settings.permanent,
        "doNotReduce": settings.do_not_reduce,
        "bug": entry.ticket_key,
        "size": entry.size,
        "best_quality": entry.best_testcase.map(|(quality, _)| quality),
        "best_entry": best_crash,
        "has_optimization": false,
        "reassign_in_progress": entry.reassigning,
    })
}

fn list(app: &App, request: Request) -> Result<Reply> {
    lists::flag(&request, "ignore_toolfilter", false)?;
    let (query, ordering) = (request.parameter("query"), request.parameter("ordering"));
    let found = bucket_query::find(app, &request.caller, query.as_deref(), ordering.as_deref())?;
    Reply::json(&found.iter().map(|entry| object(entry, None)).collect::<Vec<_>>())
}

fn get(app: &App, request: Request) -> Result<Reply> {
    let (entry, best_crash) = bucket_query::get(app, &request.caller, BucketId(request.id()))?;
    Reply::json(&object(&entry, best_crash))
}

fn download(app: &App, request: Request) -> Result<Reply> {
    buckets::archive(app, &request.caller).map(Reply::from)
}

fn create(app: &App, request: Request) -> Result<Reply> {
    let mut form = Form::of(&request)?;
    let fields = fields(&mut form, BucketId::default())?;
    let change = Change::Create(CreateBucket {
        signature: fields.signature.ok_or_else(|| form::required("signature"))?,
        description: fields.description.unwrap_or_default(),
        frequent: fields.frequent.unwrap_or_default(),
        permanent: fields.permanent.unwrap_or_default(),
        do_not_reduce: fields.do_not_reduce.unwrap_or_default(),
        crash: None,
        bug: None,
    });
    write(app, &request, form, change)
}

fn edit(app: &App, request: Request) -> Result<Reply> {
    let mut form = Form::of(&request)?;
    let change = Change::Edit(fields(&mut form, BucketId(request.id()))?);
    write(app, &request, form, change)
}

fn fields(form: &mut Form, id: BucketId) -> Result<EditBucket> {
    Ok(EditBucket {
        id,
        signature: form.text("signature")?,
        description: form.text("shortDescription")?.map(|text| buckets::as_description(&text)),
        frequent: form.boolean("frequent")?,
        permanent: form.boolean("permanent")?,
        do_not_reduce: form.boolean("doNotReduce")?,
        ..EditBucket::default()
    })
}

/// All the work is done at once, so `nextOffset` is always null.
fn write(app: &App, request: &Request, mut form: Form, change: Change) -> Result<Reply> {
    let flag = |name| request.parameter(name).map_or(Ok(true), |text| form::boolean(name, &text));
    let (save, reassign, creates) = (flag("save")?, flag("reassign")?, matches!(change, Change::Create(_)));
    let names_ticket = form.names().any(|name| name == "bug");
    let key = form.text("bug")?.filter(|key| !key.is_empty());
    let (caller, tracker) = (&request.caller, form.integer("bug_provider")?);
    let written =
        bucket_query::write(app, caller, Write { change, save, reassign, issue: key.clone() }, |db, bug| {
            if names_ticket {
                links::link_unseen(app, db, caller, bug, tracker, key.as_deref())
            } else {
                Ok(())
            }
        })?;

    let list = |moved: &Moved| -> Result<Value> {
        let shown = &moved.crashes[..moved.crashes.len().min(PREVIEWED_CRASHES)];
        Ok(if save {
            json!(moved.crashes)
        } else {
            crashes::objects(app, &request.caller, shown, false)?.into()
        })
    };
    let mut reply = json!({
        "inList": list(&written.entering)?,
        "outList": list(&written.leaving)?,
        "inListCount": written.entering.count,
        "outListCount": written.leaving.count,
        "nextOffset": null,
    });
    match written.bucket {
        Some(id) => {
            (reply["bucket_id"], reply["url"]) =
                (id.0.into(), format!("/crashmanager/signatures/{id}/").into())
        }
        None => reply["warningMessage"] = "This is a preview; nothing has been saved.".into(),
    }
    Ok(Reply::json(&reply)?.status(if save && creates { 201 } else { 200 }))
}
