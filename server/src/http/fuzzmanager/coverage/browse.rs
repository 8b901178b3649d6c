//! The trees of collections: browsed, compared and downloaded.

use std::collections::BTreeMap;

use crashyard_shared::api::Method::Get;
use crashyard_shared::api::Permission::View;
use crashyard_shared::api::coverage::{GetCollection, Node, Tally};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::tree;
use crate::error::{Error, Result};
use crate::http::fuzzmanager::form::{self, ids};
use crate::http::reply::Reply;
use crate::http::request::Request;
use crate::http::routes::Routes;
use crate::http::threads::Lane;
use crate::ids::CollectionId;
use crate::room;
use crate::services::coverage::selection::Choice;
use crate::services::coverage::subtree::{self, Subtree};
use crate::services::coverage::{browse, collections, source};
use crate::services::streaming::{self, Object};
use crate::services::{App, Download};

/// For a child of the last folder in a comparison, besides its name.
const BYTES_PER_CHILD: usize = 88;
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

fn with_subtree<T>(
    app: &App,
    request: &Request,
    collection: CollectionId,
    work: impl FnOnce(Subtree) -> Result<T>,
) -> Result<T> {
    let configuration = request.parameter("rc").map(|id| form::integer("rc", &id)).transpose()?;
    let choice = configuration.map_or(Choice::AllFiles, Choice::Configuration);
    subtree::read(app, &request.caller.scope, (collection, &tree::our_path(&path(request))), choice, work)
}

fn show(app: &App, request: Request) -> Result<Reply> {
    let id = CollectionId(request.id());
    Reply::streamed(app, |reply| {
        reply.field("path", &path(&request))?;
        reply.object("coverage", |out| {
            let file = with_subtree(app, &request, id, |top| {
                let file = (!top.node.folder).then(|| top.node.path.clone());
                tree::write(top, None, out).map(|()| file)
            })?;
            let Some(path) = file else { return Ok(()) };
            let (_, snapshot, file) = browse::counts(app, &request.caller.scope, id, &path)?;
            out.items("coverage", tree::counts(&file))?;
            out.field("source", &source::read(&snapshot, &path)?.text)
        })
    })
}

fn download(app: &App, request: Request) -> Result<Reply> {
    let id = CollectionId(request.id());
    subtree::read(app, &request.caller.scope, (id, ""), Choice::AllFiles, |root| {
        let (_, coverage) = collections::load(app, id)?;
        let write = |all: &mut Object| tree::write(root, Some(&coverage), all);
        Download::written(app, format!("{id}.coverage"), |out| streaming::object(out, write)).map(Reply::from)
    })
}

fn diff(app: &App, request: Request) -> Result<Reply> {
    let mut ids = ids(&request.parameter("ids").unwrap_or_default())?;
    ids.sort_unstable();
    ids.dedup();
    if !(2..=MAX_COMPARED).contains(&ids.len()) {
        return Err(Error::NotFound(format!("Name 2 to {MAX_COMPARED} collections in ids")));
    }
    let nodes = ids
        .iter()
        .map(|&id| with_subtree(app, &request, id, |top| Ok(top.node)))
        .collect::<Result<Vec<_>>>()?;
    if nodes.iter().any(|node| !node.folder) {
        return Err(Error::NotFound("Only folders are compared here; /api/v1 compares files".into()));
    }
    let mut tooltips = Vec::new();
    for (at, (&id, node)) in ids.iter().zip(&nodes).enumerate() {
        let collection = collections::get(app, &request.caller, GetCollection { id })?.collection;
        let mut tooltip = tree::node_summary(node);
        add_deltas(&mut tooltip, nodes[..at].last().map(|before| [before, node].map(|it| it.totals.lines)));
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
    let later = with_subtree(app, &request, ids[ids.len() - 1], lines_of_children)?;
    Reply::streamed(app, |reply| {
        reply.fields_but(&[], &json!({"path": path(&request), "ttdata": tooltips}))?;
        reply.object("coverage", |out| {
            with_subtree(app, &request, ids[0], |first| {
                write_compared(first, &nodes[nodes.len() - 1], &later, out)
            })
        })
    })
}

/// By whether each is a folder, and its name.
type Children = BTreeMap<(bool, Box<str>), Tally>;

fn lines_of_children(top: Subtree) -> Result<Children> {
    let (mut all, mut bytes) = (Children::new(), 0);
    top.each_child(|Subtree { node, .. }| {
        bytes += BYTES_PER_CHILD + node.name.len();
        all.insert((node.folder, node.name.into()), node.totals.lines);
        room::need(bytes)
    })?;
    Ok(all)
}

/// The first folder and its children, with how far the last differs.
fn write_compared(first: Subtree, last: &Node, later: &Children, out: &mut Object) -> Result {
    let mut fields = tree::node_summary(&first.node);
    add_deltas(&mut fields, Some([first.node.totals.lines, last.totals.lines]));
    out.fields_but(&[], &fields)?;
    out.object("children", |children| {
        first.each_child(|Subtree { node, .. }| {
            let mut fields = tree::node_summary(&node);
            let after = later.get(&(node.folder, node.name.as_str().into()));
            add_deltas(&mut fields, after.map(|after| [node.totals.lines, *after]));
            fields.extend(node.folder.then(|| ("children".into(), true.into())));
            children.field(tree::name(&node), &fields)
        })
    })
}

fn add_deltas(fields: &mut Map<String, Value>, pair: Option<[Tally; 2]>) {
    let Some([before, after]) = pair.map(|both| both.map(|lines| tree::summary(None, lines))) else { return };
    for key in NUMBERS {
        let delta = after[key].as_f64().unwrap_or_default() - before[key].as_f64().unwrap_or_default();
        let delta = if before[key].is_f64() { json!(tree::rounded(delta)) } else { json!(delta as i64) };
        fields.insert(format!("delta_{key}"), delta);
    }
}
