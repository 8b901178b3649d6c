//! FuzzManager's routes, as a thin adapter over the services. Its stock clients work unchanged.

mod buckets;
mod coverage;
mod crashes;
mod escapes;
mod form;
mod lists;
mod submit;

use super::routes::Routes;

pub fn add(routes: &mut Routes) {
    submit::add(routes);
    crashes::add(routes);
    buckets::add(routes);
    coverage::add(routes);
}
