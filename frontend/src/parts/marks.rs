//! How severities, states and tickets look, and where crashes and buckets live.

use crashyard_shared::api::bugs::{BugRow, BugState, TicketSummary};
use crashyard_shared::report::Severity;
use crashyard_shared::words;

use crate::prelude::*;

pub fn crash_href(id: CrashId) -> String {
    format!("/crashmanager/crashes/{id}/")
}

pub fn bucket_href(id: BucketId) -> String {
    format!("/crashmanager/signatures/{id}/")
}

/// `Bug 21`, as a link.
pub fn bug_link(id: BugId) -> AnyView {
    link(&id.page(), &format!("Bug {id}"))
}

/// A link with the bug's number, and its title after it.
pub fn named_bug(id: BugId, title: &str) -> AnyView {
    view! { <span class="named-bug" title=title.to_owned()>{bug_link(id)}" "{styled("clip", title)}</span> }
        .into_any()
}

/// The way from the list to a bug's page, which is at `href`.
pub fn bug_crumbs(id: BugId, href: &str) -> Vec<(String, String)> {
    vec![crumb("Bugs", "/crashmanager/bugs/"), crumb(&format!("Bug {id}"), href)]
}

pub fn severity_badge(severity: Severity) -> AnyView {
    view! { <span class=format!("severity severity-{}", severity.as_str())><span>{severity.as_str()}</span></span> }.into_any()
}

pub fn bug_badge(bug: &BugRow) -> AnyView {
    match bug.partly_fixed {
        true => badge(Tone::Warn, "Partly fixed"),
        false => state_badge(bug.state),
    }
}

pub fn state_badge(state: BugState) -> AnyView {
    let tone = match state {
        BugState::New => Tone::Accent,
        BugState::Confirmed => Tone::Warn,
        BugState::Fixed | BugState::Verified => Tone::Good,
        BugState::Regressed => Tone::Bad,
        BugState::Ignored => Tone::Neutral,
    };
    view! { <span class=tone.class("badge state")>{state.as_str()}</span> }.into_any()
}

pub fn ticket_link(ticket: &TicketSummary) -> AnyView {
    let label = words::issue(ticket.project.as_deref(), &ticket.key);
    view! {
        <span class=if ticket.closed { "ticket closed" } else { "ticket" } title=format!("{} {}", ticket.tracker, ticket.status)>
            {external_link(&ticket.url, &label)}
        </span>
    }
    .into_any()
}

/// The first of `values`, which are some of `total`, and how many more there are.
pub fn first_of(values: &[String], total: i64) -> AnyView {
    let unlisted = (total - values.len() as i64).max(0);
    let values: Vec<_> = values.iter().map(String::as_str).filter(|value| !value.is_empty()).collect();
    let Some(first) = values.first() else { return dash() };
    let more = values.len() as i64 - 1 + unlisted;
    let all = values.join(", ") + if unlisted > 0 { ", …" } else { "" };
    view! {
        <span class="first-of" title=all>
            {styled("clip", first)}
            {when(more > 0, || styled("faint", &format!("+{}", count(more))))}
        </span>
    }
    .into_any()
}

/// A mark for what a signature has claimed.
pub fn signature_mark(meaning: &'static str) -> AnyView {
    view! { <span class="icon icon-braces faint" role="img" title=meaning aria-label=meaning></span> }
        .into_any()
}

/// The bug's issue and what its tracker says of it.
pub fn issue_status(ticket: Option<&TicketSummary>) -> AnyView {
    match ticket {
        Some(ticket) => {
            view! { <span class="inline">{ticket_link(ticket)}{styled("muted", &ticket.status)}</span> }
                .into_any()
        }
        None => styled("muted", "Not filed"),
    }
}

pub fn best_testcase_link(bug: &BugRow) -> AnyView {
    bug.best_testcase.as_ref().map_or_else(dash, |best| link(&crash_href(best.crash), &bytes(best.size)))
}
