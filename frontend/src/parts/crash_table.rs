//! Crashes, one a row.

use crashyard_shared::api::crashes::{CrashRow, ListCrashes};

use super::filters::export_buttons;
use super::marks::{bug_link, crash_href, severity_badge, signature_mark};
use crate::prelude::*;

const COLUMNS: &[Column] = &[
    column("ID", "num"),
    column("Severity", "severity-heading"),
    column("Crash", "grow"),
    column("Bug", "wide"),
    column("Product", "product"),
    column("Version", "wider"),
    column("Tool", "wider"),
    column("Platform", "widest"),
    column("Testcase", "num wide"),
    column("Received", "num"),
];

pub fn crash_table(crashes: &[CrashRow]) -> AnyView {
    table(COLUMNS, each(crashes, row))
}

fn row(crash: &CrashRow) -> AnyView {
    let href = crash_href(crash.id);
    let short = |text: &str| if text.is_empty() { dash() } else { styled("clip short", text) };
    view! {
        <tr>
            {cell("num", link(&href, &crash.id.to_string()))}
            {cell("", severity_badge(crash.severity))}
            {cell("grow", row_link(&href, &crash.title))}
            {cell("wide", placement(crash))}
            {cell("product", short(&crash.product))}
            {cell("wider", short(&crash.version))}
            {cell("wider", short(&crash.tool))}
            {cell("widest", short(&format!("{} {}", crash.os, crash.platform)))}
            {cell("num wide", crash.testcase.as_ref().map_or_else(dash, |testcase| bytes(testcase.size).into_any()))}
            {cell("num", ago(crash.created))}
        </tr>
    }
    .into_any()
}

/// A link to the crash's bug.
pub fn placement(crash: &CrashRow) -> AnyView {
    let Some(bug) = crash.bug else { return styled("faint", "Unread") };
    let mark = when(crash.bucket.is_some(), || signature_mark("In a bucket"));
    view! { <span class="inline">{bug_link(bug)}{mark}</span> }.into_any()
}

/// Downloads all of a list's rows, in its order.
pub fn export_crashes(list: ListCrashes) -> AnyView {
    export_buttons(&url_of(&list.export()))
}

pub fn order_filter() -> AnyView {
    const ORDERS: &[(&str, &str)] = &[
        ("", "Newest first"),
        ("oldest", "Oldest first"),
        ("smallest", "Smallest testcase"),
        ("largest", "Largest testcase"),
    ];
    select_filter("sort", "Order", || options(ORDERS))
}
