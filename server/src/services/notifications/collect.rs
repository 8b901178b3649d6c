//! Turns events into notices, each once.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::bugs::{BugRow, BugState};
use crashyard_shared::api::history::Event;
use crashyard_shared::api::notifications::{Notice, NoticeKind};

use super::{delivery, spikes};
use crate::error::Result;
use crate::services::coverage::trends::{FELL, Fall};
use crate::services::fleet::reports::{SILENT, Silence};
use crate::services::groups::regroup::REGROUP;
use crate::services::jobs::{Kind, Run};
use crate::services::lifecycle::regression::{REGRESSED, Regression};
use crate::services::{App, hooks, tickets};
use crate::store::notifications::{notices, watches};
use crate::store::{Db, bug_rows, bugs, events, jobs, settings};

pub const COLLECT: Kind = Kind { name: "notify", label: "Notifying", every: Some(60), run };

const CURSOR: &str = "notified_until";
const EVENTS_PER_TRANSACTION: usize = 100;
/// A new bug is announced once regrouping has had its say, or after this long.
const MAX_WAIT_SECONDS: i64 = 120;

fn run(app: &App, _: &Run) -> Result {
    let cursor = |db: &Db| -> Result<i64> {
        Ok(settings::get(db, CURSOR)?.and_then(|text| text.parse().ok()).unwrap_or(0))
    };
    if app.store.read(|db| events::after(db, cursor(db)?, 1))?.is_empty() {
        return Ok(());
    }
    let mut more = true;
    while more {
        more = app.store.write(|db| {
            let batch = events::after(db, cursor(db)?, EVENTS_PER_TRANSACTION)?;
            let regrouping = jobs::all(db)?.iter().any(|job| job.kind == REGROUP.name);
            for event in &batch {
                if regrouping && event.kind == hooks::APPEARED && event.at > app.now() - MAX_WAIT_SECONDS {
                    return COLLECT.request(app, db, "", 1).map(|()| false);
                }
                notify(app, db, event)?;
                settings::set(db, CURSOR, &event.id.to_string())?;
            }
            Ok(batch.len() == EVENTS_PER_TRANSACTION)
        })?;
    }
    app.store.write(|db| {
        delivery::request_all(app, db)?;
        tickets::auto_file::request_all(app, db)
    })
}

fn notify(app: &App, db: &Db, event: &Event) -> Result {
    let notice = |kind, product: &str, title: &str, detail: String, url: String| Notice {
        id: 0,
        at: event.at,
        kind,
        product: product.into(),
        bug: None,
        title: title.into(),
        detail,
        url,
    };
    match event.kind.as_str() {
        FELL => {
            let Fall { repository, products, tools, collection, previous } = events::data(db, event.id)?;
            let url = format!("/covmanager/collections/diff/?ids={previous},{collection}");
            let products = if products.is_empty() { vec![repository] } else { products };
            products.iter().try_for_each(|product| {
                let notice =
                    notice(NoticeKind::CoverageFall, product, &event.summary, String::new(), url.clone());
                publish(db, &notice, tools.first().map(String::as_str))
            })
        }
        SILENT => {
            let Silence { fuzzer, product, tool, title } = events::data(db, event.id)?;
            let detail = "It has stopped reporting.".into();
            publish(
                db,
                &notice(NoticeKind::SilentFuzzer, &product, &title, detail, format!("/fleet/{fuzzer}/")),
                Some(&tool),
            )
        }
        hooks::APPEARED | REGRESSED | spikes::SPIKED => {
            let Some(bug) = bug_of(app, db, event)? else { return Ok(()) };
            let (mut product, mut tool) =
                (bug.products.first().cloned().unwrap_or_default(), bug.tools.first().cloned());
            let (kind, detail) = match event.kind.as_str() {
                hooks::APPEARED => (NoticeKind::NewBug, format!("Severity {}.", bug.severity.as_str())),
                spikes::SPIKED => (NoticeKind::Spike, event.detail.clone().unwrap_or_default()),
                _ => {
                    let regression: Regression = events::data(db, event.id)?;
                    (product, tool) = (regression.product, Some(regression.tool));
                    (NoticeKind::Regression, format!("It crashed on {}.", regression.version))
                }
            };
            publish(
                db,
                &Notice { bug: Some(bug.id), ..notice(kind, &product, &bug.title, detail, bug.page()) },
                tool.as_deref(),
            )
        }
        _ => Ok(()),
    }
}

/// `None` for a bug that is muted or has no crash left, and for a new one that proved to be known.
fn bug_of(app: &App, db: &Db, event: &Event) -> Result<Option<BugRow>> {
    let Some(id) = event.bug else { return Ok(None) };
    let bug = bugs::get(db, id)?;
    if bug.state == BugState::Ignored || bug.count == 0 || event.kind == hooks::APPEARED && bug.id != id {
        return Ok(None);
    }
    Ok(bug_rows::rows(db, Scope::EVERYTHING, &[bug.id], 0, app.now())?.pop())
}

fn publish(db: &Db, notice: &Notice, tool: Option<&str>) -> Result {
    let may_see = |scope: &Scope| {
        tool.map_or(scope.allows_product(&notice.product) && scope.tools.is_none(), |tool| {
            scope.allows(&notice.product, tool)
        })
    };
    let audience = watches::audience(db, &notice.product, notice.bug)?;
    let readers: Vec<i64> =
        audience.iter().filter(|(_, scope)| may_see(scope)).map(|(user, _)| *user).collect();
    notices::add(db, notice, tool, &readers)
}
