//! Bugs, one a row.

use crashyard_shared::api::bugs::{BugRow, BugState};

use super::bulk::Selection;
use crate::parts::marks::*;
use crate::prelude::*;

const ID: Column = column("ID", "num");
const PRODUCT: Column = column("Product", "product");
const SEVERITY: Column = column("Severity", "severity-heading").sort("");
const TREND: Column = column("14 days", "wide");
const FIRST_SEEN: Column = column("First seen", "num wider").sort("first_seen");
const LAST_SEEN: Column = column("Last seen", "num wide").sort("last_seen");
const TESTCASE: Column = column("Testcase", "num widest");

pub fn bug_table(bugs: &[BugRow], selection: Selection) -> AnyView {
    const COLUMNS: &[Column] = &[
        ID,
        SEVERITY,
        column("Bug", "grow"),
        PRODUCT,
        column("State", "wide"),
        TREND,
        column("Crashes", "num").sort("count"),
        FIRST_SEEN,
        LAST_SEEN,
        column("Versions", "wider"),
        column("Tools", "widest"),
        TESTCASE,
    ];
    let selectable = can(Permission::Triage);
    let rows = each(bugs, move |bug| {
        let state = view! { <div class="inline">{bug_badge(bug)}{each(&bug.ticket, ticket_link)}</div> };
        view! {
            <tr>
                {when(selectable, || cell("pick", selection.checkbox(Some(bug.id))))}
                {cell("num", bug.id.to_string())}
                {cell("", severity_badge(bug.severity))}
                {cell("grow", title(bug))}
                {product_cell(bug)}
                {cell("wide", state)}
                {activity_cells(bug)}
                {cell("wider", first_of(&bug.versions, bug.version_count))}
                {cell("widest", first_of(&bug.tools, bug.tool_count))}
                {testcase_cell(bug)}
            </tr>
        }
        .into_any()
    });
    table_with_lead(
        when(selectable, || view! { <th class="pick">{selection.checkbox(None)}</th> }),
        COLUMNS,
        rows,
    )
}

pub fn bucket_table(bugs: &[BugRow]) -> AnyView {
    const COLUMNS: &[Column] = &[
        ID,
        SEVERITY,
        column("Bug", "grow"),
        PRODUCT,
        column("State", "wide"),
        column("Issue", "wide"),
        TREND,
        column("Crashes", "num").sort("count"),
        FIRST_SEEN,
        LAST_SEEN,
        TESTCASE,
    ];
    let rows = each(bugs, |bug| {
        let href = bug.buckets.first().map_or_else(|| bug.id.page(), |&id| bucket_href(id));
        let several =
            when(bug.buckets.len() > 1, || styled("faint", &format!(" {} signatures", bug.buckets.len())));
        view! {
            <tr>
                {cell("num", bug.id.to_string())}
                {cell("", severity_badge(bug.severity))}
                {cell("grow", vec![row_link(&href, &bug.title), several])}
                {product_cell(bug)}
                {cell("wide", bug_badge(bug))}
                {cell("wide", issue_status(bug.ticket.as_ref()))}
                {activity_cells(bug)}
                {testcase_cell(bug)}
            </tr>
        }
    });
    table(COLUMNS, rows)
}

fn title(bug: &BugRow) -> AnyView {
    const UNSEEN: &str = "New since you last looked";
    view! {
        <div class="inline bug-title">
            {when(bug.unseen, || view! { <span class="unseen" role="img" title=UNSEEN aria-label=UNSEEN></span> })}
            {row_link(&bug.id.page(), &bug.title)}
            {when(!bug.buckets.is_empty(), || signature_mark("Has a signature"))}
            {when(!matches!(bug.state, BugState::New | BugState::Confirmed), || view! { <span class="instead-of-wide">{bug_badge(bug)}</span> })}
            <span class="inline asides wide">
                {each(&bug.assignee, |name| styled("", &format!("@{name}")))}
                {each(&bug.labels, |label| badge(Tone::Neutral, label))}
            </span>
        </div>
    }
    .into_any()
}

fn activity_cells(bug: &BugRow) -> AnyView {
    vec![
        cell("wide", sparkline(&bug.trend)),
        cell("num strong", view! { <span title=count(bug.count)>{compact(bug.count)}</span> }),
        cell("num wider", ago_or_dash(bug.first_seen)),
        cell("num wide", ago_or_dash(bug.last_seen)),
    ]
    .into_any()
}

fn product_cell(bug: &BugRow) -> AnyView {
    cell("product", first_of(&bug.products, bug.product_count))
}

fn testcase_cell(bug: &BugRow) -> AnyView {
    cell("num widest", best_testcase_link(bug))
}
