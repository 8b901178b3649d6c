//! Times, in the browser's time zone.

use std::sync::LazyLock;

use crashyard_shared::api::Timestamp;
use js_sys::Date;
use leptos::prelude::*;

use crate::logic::units::duration;

static TICK: LazyLock<ArcTrigger> = LazyLock::new(ArcTrigger::new);

pub(crate) fn start_clock() {
    super::every(20, || TICK.notify());
}

pub fn now() -> Timestamp {
    (Date::now() / 1000.0) as Timestamp
}

fn date_of(at: Timestamp) -> Date {
    Date::new(&(at as f64 * 1000.0).into())
}

/// `2026-03-09`.
pub fn date(at: Timestamp) -> String {
    let date = date_of(at);
    format!("{}-{:02}-{:02}", date.get_full_year(), date.get_month() + 1, date.get_date())
}

/// `14:05`.
pub fn clock_time(at: Timestamp) -> String {
    let date = date_of(at);
    format!("{:02}:{:02}", date.get_hours(), date.get_minutes())
}

pub fn date_time(at: Timestamp) -> String {
    format!("{} {}", date(at), clock_time(at))
}

/// `5m ago` or `in 3d`, kept current, with the full time as its tooltip.
pub fn ago(at: Timestamp) -> AnyView {
    let text = move || {
        TICK.track();
        match now() - at {
            -59..60 => "just now".to_owned(),
            past @ 60.. => format!("{} ago", duration(past)),
            future => format!("in {}", duration(-future)),
        }
    };
    view! { <time title=date_time(at)>{text}</time> }.into_any()
}

pub fn ago_or_dash(at: Option<Timestamp>) -> AnyView {
    at.map_or_else(super::dash, ago)
}
