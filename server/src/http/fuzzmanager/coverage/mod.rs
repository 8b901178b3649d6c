//! FuzzManager's routes under `/covmanager/`.

mod browse;
mod collections;
mod configurations;
mod streamed_form;
mod tree;

use crate::http::routes::Routes;

pub fn add(routes: &mut Routes) {
    collections::add(routes);
    browse::add(routes);
    configurations::add(routes);
}

/// From `1,2,3`.
fn ids(list: &str) -> crate::error::Result<Vec<i64>> {
    list.split(',').filter(|id| !id.trim().is_empty()).map(|id| super::form::integer("ids", id)).collect()
}
