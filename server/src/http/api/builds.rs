use crashyard_shared::api::pieces::MAX_PACK_BYTES;

use crate::http::routes::Routes;
use crate::http::threads::Lane;
use crate::services::builds::{corpora, pieces, push, stored};
use crate::services::fleet::targets;
use crate::services::tasks::{leases, list};

/// The list of a build's files, and that of the inputs which a pruning drops.
const MAX_LIST_BYTES: usize = 16 << 20;

pub fn add(routes: &mut Routes) {
    routes.upload(MAX_PACK_BYTES, pieces::upload).lane(Lane::Bulky).heeds_scope();
    routes.download(pieces::download).lane(Lane::Bulky).heeds_scope();
    routes.json(push::push).max_body(MAX_LIST_BYTES).heeds_scope();
    routes.json(stored::list).heeds_scope();
    routes.json(stored::get).heeds_scope();
    routes.json(stored::delete).heeds_scope();
    routes.json(corpora::add).heeds_scope();
    routes.json(corpora::list).heeds_scope();
    routes.json(corpora::delete).lane(Lane::Bulky).heeds_scope();
    routes.json(targets::list).heeds_scope();
    routes.json(targets::report).heeds_scope();

    routes.json(leases::lease).heeds_scope();
    routes.json(leases::renew).heeds_scope();
    routes.json(leases::finish).max_body(MAX_LIST_BYTES).heeds_scope();
    routes.json(list::list).heeds_scope();
    routes.json(list::get).heeds_scope();
}
