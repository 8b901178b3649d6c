//! A bug's life as a line, and a worker's last check for a fix.

use crashyard_shared::api::builds::short_version;
use crashyard_shared::api::lifecycle::{CheckResult, Evidence, FixCheck};
use crashyard_shared::api::tasks::TaskPage;
use crashyard_shared::life::{Progress, Step, steps};

use super::Bug;
use crate::parts::marks::crash_href;
use crate::prelude::*;

/// Only once a worker has taken the bug up: without one, most steps would stay open for ever.
pub fn panel(bug: Bug, evidence: Loaded<Evidence>, tasks: Loaded<TaskPage>) -> AnyView {
    let has_tasks = Memo::new(move |_| tasks.get().is_some_and(|page| !page.tasks.is_empty()));
    evidence.view_quietly(move |evidence| {
        when(evidence.life.is_some() || has_tasks.get(), || {
            let (detail, lifecycle) = untrack(|| (bug.detail.get(), bug.lifecycle.get()));
            let found = detail.and_then(|it| it.bug.first_seen).map(date).unwrap_or_default();
            let line = each(steps(evidence, lifecycle.as_ref().map_or(&[], |it| &it.fixes), found), step);
            let check = each(evidence.life.as_ref().and_then(|life| life.check.as_ref()), check);
            let actions = link(&format!("/fleet/workers/?bug={}", bug.id), "Tasks");
            let title = evidence.product.as_ref().map_or("Life".into(), |name| format!("Life in {name}"));
            view! { <Panel title actions><ol class="life">{line}</ol>{check}</Panel> }
        })
    })
}

fn step(step: Step) -> AnyView {
    let (class, mark, spoken) = match step.progress {
        Progress::Shown => ("shown", icon("check"), ""),
        Progress::Open => ("open", nothing(), " (open)"),
        Progress::Refuted => ("refuted", icon("close"), ""),
    };
    let commit = each(step.commit, |commit| {
        view! {
            <p>{styled("mono", short_version(&commit.id))}" by "{commit.author.clone()}</p>
            <p class="muted">{commit.summary.clone()}</p>
        }
    });
    view! {
        <li class=class>
            <span class="life-mark">{mark}</span>
            <div><strong>{step.name}</strong>{styled("for-readers", spoken)}{commit}<p class="muted">{step.text}</p></div>
        </li>
    }
    .into_any()
}

fn check(check: &FixCheck) -> AnyView {
    let tone = match check.result {
        CheckResult::Bypassed => Tone::Bad,
        CheckResult::OtherCrash | CheckResult::Unreached | CheckResult::CannotTell => Tone::Warn,
        // Even a proof: the bug may have come back since.
        CheckResult::Crashes | CheckResult::Clean | CheckResult::Proven => Tone::Neutral,
    };
    let input = each(
        check.crash,
        |id| view! { " The input is that of "{link(&crash_href(id), &format!("crash {id}"))}"." },
    );
    view! {
        <p class="life-check">
            {styled("muted", &format!("Checked on {}: ", check.build))}
            {badge(tone, check.result.in_words())}" "{check.text.clone()}{input}
        </p>
    }
    .into_any()
}
