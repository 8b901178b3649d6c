use crashyard_shared::api::coverage::MAX_UPLOAD_BYTES;

use crate::http::routes::Routes;
use crate::http::threads::Lane;
use crate::services::builds::repositories;
use crate::services::coverage::{
    blockers, browse, changes, collections, compare, configurations, crashes, import, targets, trends,
};

pub fn add(routes: &mut Routes) {
    routes.json(repositories::list).heeds_scope();
    routes.json(repositories::add);
    routes.json(repositories::edit);
    routes.json(repositories::fetch);
    routes.json(repositories::remove);

    routes.upload(MAX_UPLOAD_BYTES, import::upload).lane(Lane::Coverage).heeds_scope();
    routes.json(collections::list).heeds_scope();
    routes.json(collections::get).heeds_scope();
    routes.json(collections::merge).lane(Lane::Coverage);
    routes.json(collections::delete);
    routes.download(collections::export_lcov).lane(Lane::Coverage).heeds_scope();

    routes.streamed(browse::folder).heeds_scope();
    routes.streamed(browse::file).heeds_scope();
    routes.streamed(compare::folder).heeds_scope();
    routes.streamed(compare::file).heeds_scope();
    routes.json(changes::coverage).heeds_scope();
    routes.json(trends::list).heeds_scope();
    routes.json(targets::list).heeds_scope();
    routes.json(blockers::list).heeds_scope();
    routes.download(blockers::dictionary).heeds_scope();
    routes.json(crashes::source).heeds_scope();

    routes.json(configurations::list).heeds_scope();
    routes.json(configurations::save);
    routes.json(configurations::try_directives).lane(Lane::Heavy);
    routes.json(configurations::delete);
    routes.json(configurations::summary).lane(Lane::Costly).heeds_scope();
}
