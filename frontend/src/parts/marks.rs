//! How severities, states and tickets look, and where crashes and buckets live.

use crashyard_shared::api::bugs::{BugRow, BugState, TicketSummary};
use crashyard_shared::report::Severity;

use crate::prelude::*;

pub fn crash_href(id: i64) -> String {
    format!("/crashmanager/crashes/{id}/")
}

pub fn bucket_href(id: i64) -> String {
    format!("/crashmanager/signatures/{id}/")
}

pub fn group_href(id: i64) -> String {
    format!("/crashmanager/groups/{id}/")
}

pub fn severity_badge(severity: Severity) -> AnyView {
    view! { <span class=format!("severity severity-{}", severity.as_str())><span>{severity.as_str()}</span></span> }.into_any()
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
    let numbered = ticket.key.starts_with(|first: char| first.is_ascii_digit());
    let label = format!("{}{}", if numbered { "#" } else { "" }, ticket.key);
    view! {
        <span class=if ticket.closed { "ticket closed" } else { "ticket" } title=format!("{} {}", ticket.tracker, ticket.status)>
            {external_link(&ticket.url, &label)}
        </span>
    }
    .into_any()
}

/// The first of `values`, and how many more the tooltip has.
pub fn first_of(values: &[String]) -> AnyView {
    let values: Vec<_> = values.iter().map(String::as_str).filter(|value| !value.is_empty()).collect();
    let Some(first) = values.first() else { return dash() };
    view! {
        <span class="first-of" title=values.join(", ")>
            {styled("clip", first)}
            {when(values.len() > 1, || styled("faint", &format!("+{}", values.len() - 1)))}
        </span>
    }
    .into_any()
}

/// The bug's issue and what its tracker says of it.
pub fn bug_status(ticket: Option<&TicketSummary>) -> AnyView {
    match ticket {
        Some(ticket) => {
            view! { <span class="inline">{ticket_link(ticket)}{styled("muted", &ticket.status)}</span> }
                .into_any()
        }
        None => styled("muted", "Unreported"),
    }
}

pub fn best_testcase_link(bug: &BugRow) -> AnyView {
    bug.best_testcase.as_ref().map_or_else(dash, |best| link(&crash_href(best.crash), &bytes(best.size)))
}
