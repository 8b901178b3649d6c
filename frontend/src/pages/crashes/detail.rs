use crashyard_shared::api::crashes::{CrashDetail, CrashRow, GetCrash};
use crashyard_shared::report::Report;

use super::logs::logs_panel;
use super::{crumbs, near_misses};
use crate::parts::crash_table::placement;
use crate::parts::marks::{crash_href, severity_badge};
use crate::parts::stack::report_panels;
use crate::parts::testcase::testcase_panel;
use crate::prelude::*;

pub fn page(id: CrashId) -> AnyView {
    set_title(&format!("Crash {id}"));
    load(move || GetCrash { id }).view(move |detail| {
        let (crash, report) = (&detail.crash, &detail.report);
        let (actions, unread) = (actions(crash), !report.crashed && detail.expected.is_none());
        view! {
            <PageHeader title=crash.title.clone() crumbs=crumbs(id)>{actions}</PageHeader>
            {summary(detail)}
            <div class="columns">
                <div class="stack">
                    {when(unread, || notice(Tone::Neutral, "No crash report was recognised in these logs. They are kept as they came."))}
                    {each(&detail.expected, |expected| notice(Tone::Neutral, &format!("Expected: {expected}")))}
                    {report_panels(id, report)}
                    {when(crash.bucket.is_none(), || near_misses::panels(id))}
                    {testcase_panel("Testcase", detail)}
                    {logs_panel(id, &detail.logs)}
                </div>
                <div class="stack">
                    {facts_panel("Fault", "facts", &fault(report))}
                    {facts_panel("Origin", "facts", &origin(detail))}
                    {lines_panel("Arguments", &detail.args, true)}
                    {facts_panel("Environment", "facts pairs", &detail.env)}
                    {facts_panel("Metadata", "facts pairs", &detail.metadata)}
                    {lines_panel("Frames as signatures see them", &detail.signature_frames, false)}
                    {lines_panel("Functions that ran", &detail.functions_run, false)}
                </div>
            </div>
        }
    })
}

fn actions(crash: &CrashRow) -> AnyView {
    let href = crash_href(crash.id);
    let create = format!("/crashmanager/signatures/new/?crashid={}", crash.id);
    when(can(Permission::Triage), || {
        view! {
            {when(crash.testcase.is_some(), || link_button("quiet", &format!("{href}edit/"), "Edit"))}
            {link_button("quiet", &format!("{href}delete/"), "Delete")}
            {when(crash.bucket.is_none() && can_make_rules(), || {
                let target = create.clone();
                shortcut("c", "Make a bucket from this crash", move || navigate(&target));
                view! { <a class="button" href=create title="Make a bucket from this crash">"Make bucket"</a> }
            })}
        }
    })
}

fn summary(detail: &CrashDetail) -> AnyView {
    let crash = &detail.crash;
    let bug = view! { <span title=detail.bug_title.clone()>{placement(crash)}</span> };
    view! {
        <dl class="stats">
            {fact("Severity", severity_badge(crash.severity))}
            {fact("Bug", bug)}
            {fact("Product", styled("clip short", &crash.product))}
            {when(!crash.version.is_empty(), || fact("Version", styled("clip short", &crash.version)))}
            {fact("Received", ago(crash.created))}
        </dl>
    }
    .into_any()
}

/// Those that are known.
fn known(facts: &[(&str, &str)]) -> Vec<(String, String)> {
    options(facts).into_iter().filter(|fact| !fact.1.is_empty()).collect()
}

fn fault(report: &Report) -> Vec<(String, String)> {
    let access = report.access.as_ref().map(|access| {
        let verb = if access.write { "write" } else { "read" };
        access.size.map_or(verb.to_owned(), |size| format!("{verb} of size {size}"))
    });
    let assertion_place =
        report.assertion.as_ref().and_then(|at| Some(format!("{}:{}", at.file.as_ref()?, at.line?)));
    known(&[
        ("Kind", report.kind.as_deref().unwrap_or_default()),
        ("Access", &access.unwrap_or_default()),
        ("Address", &report.address.map(|address| format!("{address:#x}")).unwrap_or_default()),
        ("Variable", report.variable.as_deref().unwrap_or_default()),
        ("Assertion at", &assertion_place.unwrap_or_default()),
        ("Severity", &report.severity_reason),
        ("Log format", if report.crashed { &report.format } else { "" }),
    ])
}

fn origin(detail: &CrashDetail) -> Vec<(String, String)> {
    let crash = &detail.crash;
    let replay =
        detail.reproduced.map_or("", |crashed| if crashed { "crashed too" } else { "did not crash" });
    let binary = detail.binary.clone().unwrap_or_default();
    known(&[
        ("Product", &crash.product),
        ("Version", &crash.version),
        ("Binary", &binary.id.chars().take(16).collect::<String>()),
        ("Sanitizers", &binary.sanitizers.join(", ")),
        ("Engine", &binary.engine),
        ("Target", &crash.target),
        ("Tool", &crash.tool),
        ("OS", &crash.os),
        ("Platform", &crash.platform),
        ("Machine", &crash.client),
        ("Received", &date_time(crash.created)),
        ("Replay", replay),
    ])
}

fn facts_panel(title: &'static str, class: &'static str, facts: &[(String, String)]) -> AnyView {
    let lines = each(facts, |(name, value)| fact(name, value.clone()));
    when(!facts.is_empty(), || view! { <Panel title><dl class=class>{lines}</dl></Panel> })
}

fn lines_panel(title: &'static str, lines: &[String], open: bool) -> AnyView {
    when(!lines.is_empty(), || {
        view! {
            <details class="panel" open=open>
                <summary>{title}{styled("faint", &count(lines.len() as i64))}</summary>
                {listing(&lines.join("\n"))}
            </details>
        }
    })
}
