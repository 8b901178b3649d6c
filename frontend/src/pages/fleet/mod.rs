//! The fuzzers at work, and when to stop them.

pub mod campaigns;
pub mod fuzzers;

use crate::prelude::*;

fn header(current: &str) -> AnyView {
    let pages = [("Fuzzers", "/fleet/"), ("When to stop", "/fleet/campaigns/")];
    let tabs =
        link_tabs(pages.map(|(label, href)| (label.to_owned(), href.to_owned(), label == current)).into());
    view! { <PageHeader title="Fleet" />{tabs} }.into_any()
}

/// One for each of `steps`, from `start`.
fn time_labels(start: Timestamp, step_seconds: i64, steps: usize) -> Vec<String> {
    (0..steps as i64).map(|step| date_time(start + step * step_seconds)).collect()
}
