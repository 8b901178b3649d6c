//! What is added to an issue later: a better testcase, what workers have found, and that the bug is back.

use crashyard_shared::api::bugs::BugState;
use crashyard_shared::api::trackers::{Filed, SendTestcase};
use crashyard_shared::words;

use super::Connection;
use super::content::{Content, Sendable};
use crate::error::{Error, Result};
use crate::ids::{BugId, EventId};
use crate::services::jobs::{Kind, Run};
use crate::services::{App, Caller, bugs, secrets};
use crate::store::events::{self, What};
use crate::store::fixes;
use crate::store::tickets::{self, TicketRow, trackers};
use crate::trackers::{Outcome, template};

/// Its subject is the bug's id. It fails while the tracker does, and so is tried again.
pub const TELL_REGRESSION: Kind = Kind { name: "tell-regression", label: "Telling the tracker of bug" };

/// Its subject is the event's id.
pub const TELL_FINDING: Kind = Kind { name: "tell-finding", label: "Telling the tracker of event" };

pub fn send_testcase(app: &App, caller: &Caller, request: SendTestcase) -> Result<Filed> {
    let content = Content::of(app, caller, request.id, request.crash)?;
    let testcase =
        content.testcase.as_ref().ok_or_else(|| Error::field("crash", "there is no testcase to send"))?;
    let (connection, ticket) = connect(app, content.bug)?
        .ok_or_else(|| Error::Conflict("The bug has no issue in a known tracker".into()))?;
    let issue = connection.issue_of(&ticket)?.map_err(|why| Error::Upstream(why.into()))?;
    let private = connection.call(|tracker| tracker.is_private(&issue))?;
    if content.sensitive.is_some() && !private && !request.allow_public {
        return Err(Error::field("allow_public", "the bug looks security-relevant, and its issue is public"));
    }
    let source = template::effective(&connection.row.templates.0).testcase;
    let text = template::render_body(&source, &content.facts, connection.config.format())
        .map_err(Error::BadInput)?;
    app.store.write(|db| tickets::name_crash(db, testcase.crash))?;
    connection.comment_once(&issue.id, &text, &format!("testcase {}", testcase.crash), 0)?;
    let warnings = attach(&connection, content.bug, &issue.id, testcase, private)?;
    let summary =
        format!("sent the testcase of crash {} to {}", testcase.crash, words::issue(None, &ticket.key));
    app.store.write(|db| caller.event(app, What::TicketCommented, summary).bug(content.bug).record(db))?;
    Ok(Filed { ticket: super::linked(app, caller, content.bug)?, warnings })
}

/// Returns warnings. A testcase that can never be attached counts as sent: the text links to it.
pub(super) fn attach(
    connection: &Connection,
    bug: BugId,
    issue: &str,
    testcase: &Sendable,
    private: bool,
) -> Result<Vec<String>> {
    let refusal = connection.try_call(|tracker| {
        match tracker.cannot_attach(Some(issue), testcase.file.bytes.len(), private)? {
            None => tracker.attach(issue, &testcase.file).map(|()| None),
            why => Ok(why),
        }
    })?;
    if refusal.is_ok() {
        connection.app.store.write(|db| tickets::note_testcase_sent(db, bug, testcase.rank))?;
    }
    let why = refusal.unwrap_or_else(|error| Some(error.to_string()));
    Ok(why.into_iter().map(|why| format!("The testcase is linked, not attached: {why}")).collect())
}

fn connect(app: &App, bug: BugId) -> Result<Option<(Connection<'_>, TicketRow)>> {
    app.store.read(|db| {
        let Some(ticket) = tickets::get(db, bug)? else { return Ok(None) };
        Ok(trackers::find(db, &ticket.tracker)?.map(|row| (Connection::to(app, row), ticket)))
    })
}

pub fn tell_regression(app: &App, run: &Run) -> Result {
    let id = run.subject.parse().map_err(Error::internal)?;
    let (bug, fix, caveat, site) = app.store.read(|db| {
        Ok((
            bugs::row(app, db, &Caller::command_line(), id)?,
            fixes::of_bug(db, id)?.into_iter().next(),
            events::caveat_of_regression(db, id)?,
            app.public_url(db)?,
        ))
    })?;
    let Some(((connection, ticket), fix)) =
        connect(app, bug.id)?.zip(fix).filter(|_| bug.state == BugState::Regressed)
    else {
        return Ok(());
    };
    let (action, markup) = (connection.config.option("on_regression"), connection.config.format().markup);
    if action == "nothing" {
        return Ok(());
    }
    let issue = match connection.issue_of(&ticket)? {
        Ok(issue) => issue,
        Err(why) => return app.store.write(|db| tickets::set_error(db, bug.id, why)),
    };
    let version = fix.regressed_on.unwrap_or_default();
    let text = format!(
        "This crash is back, on version {}.{}\n\nIn crashyard: {site}{}",
        markup.inline(&version),
        caveat.map(|it| format!(" {}", markup.inline(&it))).unwrap_or_default(),
        bug.id.page()
    );
    connection.comment_once(
        &issue.id,
        &text,
        &format!("regression {} {} {version}", bug.id, fix.noted),
        fix.noted,
    )?;
    // Any other may have been closed on purpose with the bug still there.
    if action == "reopen" && issue.outcome == Outcome::Fixed {
        connection.call(|tracker| tracker.reopen(&issue.id))?;
        if let Ok(reopened) = connection.issue_of(&ticket)? {
            connection.update(&ticket, reopened)?;
        }
    }
    app.store.write(|db| {
        app.event(
            What::TicketCommented,
            format!("told {} that the bug is back", words::issue(None, &ticket.key)),
        )
        .bug(bug.id)
        .record(db)
        .map(drop)
    })
}

pub fn tell_finding(app: &App, run: &Run) -> Result {
    let id: EventId = run.subject.parse().map_err(Error::internal)?;
    let (logged, site) =
        app.store.read(|db| Ok((events::after(db, EventId(id.0 - 1), 1)?.pop(), app.public_url(db)?)))?;
    let Some((event, bug)) = logged.and_then(|it| it.event.bug.map(|bug| (it.event, bug))) else {
        return Ok(());
    };
    let Some((connection, ticket)) = connect(app, bug)? else { return Ok(()) };
    let issue = match connection.issue_of(&ticket)? {
        Ok(issue) => issue,
        Err(why) => return app.store.write(|db| tickets::set_error(db, bug, why)),
    };
    let markup = connection.config.format().markup;
    let detail = event.detail.map(|text| format!("\n\n{}", markup.prose(&text))).unwrap_or_default();
    let text =
        format!("crashyard {}{detail}\n\nIn crashyard: {site}{}", markup.prose(&event.summary), bug.page());
    connection.comment_once(&issue.id, &text, &format!("event {id} {}", event.at), event.at)
}

impl Connection<'_> {
    /// Does nothing if the issue has had a comment on the same `occasion` since `since`.
    fn comment_once(&self, issue: &str, text: &str, occasion: &str, since: i64) -> Result {
        let marker = format!("crashyard{}", &secrets::digest(occasion)[..20]);
        self.call(|tracker| match tracker.has_comment(issue, &marker, since)? {
            true => Ok(()),
            false => tracker.comment(issue, &template::signed(text, &marker)),
        })
    }
}
