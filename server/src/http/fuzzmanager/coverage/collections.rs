//! Submitting, listing and merging collections.

use std::collections::HashMap;
use std::io::Read;

use crashyard_shared::api::Method::{Get, Post};
use crashyard_shared::api::Permission::{Submit, Triage, View};
use crashyard_shared::api::coverage::*;
use crashyard_shared::coverage::Measurement;
use serde_json::{Value, json};

use super::streamed_form::StreamedForm;
use crate::clock::iso_time;
use crate::error::{Error, Result};
use crate::http::fuzzmanager::form::{self, Form, ids};
use crate::http::fuzzmanager::lists;
use crate::http::reply::Reply;
use crate::http::request::Request;
use crate::http::routes::Routes;
use crate::http::threads::Lane;
use crate::ids::CollectionId;
use crate::services::builds::repositories;
use crate::services::coverage::{collections, import};
use crate::services::{App, input};

const TEXT_FIELDS: [&str; 6] = ["repository", "revision", "branch", "tools", "client", "description"];
/// Only a form is read as a stream.
const MAX_OTHER_BODY_BYTES: usize = 64 << 20;
/// Parameters that are also lookups of a `query`.
const FILTERS: [&str; 9] = [
    "description__icontains",
    "repository__name",
    "repository__name__icontains",
    "revision",
    "revision__icontains",
    "branch",
    "branch__icontains",
    "tools__name",
    "tools__name__icontains",
];
const SEARCHED: [&str; 6] =
    ["description", "repository__name", "revision", "branch", "client__name", "tools__name"];

pub fn add(routes: &mut Routes) {
    routes
        .plain(Post, "/covmanager/rest/collections/", Submit, submit)
        .spooled(MAX_UPLOAD_BYTES)
        .lane(Lane::Coverage)
        .heeds_scope();
    routes.plain(Get, "/covmanager/rest/collections/", View, list).heeds_scope();
    routes.plain(Get, "/covmanager/rest/collections/{id}/", View, get).heeds_scope();
    routes.plain(Get, "/covmanager/rest/repositories/", View, list_repositories).heeds_scope();
    routes.plain(Post, "/covmanager/collections/aggregate/api/", Triage, aggregate).lane(Lane::Coverage);
}

fn object(collection: &Collection) -> Value {
    json!({
        "id": collection.id,
        "created": iso_time(collection.created),
        "repository": collection.repository,
        "revision": collection.revision,
        "branch": collection.branch,
        "tools": collection.tools.join(","),
        "client": collection.client,
        "description": collection.description,
        "coverage": format!("coverage/{}.coverage", collection.id),
    })
}

#[derive(Default)]
struct Submission {
    texts: HashMap<&'static str, String>,
    measurement: Option<Measurement>,
}

impl Submission {
    fn from_form(body: impl Read) -> Result<Self> {
        let (mut form, mut found) = (StreamedForm::new(body), Self::default());
        while let Some(name) = form.next_name()? {
            if name == "coverage" {
                found.measurement = Some(read_coverage(&mut form)?);
            } else if let Some(field) = TEXT_FIELDS.into_iter().find(|field| *field == name) {
                found.texts.insert(field, form.text(field)?);
            }
        }
        Ok(found)
    }

    fn from_other(request: &mut Request) -> Result<Self> {
        let mut file = request.file()?;
        input::size("body", file.metadata()?.len() as usize, MAX_OTHER_BODY_BYTES)?;
        file.read_to_end(&mut request.body)?;
        let (mut form, mut found) = (Form::of(request)?, Self::default());
        for field in TEXT_FIELDS {
            found.texts.extend(form.text(field)?.map(|text| (field, text)));
        }
        found.measurement = form.bytes("coverage").map(|tree| read_coverage(tree.as_slice())).transpose()?;
        Ok(found)
    }
}

fn read_coverage(tree: impl Read) -> Result<Measurement> {
    import::read(tree).map_err(|error| Error::field("coverage", error))
}

fn submit(app: &App, mut request: Request) -> Result<Reply> {
    let is_form =
        request.content_type.is_empty() || request.content_type.to_lowercase().contains("urlencoded");
    let Submission { mut texts, measurement } =
        if is_form { Submission::from_form(request.file()?)? } else { Submission::from_other(&mut request)? };
    let mut required =
        |field| texts.remove(field).filter(|it| !it.is_empty()).ok_or_else(|| form::required(field));
    let upload = UploadCollection {
        repository: required("repository")?,
        revision: Some(required("revision")?),
        branch: texts.remove("branch"),
        tools: texts.remove("tools"),
        client: texts.remove("client"),
        description: texts.remove("description"),
        ..UploadCollection::default()
    };
    let measurement = measurement.ok_or_else(|| form::required("coverage"))?;
    let detail = import::store(app, &request.caller, upload, measurement)?;
    Ok(Reply::json(&object(&detail.collection))?.status(201))
}

fn list(app: &App, request: Request) -> Result<Reply> {
    let given = |name: &str| request.parameter(name).filter(|value| !value.is_empty());
    let mut filters = json!({"op": "AND"});
    for name in FILTERS {
        given(name).inspect(|value| filters[name] = json!(value));
    }
    if let Some(list) = given("ids") {
        filters["id__in"] = json!(ids(&list)?);
    }
    if let Some(text) = given("squery") {
        filters["search"] = json!({"op": "OR"});
        SEARCHED.iter().for_each(|field| filters["search"][format!("{field}__contains")] = json!(text));
    }
    let queries: Vec<String> = given("query").into_iter().chain([filters.to_string()]).collect();
    let window = lists::window(&request, 100)?;
    let (count, found) = collections::find(app, &request.caller.scope, &queries, window)?;
    Reply::json(&lists::page(&request, window, count, found.iter().map(object).collect()))
}

fn get(app: &App, request: Request) -> Result<Reply> {
    Reply::json(&object(
        &collections::get(app, &request.caller, GetCollection { id: CollectionId(request.id()) })?.collection,
    ))
}

fn list_repositories(app: &App, request: Request) -> Result<Reply> {
    let (all, window) =
        (repositories::list(app, &request.caller, ListRepositories {})?, lists::window(&request, 100)?);
    let names = all.iter().skip(window.0).take(window.1).map(|repository| json!({"name": repository.name}));
    Reply::json(&lists::page(&request, window, all.len(), names.collect()))
}

fn aggregate(app: &App, request: Request) -> Result<Reply> {
    // FuzzManager's page sends JSON, whatever content type it names.
    let fields = request.json_object()?;
    let text = |name| fields.get(name).and_then(Value::as_str);
    let merge = MergeCollections {
        ids: ids(text("ids").unwrap_or_default())?,
        description: text("description").map(str::to_owned),
    };
    match collections::merge(app, &request.caller, merge) {
        Ok(detail) => Reply::json(&json!({"newid": detail.collection.id})),
        Err(error @ (Error::BadField { .. } | Error::NotFound(_))) => {
            Ok(Reply::json(&json!({"error": error.to_string()}))?.status(400))
        }
        Err(error) => Err(error),
    }
}
