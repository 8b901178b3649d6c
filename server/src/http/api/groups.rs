use crate::http::routes::Routes;
use crate::http::threads::Lane;
use crate::services::bugs::groups::{self, buckets, decide, ignored, read};

pub fn add(routes: &mut Routes) {
    routes.json(read::get).heeds_scope();
    routes.json(read::variants).heeds_scope();
    routes.json(decide::merge).heeds_scope();
    routes.json(decide::split).heeds_scope();
    routes.json(decide::dismiss).heeds_scope();
    routes.json(buckets::preview).lane(Lane::Heavy).heeds_scope();
    routes.json(buckets::make).lane(Lane::Heavy).heeds_scope();
    routes.json(ignored::get).heeds_scope();
    routes.json(groups::preview_ignoring).lane(Lane::Heavy).heeds_scope();
    routes.json(ignored::set).heeds_scope();
}
