//! Crashes, one a row.

use crashyard_shared::api::crashes::CrashRow;

use super::marks::{bucket_href, crash_href, group_href, severity_badge};
use crate::prelude::*;

const COLUMNS: &[Column] = &[
    column("ID", "num"),
    column("Severity", ""),
    column("Crash", "grow"),
    column("Bug", "wide"),
    column("Product", "wide"),
    column("Version", "wider"),
    column("Tool", "wider"),
    column("Platform", "wider"),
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
            {cell("wide", short(&crash.product))}
            {cell("wider", short(&crash.version))}
            {cell("wider", short(&crash.tool))}
            {cell("wider", short(&format!("{} {}", crash.os, crash.platform)))}
            {cell("num wide", crash.testcase.as_ref().map_or_else(dash, |testcase| bytes(testcase.size).into_any()))}
            {cell("num", ago(crash.created))}
        </tr>
    }
    .into_any()
}

/// A link to the crash's bucket or group.
pub fn placement(crash: &CrashRow) -> AnyView {
    match (crash.bucket, crash.group) {
        (Some(bucket), _) => link(&bucket_href(bucket), &format!("Bucket {bucket}")),
        (None, Some(group)) => {
            view! { <a class="muted" href=group_href(group)>{format!("Group {group}")}</a> }.into_any()
        }
        (None, None) => styled("faint", "Unread"),
    }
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
