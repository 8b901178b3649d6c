//! The page of a bug, with all that it has.
//!
//! It is polled, so each part is drawn from only what it shows, and what a person has begun (a
//! comment, ticks, a dialog) lives outside those parts.

pub mod addresses;
mod comments;
mod evidence;
mod figures;
mod life;
mod paths;
mod replays;
mod signatures;
mod similar;
mod ticket;
pub mod triage;

use crashyard_shared::api::buckets::Bucket;
use crashyard_shared::api::bugs::{BugDetail, GetBug};
use crashyard_shared::api::crashes::{CrashDetail, GetCrash, ListCrashes};
use crashyard_shared::api::groups::GetVariants;
use crashyard_shared::api::lifecycle::{GetLifecycle, Lifecycle};
use crashyard_shared::api::repro::GetBugRepro;
use crashyard_shared::api::tasks::ListTasks;

use crate::app::router;
use crate::parts::crash_table::{crash_table, export_crashes, order_filter};
use crate::parts::history::history;
use crate::parts::marks::{bug_crumbs, crash_href};
use crate::parts::stack::report_panels;
use crate::parts::testcase::testcase_panel;
use crate::prelude::*;

/// What the parts of the page share.
#[derive(Clone, Copy)]
struct Bug {
    id: BugId,
    detail: Loaded<BugDetail>,
    lifecycle: Loaded<Lifecycle>,
    /// The bucket at whose address the page is. It comes first.
    front: Option<Loaded<Bucket>>,
    /// Whether the dialog that changes it is open.
    editing: RwSignal<bool>,
}

impl Bug {
    /// Whether the user may change what it is made of, mute or report it: that takes seeing all of its crashes.
    fn is_in_reach(self) -> bool {
        can(Permission::Triage) && untrack(|| self.detail.get()).is_some_and(|detail| detail.bug.whole)
    }
}

pub fn page(id: BugId, front: Option<Loaded<Bucket>>) -> AnyView {
    set_title(&format!("Bug {id}"));
    let detail = load(move || GetBug { id }).poll(5);
    let bug = Bug {
        id,
        detail,
        lifecycle: load(move || GetLifecycle { id }).poll(5),
        front,
        editing: RwSignal::new(false),
    };
    let content = detail.part(
        |detail| (detail.bug.id, detail.bug.whole),
        move |&(now, _)| {
            if now == id {
                return content(bug);
            }
            if bug.editing.get_untracked() {
                toast_error(&format!("Bug {id} has been merged into bug {now}. Your change was not made."));
            }
            move_draft(&comments::draft_name(id), &comments::draft_name(now));
            // A bucket's address stays, and follows the bucket by itself.
            when(front.is_none(), || addresses::lead_to(now))
        },
    );
    vec![detail.status(), content].into_any()
}

fn content(bug: Bug) -> AnyView {
    let tab = Memo::new(|_| query::get("tab").unwrap_or_default());
    let body = live(move || {
        let tab = tab.get();
        untrack(|| match &*tab {
            "crashes" => crashes(bug.id),
            "history" => {
                view! { <div class="stack narrow">{comments::form(bug.id)}{history(Some(bug.id))}</div> }
                    .into_any()
            }
            _ => overview(bug),
        })
    });
    signatures::shortcuts(bug);
    view! {
        {header(bug)}
        {bug.detail.view_quietly(|detail| figures::summary(&detail.bug))}
        {tabs("tab", &[("", "Overview"), ("crashes", "Crashes"), ("history", "History")])}
        {body}
    }
    .into_any()
}

fn header(bug: Bug) -> AnyView {
    let id = bug.id;
    let (buttons, dialog) = triage::controls(bug);
    let header = bug.detail.part(
        |detail| detail.bug.title.clone(),
        move |title| {
            let actions = vec![buttons.call(), signatures::make_button(bug)];
            let header = view! { <PageHeader title=title.clone() crumbs=bug_crumbs(id, &router::path())>{actions}</PageHeader> };
            set_title(&format!("Bug {id}: {title}"));
            header
        },
    );
    view! { <div class="bug-header">{header}</div>{dialog} }.into_any()
}

fn overview(bug: Bug) -> AnyView {
    let id = bug.id;
    let repro = load(move || GetBugRepro { id }).poll(30);
    let tasks = load(move || ListTasks { product: None, bug: Some(id), limit: Some(5) }).poll(10);
    let (sample, evidence) = (sample(bug), evidence::load_for(bug, repro, tasks));
    let variants = load(move || GetVariants { id }).poll(10);
    let testcase = sample.view_quietly(|sample| {
        let source = link(&crash_href(sample.crash.id), &format!("crash {}", sample.crash.id));
        view! {
            {testcase_panel("Best testcase", sample)}
            <p class="muted">"From "{source}", which has the full logs."</p>
        }
    });
    view! {
        {life::panel(bug, evidence, tasks)}
        <div class="columns">
            <div class="stack">
                {each(bug.front, signatures::panel)}
                {evidence::verdict_panel(evidence)}
                {sample.view(|sample| report_panels(sample.crash.id, &sample.report))}
                {testcase}
                {replays::panel(repro)}
                {paths::panel(variants, bug.is_in_reach())}
                {similar::panel(variants, bug.is_in_reach())}
                {signatures::others(bug)}
            </div>
            <div class="stack">
                {evidence::fixes_panel(bug)}
                {ticket::panel(bug)}
                {comments::panel(id)}
                {bug.detail.part(|detail| detail.hourly.clone(), |hourly| figures::activity(hourly))}
                {evidence::ranges_panel(evidence)}
                {bug.detail.view_quietly(figures::breakdown)}
            </div>
        </div>
    }
    .into_any()
}

/// Without a testcase the server names the newest crash. The stack that is being read stays, unless
/// the bug has lost crashes.
fn sample(bug: Bug) -> Loaded<CrashDetail> {
    let shown = Memo::new(move |before: Option<&Option<(CrashId, i64)>>| {
        let detail = bug.detail.get()?;
        let (newest, count) = (detail.sample_crash?, detail.bug.count);
        let kept = before.copied().flatten().filter(|it| detail.bug.best_testcase.is_none() && it.1 <= count);
        Some((kept.map_or(newest, |it| it.0), count))
    });
    load_if(move || Some(GetCrash { id: shown.get()?.0 }))
}

fn crashes(bug: BugId) -> AnyView {
    let request = move || ListCrashes {
        bug: Some(bug),
        sort: query::choice("sort"),
        after: query::get(query::CURSOR),
        ..Default::default()
    };
    let list = load(request).poll(5).view(|page| match page.crashes.len() {
        0 => view! { <Empty title="No stored crashes" /> }.into_any(),
        _ => vec![crash_table(&page.crashes), pager(page.total, "crash", page.next.as_deref())].into_any(),
    });
    view! {
        <div class="row spread">
            <div class="filters">
                {order_filter()}
                {link_button("quiet", &format!("/crashmanager/crashes/?bug={bug}"), "More filters")}
            </div>
            <div class="row">{live(move || export_crashes(request()))}</div>
        </div>
        {list}
    }
    .into_any()
}
