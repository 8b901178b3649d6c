//! A bug in numbers.

use crashyard_shared::api::Share;
use crashyard_shared::api::bugs::{BugDetail, BugRow};

use crate::parts::marks::{best_testcase_link, bug_badge, issue_status, severity_badge};
use crate::prelude::*;

pub fn summary(bug: &BugRow) -> AnyView {
    let mut products = bug.products.join(", ");
    if bug.product_count > bug.products.len() as i64 {
        products += &format!(" +{}", bug.product_count - bug.products.len() as i64);
    }
    let labels = each(&bug.labels, |label| badge(Tone::Neutral, label));
    view! {
        <dl class="stats bug-summary">
            {fact(if bug.product_count > 1 { "Products" } else { "Product" }, if products.is_empty() { dash() } else { products.into_any() })}
            {fact("Crashes", count(bug.count))}
            {fact("Severity", severity_badge(bug.severity))}
            {fact("State", bug_badge(bug))}
            {fact("Issue", issue_status(bug.ticket.as_ref()))}
            {fact("First seen", ago_or_dash(bug.first_seen))}
            {fact("Last seen", ago_or_dash(bug.last_seen))}
            {fact("Best testcase", best_testcase_link(bug))}
            {each(bug.assignee.clone(), |name| fact("Assignee", name))}
            {when(!bug.labels.is_empty(), || fact("Labels", view! { <div class="row tight">{labels}</div> }))}
        </dl>
    }
    .into_any()
}

pub fn activity(hourly: &[i64]) -> AnyView {
    let this_hour = now() / 3600;
    let labels: Vec<_> =
        (0..hourly.len() as i64).rev().map(|back| date_time((this_hour - back) * 3600)).collect();
    let chart = bar_chart(&labels, &[series("Crashes", Tone::Accent, hourly.to_vec())], compact);
    view! { <Panel title="Last 48 hours">{chart}</Panel> }.into_any()
}

pub fn breakdown(detail: &BugDetail) -> AnyView {
    let lists: [(&str, &[Share], i64); 5] = [
        ("Products", &detail.products, detail.bug.product_count),
        ("Versions", &detail.versions, detail.bug.version_count),
        ("Tools", &detail.tools, detail.bug.tool_count),
        ("Targets", &detail.targets, 0),
        ("Platforms", &detail.platforms, 0),
    ];
    let known = lists.into_iter().filter(|(_, list, _)| list.iter().any(|share| !share.value.is_empty()));
    let sections = each(known, |(title, list, total)| {
        let more = total - list.len() as i64;
        let rest = when(more > 0, || styled("hint", &format!("and {} more", count(more))));
        view! { <div><h3>{title}</h3>{shares(list)}{rest}</div> }
    });
    when(detail.bug.count > 0, || view! { <Panel title="Seen in">{sections}</Panel> })
}
