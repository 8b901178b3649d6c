//! Turns events into notices, each once.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::bugs::{BugRow, BugState};
use crashyard_shared::api::history::Event;
use crashyard_shared::api::notifications::{Notice, NoticeKind};

use super::{conversation, delivery};
use crate::error::Result;
use crate::ids::{NoticeId, UserId};
use crate::services::App;
use crate::services::bugs::news;
use crate::services::jobs::{Kind, Run};
use crate::store::Db;
use crate::store::bugs::{self, bug_rows};
use crate::store::events::{Logged, What};
use crate::store::notifications::{notices, watches};
use crate::store::what::{Fall, Silence};

pub const COLLECT: Kind = Kind { name: "notify", label: "Notifying" };

pub fn run(app: &App, _: &Run) -> Result {
    news::follow(app, &COLLECT, "notified_until", notify)?;
    app.store.write(|db| delivery::request_all(app, db))
}

fn notify(db: &Db, logged @ Logged { event, what, .. }: &Logged) -> Result {
    let notice = |kind, product: &str, title: &str, detail: String, url: String| Notice {
        id: NoticeId(0),
        at: event.at,
        kind,
        product: product.into(),
        bug: None,
        title: title.into(),
        detail,
        url,
    };
    match what {
        What::CoverageFell(Fall { repository, products, tools, collection, previous }) => {
            let url = format!("/covmanager/collections/diff/?ids={previous},{collection}");
            let products = if products.is_empty() { std::slice::from_ref(repository) } else { products };
            products.iter().try_for_each(|product| {
                let notice =
                    notice(NoticeKind::CoverageFall, product, &event.summary, String::new(), url.clone());
                publish(db, &notice, tools.first().map(String::as_str))
            })
        }
        What::FellSilent(Silence { fuzzer, product, tool, title }) => {
            let detail = "It has stopped reporting.".into();
            publish(
                db,
                &notice(NoticeKind::SilentFuzzer, product, title, detail, format!("/fleet/{fuzzer}/")),
                Some(tool),
            )
        }
        What::Appeared(_) | What::Regressed(_) | What::Doubted(_) | What::Spiked => {
            let Some(bug) = bug_of(db, event, what)? else { return Ok(()) };
            let (mut product, mut tool) =
                (bug.products.first().cloned().unwrap_or_default(), bug.tools.first().cloned());
            let (kind, detail) = match what {
                What::Spiked => (NoticeKind::Spike, event.detail.clone().unwrap_or_default()),
                What::Regressed(regression) => {
                    (product, tool) = (regression.product.clone(), Some(regression.tool.clone()));
                    let caveat = event.detail.as_ref().map(|caveat| format!(" {caveat}")).unwrap_or_default();
                    (NoticeKind::Regression, format!("It crashed on {}.{caveat}", regression.version))
                }
                What::Doubted(crash) => {
                    (product, tool) = (crash.product.clone(), Some(crash.tool.clone()));
                    let caveat = event.detail.as_deref().unwrap_or_default();
                    (NoticeKind::DoubtedFix, format!("It crashed again after its fix. {caveat}"))
                }
                _ => (NoticeKind::NewBug, format!("Severity {}.", bug.severity.as_str())),
            };
            publish(
                db,
                &Notice { bug: Some(bug.id), ..notice(kind, &product, &bug.title, detail, bug.id.page()) },
                tool.as_deref(),
            )
        }
        _ => conversation::tell(db, logged),
    }
}

/// `None` for a bug that is muted or has no crash left, and for a new one that proved to be known.
fn bug_of(db: &Db, event: &Event, what: &What) -> Result<Option<BugRow>> {
    let Some(id) = event.bug else { return Ok(None) };
    let bug = bugs::get(db, id)?;
    if bug.state == BugState::Ignored || bug.count == 0 || matches!(what, What::Appeared(_)) && bug.id != id {
        return Ok(None);
    }
    bug_rows::brief(db, bug.id)
}

fn publish(db: &Db, notice: &Notice, tool: Option<&str>) -> Result {
    let may_see = |scope: &Scope| {
        tool.map_or(scope.has_whole(&notice.product), |tool| scope.allows(&notice.product, tool))
    };
    let audience = watches::audience(db, &notice.product, notice.bug)?;
    let readers: Vec<UserId> =
        audience.iter().filter(|(_, scope)| may_see(scope)).map(|(user, _)| *user).collect();
    notices::add(db, notice, tool, &readers)
}
