//! `/api/v1`: each route, declared in `crashyard_shared::api`, with the service that answers it.

pub mod account;
mod admin;
mod buckets;
mod builds;
mod coverage;
mod crashes;
mod fleet;
mod groups;
mod lifecycle;

use crashyard_shared::api::{Method, Permission};

use super::openapi;
use super::reply::Reply;
use super::routes::Routes;
use super::threads::Lane;
use crate::services::bugs::{history, undo};
use crate::services::garbage::retention;
use crate::services::jobs;
use crate::services::operation::metrics;

/// `all` gives the whole table, for its description.
pub fn add(routes: &mut Routes, all: fn() -> Routes) {
    crashes::add(routes);
    buckets::add(routes);
    builds::add(routes);
    groups::add(routes);
    fleet::add(routes);
    account::add(routes);
    lifecycle::add(routes);
    coverage::add(routes);
    admin::add(routes);

    routes.json(history::list).heeds_scope();
    routes.json(undo::undo).lane(Lane::Heavy).heeds_scope();
    routes.json(jobs::list);
    routes.json(retention::get);
    routes.json(retention::set);
    routes.json(retention::preview);
    routes.plain(Method::Get, "/metrics", Permission::View, |app, _| {
        Ok(Reply::new("text/plain; version=0.0.4; charset=utf-8", metrics::render(app)?))
    });
    routes.plain(Method::Get, "/api/v1/openapi.json", Permission::Anyone, move |_, _| {
        Reply::json(&openapi::document(&all()))
    });
    routes
        .plain(Method::Get, "/healthz", Permission::Anyone, |app, _| {
            app.store.check_health().map(|()| Reply::new("text/plain", "ok\n"))
        })
        .lane(Lane::Health);
}
