//! The trees of collections: browsed, compared and downloaded.

use crashyard_shared::api::Method::Get;
use crashyard_shared::api::Permission::View;
use crashyard_shared::api::coverage::{GetCollection, Node};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::tree::{self, Subtree};
use crate::error::{Error, Result};
use crate::http::fuzzmanager::form::{self, ids};
use crate::http::reply::Reply;
use crate::http::request::Request;
use crate::http::routes::Routes;
use crate::http::threads::Lane;
use crate::ids::CollectionId;
use crate::services::coverage::selection::Choice;
use crate::services::coverage::source::{self, Snapshot};
use crate::services::coverage::{browse, collections};
use crate::services::{App, Download};

const ALL_LEVELS: usize = 1000;
const MAX_COMPARED: usize = 100;
const NUMBERS: [&str; 4] = ["linesTotal", "linesCovered", "linesMissed", "coveragePercent"];

pub fn add(routes: &mut Routes) {
    routes.plain(Get, "/covmanager/collections/{id}/browse/api/*", View, show).heeds_scope();
    routes.plain(Get, "/covmanager/collections/diff/api/*", View, diff).heeds_scope();
    routes
        .plain(Get, "/covmanager/collections/{id}/download/", View, download)
        .lane(Lane::Coverage)
        .heeds_scope();
}

fn path(request: &Request) -> String {
    percent_decode_str(&request.captures.rest).decode_utf8_lossy().into_owned()
}

fn subtree(app: &App, request: &Request, collection: CollectionId, levels: usize) -> Result<Node> {
    let configuration = request.parameter("rc").map(|id| form::integer("rc", &id)).transpose()?;
    let choice = configuration.map_or(Choice::AllFiles, Choice::Configuration);
    browse::subtree(app, &request.caller.scope, collection, &tree::our_path(&path(request)), levels, choice)
}

fn show(app: &App, request: Request) -> Result<Reply> {
    let node = subtree(app, &request, CollectionId(request.id()), ALL_LEVELS)?;
    let mut coverage = serde_json::to_value(Subtree { node: &node, coverage: None })?;
    if !node.folder {
        let (collection, file) =
            browse::counts(app, &request.caller.scope, CollectionId(request.id()), &node.path)?;
        coverage["coverage"] = serde_json::to_value(tree::counts(&file))?;
        coverage["source"] = source::read(&Snapshot::of(app, &collection)?, &node.path).text.into();
    }
    Reply::json(&json!({"path": path(&request), "coverage": coverage}))
}

fn download(app: &App, request: Request) -> Result<Reply> {
    let id = CollectionId(request.id());
    let (root, (_, coverage)) = (
        browse::subtree(app, &request.caller.scope, id, "", ALL_LEVELS, Choice::AllFiles)?,
        collections::load(app, id)?,
    );
    let all = Subtree { node: &root, coverage: Some(&coverage) };
    Download::written(app, format!("{id}.coverage"), |out| Ok(serde_json::to_writer(out, &all)?))
        .map(Reply::from)
}

fn diff(app: &App, request: Request) -> Result<Reply> {
    let mut ids = ids(&request.parameter("ids").unwrap_or_default())?;
    ids.sort_unstable();
    ids.dedup();
    if !(2..=MAX_COMPARED).contains(&ids.len()) {
        return Err(Error::NotFound(format!("Name 2 to {MAX_COMPARED} collections in ids")));
    }
    let nodes = ids.iter().map(|&id| subtree(app, &request, id, 1)).collect::<Result<Vec<_>>>()?;
    if nodes.iter().any(|node| !node.folder) {
        return Err(Error::NotFound("Only folders are compared here; /api/v1 compares files".into()));
    }
    let mut tooltips = Vec::new();
    for (at, (&id, node)) in ids.iter().zip(&nodes).enumerate() {
        let collection = collections::get(app, &request.caller, GetCollection { id })?.collection;
        let mut tooltip = tree::node_summary(node);
        add_deltas(&mut tooltip, nodes[..at].last().map(|before| (before, node)));
        let created = jiff::Timestamp::from_second(collection.created).unwrap_or_default();
        let label = match collection.description.as_str() {
            "" => "No description".to_owned(),
            description => format!("{id} - {description}"),
        };
        let created = created.strftime("%b. %-d %Y %-I:%M %p").to_string();
        tooltip.extend([
            ("id".into(), id.0.into()),
            ("label".into(), label.into()),
            ("created".into(), created.into()),
        ]);
        tooltips.push(tooltip);
    }
    let coverage = compared(&nodes[0], &nodes[nodes.len() - 1]);
    Reply::json(&json!({"path": path(&request), "coverage": coverage, "ttdata": tooltips}))
}

/// The first folder and its children, with how far the last differs.
fn compared(first: &Node, last: &Node) -> Map<String, Value> {
    let child = |child: &Node| {
        let mut fields = tree::node_summary(child);
        let later =
            last.children.binary_search_by_key(&(!child.folder, &child.name), |it| (!it.folder, &it.name));
        add_deltas(&mut fields, later.ok().map(|at| (child, &last.children[at])));
        fields.extend(child.folder.then(|| ("children".into(), true.into())));
        (tree::name(child).to_owned(), Value::Object(fields))
    };
    let mut fields = tree::node_summary(first);
    add_deltas(&mut fields, Some((first, last)));
    fields.insert("children".into(), first.children.iter().map(child).collect());
    fields
}

fn add_deltas(fields: &mut Map<String, Value>, pair: Option<(&Node, &Node)>) {
    let Some((before, after)) = pair else { return };
    let (before, after) = (tree::node_summary(before), tree::node_summary(after));
    for key in NUMBERS {
        let delta = after[key].as_f64().unwrap_or_default() - before[key].as_f64().unwrap_or_default();
        let delta = if before[key].is_f64() { json!(tree::rounded(delta)) } else { json!(delta as i64) };
        fields.insert(format!("delta_{key}"), delta);
    }
}
