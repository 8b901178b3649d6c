//! The page of a bug, which buckets and groups share.

use crashyard_shared::api::Share;
use crashyard_shared::api::bugs::{BugDetail, BugRow, GetBug};
use crashyard_shared::api::crashes::{GetCrash, ListCrashes};

use super::crash_table::crash_table;
use super::history::history;
use super::lifecycle::{evidence, replays, ticket, triage};
use super::marks::{best_testcase_link, bug_status, crash_href, severity_badge, state_badge};
use super::stack::report_panels;
use super::testcase::testcase_panel;
use crate::prelude::*;

/// What a bucket's or a group's page adds. Each is built again when the bug changes.
pub struct BugPage {
    pub bug: i64,
    /// The pages above this one.
    pub crumbs: Vec<(String, String)>,
    /// Such as `Bucket 3`.
    pub name: String,
    /// Buttons beside the title.
    pub actions: Getter<AnyView>,
    /// Panels of the overview, under the stacks.
    pub panels: Getter<AnyView>,
}

fn side_panels(detail: &BugDetail) -> Vec<AnyView> {
    vec![
        ticket::panel(detail.bug.id),
        activity(&detail.hourly),
        evidence::ranges_panel(detail.bug.id),
        breakdown(detail),
    ]
}

pub fn bug_page(page: BugPage) -> AnyView {
    let id = page.bug;
    let detail = load(move || GetBug { id });
    let sample = load_if(move || Some(GetCrash { id: detail.get()?.sample_crash? }));
    let tab = Memo::new(|_| query::get("tab").unwrap_or_default());
    let panels = page.panels.clone();
    let overview = move |detail: &BugDetail| {
        let sample = sample.view(|sample| {
            let href = crash_href(sample.crash.id);
            view! {
                {report_panels(sample.crash.id, &sample.report)}
                {testcase_panel("Best testcase", sample)}
                <p class="muted">"From "{link(&href, &format!("crash {}", sample.crash.id))}", which has the full logs."</p>
            }
        });
        view! {
            <div class="columns">
                <div class="stack">{evidence::verdict_panel(id)}{sample}{replays::panel(id)}{panels.call()}</div>
                <div class="stack">{side_panels(detail)}</div>
            </div>
        }
    };
    let body = live(move || match &*tab.get() {
        "crashes" => crashes(id),
        "history" => {
            view! { <div class="stack narrow">{triage::comment_box(id)}{history(Some(id))}</div> }.into_any()
        }
        _ => detail.view_quietly(overview.clone()),
    });
    view! {
        {detail.view(move |detail| header(&page, &detail.bug))}
        {tabs("tab", &[("", "Overview"), ("crashes", "Crashes"), ("history", "History")])}
        {body}
    }
    .into_any()
}

fn header(page: &BugPage, bug: &BugRow) -> AnyView {
    let mut crumbs = page.crumbs.clone();
    crumbs.push(crumb(&page.name, &crate::app::router::path()));
    let actions = page.actions.call();
    view! {
        <PageHeader title=bug.title.clone() crumbs>{actions}</PageHeader>
        <div class="row spread bug-summary">
            <dl class="stats">
                {fact("Size", count(bug.count))}
                {fact("Severity", severity_badge(bug.severity))}
                {fact("State", state_badge(bug.state))}
                {fact("Bug status", bug_status(bug.ticket.as_ref()))}
                {fact("First seen", ago_or_dash(bug.first_seen))}
                {fact("Last seen", ago_or_dash(bug.last_seen))}
                {fact("Best testcase", best_testcase_link(bug))}
                {each(bug.assignee.clone(), |name| fact("Assignee", name))}
                {when(!bug.labels.is_empty(), || fact("Labels", bug.labels.join(", ")))}
            </dl>
            <div class="row">{triage::toolbar(bug)}</div>
        </div>
    }
    .into_any()
}

fn crashes(bug: i64) -> AnyView {
    let request = move || ListCrashes {
        bug: Some(bug),
        sort: query::choice("sort"),
        after: query::get(query::CURSOR),
        ..Default::default()
    };
    let list = load(request).poll(5).view(|page| match page.crashes.len() {
        0 => view! { <Empty title="No stored crashes" /> }.into_any(),
        _ => vec![crash_table(&page.crashes), pager(page.total, "crash", page.next.as_deref())].into_any(),
    });
    view! {
        <div class="filters">
            {super::crash_table::order_filter()}
            {link_button("quiet", &format!("/crashmanager/crashes/?bug={bug}"), "More filters")}
        </div>
        {list}
    }
    .into_any()
}

fn activity(hourly: &[i64]) -> AnyView {
    let this_hour = now() / 3600;
    let labels: Vec<_> =
        (0..hourly.len() as i64).rev().map(|back| date_time((this_hour - back) * 3600)).collect();
    let chart = bar_chart(&labels, &[series("Crashes", Tone::Accent, hourly.to_vec())], compact);
    view! { <Panel title="Last 48 hours">{chart}</Panel> }.into_any()
}

fn breakdown(detail: &BugDetail) -> AnyView {
    let lists: [(&str, &[Share]); 5] = [
        ("Products", &detail.products),
        ("Versions", &detail.versions),
        ("Tools", &detail.tools),
        ("Targets", &detail.targets),
        ("Platforms", &detail.platforms),
    ];
    let known = lists.into_iter().filter(|(_, list)| list.iter().any(|share| !share.value.is_empty()));
    let sections = each(known, |(title, list)| view! { <div><h3>{title}</h3>{shares(list)}</div> });
    when(detail.bug.count > 0, || view! { <Panel title="Seen in">{sections}</Panel> })
}
