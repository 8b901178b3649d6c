use crate::http::routes::Routes;
use crate::http::threads::Lane;
use crate::services::bugs::buckets::{self, broaden};

pub fn add(routes: &mut Routes) {
    routes.json(buckets::get).heeds_scope();
    routes.json(buckets::bug_of).heeds_scope();
    routes.json(buckets::draft).heeds_scope();
    routes.json(buckets::preview).lane(Lane::Heavy).heeds_scope();
    routes.json(buckets::create).lane(Lane::Heavy).heeds_scope();
    routes.json(buckets::edit).lane(Lane::Heavy).heeds_scope();
    routes.json(buckets::delete).lane(Lane::Heavy).heeds_scope();
    routes.json(broaden::optimize).lane(Lane::Heavy).heeds_scope();
    routes.json(broaden::near_misses).lane(Lane::Heavy).heeds_scope();
}
