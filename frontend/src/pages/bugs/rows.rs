//! Bugs, one a row.

use crashyard_shared::api::bugs::BugRow;

use super::bulk::Selection;
use crate::parts::marks::*;
use crate::prelude::*;

const SEVERITY: Column = column("Severity", "").sort("");
const TREND: Column = column("14 days", "wide");
const FIRST_SEEN: Column = column("First seen", "num wider").sort("first_seen");
const LAST_SEEN: Column = column("Last seen", "num wide").sort("last_seen");
const TESTCASE: Column = column("Testcase", "num wider");

pub fn bug_table(bugs: &[BugRow], selection: Selection) -> AnyView {
    const COLUMNS: &[Column] = &[
        SEVERITY,
        column("Bug", "grow"),
        column("State", "wide"),
        TREND,
        column("Count", "num").sort("count"),
        FIRST_SEEN,
        LAST_SEEN,
        column("Versions", "wider"),
        column("Tools", "wider"),
        TESTCASE,
    ];
    let selectable = can(Permission::Triage);
    let several_products = bugs.iter().any(|bug| bug.products != bugs[0].products);
    let rows = rows_top_first(bugs, move |bug| {
        let state =
            view! { <div class="inline">{state_badge(bug.state)}{each(&bug.ticket, ticket_link)}</div> };
        view! {
            <tr>
                {when(selectable, || cell("pick", selection.checkbox(Some(bug.id))))}
                {cell("", severity_badge(bug.severity))}
                {cell("grow", title(bug, several_products))}
                {cell("wide", state)}
                {activity_cells(bug)}
                {cell("wider", first_of(&bug.versions))}
                {cell("wider", first_of(&bug.tools))}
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
        column("ID", "num"),
        SEVERITY,
        column("Description", "grow"),
        column("State", "wide"),
        column("Bug status", "wide"),
        TREND,
        column("Size", "num").sort("count"),
        FIRST_SEEN,
        LAST_SEEN,
        TESTCASE,
    ];
    let rows = each(bugs, |bug| {
        let ids = each(bug.buckets.iter().take(3), |&id| link(&bucket_href(id), &id.to_string()));
        view! {
            <tr>
                {cell("num ids", vec![ids, when(bug.buckets.len() > 3, || "…")])}
                {cell("", severity_badge(bug.severity))}
                {cell("grow", row_link(&bug.page(), &bug.title))}
                {cell("wide", state_badge(bug.state))}
                {cell("wide", bug_status(bug.ticket.as_ref()))}
                {activity_cells(bug)}
                {testcase_cell(bug)}
            </tr>
        }
    });
    table(COLUMNS, rows)
}

fn title(bug: &BugRow, with_product: bool) -> AnyView {
    let mark = |class: &'static str, meaning: String| {
        view! { <span class=class role="img" title=meaning.clone() aria-label=meaning.clone()></span> }
    };
    view! {
        <div class="inline bug-title">
            {when(bug.unseen, || mark("unseen", "New since you last looked".into()))}
            {row_link(&bug.page(), &bug.title)}
            {each(bug.buckets.first(), |id| mark("icon icon-braces faint", format!("Bucket {id}")))}
            <span class="inline asides wide">
                {when(with_product, || first_of(&bug.products))}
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

fn testcase_cell(bug: &BugRow) -> AnyView {
    cell("num wider", best_testcase_link(bug))
}
