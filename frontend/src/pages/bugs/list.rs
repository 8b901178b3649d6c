use crashyard_shared::api::bugs::{BugKind, BugPage, ListBugs, MarkSeen};
use crashyard_shared::api::lifecycle::{GetTriageChoices, TriageChoices};

use super::bulk::{Selection, bulk_bar};
use super::rows::{bucket_table, bug_table};
use crate::parts::filters::*;
use crate::prelude::*;

const FILTERS: &[&str] =
    &["search", "product", "version", "tool", "target", "severity", "kind", "assignee", "label", "unseen"];

const STATES: &[(&str, &str)] = &[
    ("", "Open"),
    ("new", "New"),
    ("confirmed", "Confirmed"),
    ("regressed", "Regressed"),
    ("fixed,verified", "Fixed"),
    ("ignored", "Ignored"),
    ("all", "All"),
];

const SEVERITIES: &[(&str, &str)] = &[
    ("critical", "Critical"),
    ("high", "High or worse"),
    ("medium", "Medium or worse"),
    ("low", "Low or worse"),
];

fn request() -> ListBugs {
    ListBugs {
        product: query::get("product"),
        version: query::get("version"),
        tool: query::get("tool"),
        target: query::get("target"),
        kind: query::choice("kind"),
        state: query::get("state"),
        severity: query::choice("severity"),
        assignee: query::get("assignee"),
        label: query::get("label"),
        unseen: query::parse("unseen"),
        search: query::get("search"),
        sort: query::choice("sort"),
        after: query::get(query::CURSOR),
        limit: None,
    }
}

pub fn home() -> AnyView {
    let bugs = load(request).poll(5);
    let choices = load(GetTriageChoices::default).poll(60);
    let selection = Selection::of(bugs);
    let list = bugs.view(move |page| {
        let rows = match page.bugs.len() {
            0 if !page.any_stored => nothing_received(),
            0 if is_filtered(FILTERS) => nothing_matches("No bug matches", FILTERS),
            0 if is_filtered(&["state"]) => view! { <Empty title="No bug is in this state" /> }.into_any(),
            0 => {
                view! { <Empty title="No open bugs"><p>"Nothing is waiting for you."</p></Empty> }.into_any()
            }
            _ => vec![bug_table(&page.bugs, selection), pager(page.total, "bug", page.next.as_deref())]
                .into_any(),
        };
        vec![rows, unread_note(page.unread_crashes)]
    });
    view! {
        <PageHeader title="Bugs">
            {bugs.view_quietly(unseen_controls)}
            {history_link()}
            {live(export_link)}
        </PageHeader>
        {tabs("state", STATES)}
        <div class="filters">
            {search_filter("Search titles and frames")}
            {facet_filters(&[PRODUCT, VERSION, TOOL, TARGET])}
            {select_filter("severity", "Severity", || options(SEVERITIES))}
            {select_filter("kind", "Kind", || options(&[("bucket", "With a signature"), ("group", "Without a signature")]))}
            {choice_filter("assignee", "Assignee", choices, |choices| &choices.users)}
            {choice_filter("label", "Label", choices, |choices| &choices.labels)}
            {clear_filters(FILTERS)}
        </div>
        {list}
        {when(can(Permission::Triage), || bulk_bar(selection, choices))}
    }
    .into_any()
}

pub fn signatures() -> AnyView {
    let buckets = load(|| ListBugs {
        kind: Some(BugKind::Bucket),
        state: query::get("state").or_else(|| Some("all".into())),
        ..request()
    });
    let list = buckets.poll(5).view(|page| match page.bugs.len() {
        0 if is_filtered(FILTERS) => nothing_matches("No signature matches", FILTERS),
        0 => view! {
            <Empty title="No signatures yet">
                <p>"Open a crash and press Create, or open a bug and press Make bucket."</p>
                {link_button("", "/crashmanager/bugs/", "Go to the bugs")}
            </Empty>
        }
        .into_any(),
        _ => vec![bucket_table(&page.bugs), pager(page.total, "bug", page.next.as_deref())].into_any(),
    });
    view! {
        <PageHeader title="Signatures" about="Each defines a bucket: the crashes of a bug that fuzzers can recognise.">
            {history_link()}
            {when(can_make_rules(), || link_button("", "/crashmanager/signatures/new/", "New signature"))}
        </PageHeader>
        <div class="filters">
            {search_filter("Search titles and frames")}
            {facet_filters(&[PRODUCT, VERSION, TOOL])}
            {select_filter("severity", "Severity", || options(SEVERITIES))}
            {clear_filters(FILTERS)}
        </div>
        {list}
    }
    .into_any()
}

fn history_link() -> AnyView {
    when(sees_all(), || link_button("quiet", "/crashmanager/history/", "History"))
}

fn choice_filter(
    name: &'static str,
    label: &'static str,
    choices: Loaded<TriageChoices>,
    list: fn(&TriageChoices) -> &[String],
) -> AnyView {
    select_filter(name, label, move || {
        choices.get().map_or_else(Vec::new, |choices| plain_options(list(&choices)))
    })
}

fn unseen_controls(page: &BugPage) -> AnyView {
    let mark_seen = || send(MarkSeen {}, |_| query::replace("unseen", ""));
    let label = format!("{} new since you last looked", count(page.unseen));
    when(page.unseen > 0, || {
        shortcut("s", "Mark all bugs as seen", mark_seen);
        view! {
            <a class="unseen-link" href=query::href(&[("unseen", "true")])>{styled("unseen", "")}{label}</a>
            <Button class="quiet" on_click=mark_seen>"Mark as seen"</Button>
        }
    })
}

fn unread_note(crashes: i64) -> AnyView {
    when(crashes > 0, || {
        view! {
            <p class="muted">
                {link("/crashmanager/crashes/?placement=unread", &plural(crashes, "unread crash"))}
                ", with neither frames nor a message to group by."
            </p>
        }
    })
}

fn export_link() -> AnyView {
    export_buttons(&url_of(&request().export()))
}
