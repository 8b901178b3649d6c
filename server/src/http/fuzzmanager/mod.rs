//! FuzzManager's routes, as a thin adapter over the services. Its stock clients work unchanged.

mod coverage;
mod crashes;
mod form;
mod lists;
mod submit;

use super::routes::Routes;

pub fn add(routes: &mut Routes) {
    submit::add(routes);
    crashes::add(routes);
    coverage::add(routes);
}

/// ISO 8601, in UTC.
fn iso_time(seconds: i64) -> String {
    jiff::Timestamp::from_second(seconds).unwrap_or_default().to_string()
}
