//! A bug's fixes, whether they held, and the commits between which the bug came and went.

use crashyard_shared::api::builds::{short_version, version_in_words};
use crashyard_shared::api::lifecycle::{
    Evidence, Finding, Fix, GetEvidence, PathEvidence, PathState, Topic, Verdict, VersionRange, Weight,
};
use crashyard_shared::api::repro::BugRepro;
use crashyard_shared::api::tasks::TaskPage;

use super::Bug;
use crate::parts::marks::crash_href;
use crate::prelude::*;

/// It is too dear to poll, so it is asked for again only when the bug's state, fixes, replays or tasks change,
/// or when one with a fix crashes for the first time since the page was opened.
pub fn load_for(
    Bug { id, detail, lifecycle, .. }: Bug,
    repro: Loaded<BugRepro>,
    tasks: Loaded<TaskPage>,
) -> Loaded<Evidence> {
    // After the tasks, or one that ends between the two answers would go unnoticed.
    let has_answer = move || tasks.get().is_some() || tasks.error().is_some();
    let evidence = load_if(move || has_answer().then_some(GetEvidence { id })).costly();
    Effect::new(move |before: Option<Option<Vec<i64>>>| {
        let now = tasks
            .get()
            .map(|page| page.tasks.iter().filter_map(|it| Some([it.id.0, it.ended?])).flatten().collect());
        if before.flatten().is_some_and(|before| Some(&before) != now.as_ref()) {
            evidence.reload();
        }
        now
    });
    let first_count = StoredValue::new(None);
    Effect::new(move |before: Option<Option<_>>| {
        let now = detail.get().zip(lifecycle.get()).zip(repro.get()).map(|((detail, life), repro)| {
            first_count.update_value(|count| _ = count.get_or_insert(detail.bug.count));
            let has_crashed = !life.fixes.is_empty() && first_count.get_value() != Some(detail.bug.count);
            (detail.bug.state, life.fixes.clone(), repro.results.clone(), has_crashed)
        });
        if before.flatten().is_some_and(|before| Some(&before) != now.as_ref()) {
            evidence.reload();
        }
        now
    });
    evidence
}

pub fn fixes_panel(bug: Bug) -> AnyView {
    bug.lifecycle.part(
        |lifecycle| (lifecycle.fixes.clone(), lifecycle.unfixed.clone()),
        |(fixes, unfixed)| {
            let lines =
                vec![each(fixes, fix), each(unfixed, |product| fact(product, styled("warn", "Not fixed")))];
            when(!fixes.is_empty(), || view! { <Panel title="Fixes"><dl class="facts">{lines}</dl></Panel> })
        },
    )
}

fn fix(fix: &Fix) -> AnyView {
    let fixed = fix
        .version
        .as_ref()
        .map_or("Fixed".to_owned(), |version| format!("Fixed in {}", short_version(version)));
    let back = each(
        &fix.regressed_on,
        |version| view! { <p class="bad">{format!("Crashed on {}", short_version(version))}</p> },
    );
    fact(
        if fix.product.is_empty() { "Any product" } else { &fix.product },
        view! { {fixed}" "<span class="muted">{ago(fix.at)}</span>{back} },
    )
}

/// Only for a bug that someone has called fixed.
pub fn verdict_panel(evidence: Loaded<Evidence>) -> AnyView {
    evidence.view_quietly(|evidence| when(evidence.verdict != Verdict::Open, || verdict(evidence)))
}

fn verdict(evidence: &Evidence) -> AnyView {
    let tone = match evidence.verdict {
        Verdict::Proven | Verdict::Likely => Tone::Good,
        Verdict::NotFixed => Tone::Bad,
        Verdict::Hidden => Tone::Warn,
        Verdict::Open | Verdict::Unproven => Tone::Neutral,
    };
    let (summary, findings) = (notice(tone, &evidence.summary), each(&evidence.findings, finding));
    let caveats = each(&evidence.caveats, |caveat| view! { <p>{caveat.clone()}</p> });
    let builds = when(!evidence.caveats.is_empty(), || {
        fact("Builds", view! { <div class="stack tight">{caveats}</div> })
    });
    let paths = when(!evidence.paths.is_empty(), || {
        fact("Paths", view! { <div class="stack">{each(&evidence.paths, path)}</div> })
    });
    view! { <Panel title="Is it really fixed?">{summary}<dl class="facts findings">{findings}{builds}{paths}</dl></Panel> }.into_any()
}

fn path(path: &PathEvidence) -> AnyView {
    let mark = match path.state {
        PathState::Crashes => badge(Tone::Bad, "crashes"),
        PathState::OtherCrash => badge(Tone::Warn, "other crash"),
        PathState::Untested => badge(Tone::Neutral, "untested"),
        PathState::NoTestcase => badge(Tone::Neutral, "no testcase"),
        PathState::Fixed => badge(Tone::Good, "fixed"),
    };
    let example = path.crash.filter(|_| matches!(path.state, PathState::Crashes | PathState::OtherCrash));
    let lead = if path.alike == 1 { ": " } else { ", such as " };
    let example = each(example, |id| view! { {lead}{link(&crash_href(id), &format!("crash {id}"))} });
    view! { <div><p>{mark}" "{styled("mono", &path.name())}</p><p class="muted">{path.in_words()}{example}</p></div> }.into_any()
}

fn finding(finding: &Finding) -> AnyView {
    let topic = match finding.topic {
        Topic::Replay => "Replay",
        Topic::Fuzzing => "Fuzzing",
        Topic::Coverage => "Coverage",
    };
    let mark = match finding.weight {
        Weight::For => badge(Tone::Good, "for"),
        Weight::Against => badge(Tone::Bad, "against"),
        Weight::Neither => badge(Tone::Neutral, "open"),
    };
    fact(topic, view! { {mark}" "{finding.text.clone()} })
}

pub fn ranges_panel(evidence: Loaded<Evidence>) -> AnyView {
    evidence.view_quietly(|evidence| {
        let came = match evidence
            .introduced
            .as_ref()
            .filter(|_| evidence.life.as_ref().is_some_and(|it| it.bisected))
        {
            Some(range) if range.exact => "Introduced by",
            Some(_) => "Introduced no later than",
            None => "First seen in",
        };
        let went = match &evidence.fixed {
            Some(range) if range.exact && evidence.verdict == Verdict::NotFixed => "Had been fixed by",
            _ if evidence.verdict == Verdict::NotFixed => "Said to be fixed in",
            Some(range) if range.exact => "Fixed by",
            _ => "Fixed in",
        };
        let returned = evidence.life.as_ref().map_or(&None, |life| &life.returned);
        let back = match returned {
            Some(range) if range.exact => "Brought back by",
            _ => "Brought back no later than",
        };
        let ranges = [(came, &evidence.introduced), (went, &evidence.fixed), (back, returned)];
        let product = each(&evidence.product, |name| styled("muted", &format!("Of {name}")));
        let list = each(ranges, |(label, it)| each(it, |it| range(label, it)));
        when(
            evidence.introduced.is_some() || evidence.fixed.is_some(),
            || view! { <Panel title="Versions">{product}{list}</Panel> },
        )
    })
}

fn range(label: &'static str, range: &VersionRange) -> AnyView {
    let commits = each(&range.commits, |commit| {
        view! { <p class="clip" title=format!("{}, {}", commit.author, date(commit.at))>{styled("mono muted", short_version(&commit.id))}" "{commit.summary.clone()}</p> }
    });
    let number =
        format!("{}{}", if range.more { "over " } else { "" }, plural(range.commits.len() as i64, "commit"));
    view! {
        <div class="stack tight">
            <p>{label}" "<strong title=range.until.clone()>{version_in_words(&range.until).to_owned()}</strong>{each(&range.after, |after| styled("muted", &format!(", after {}", version_in_words(after))))}</p>
            {each(range.commit(), |commit| styled("muted", &format!("Written by {}", commit.author)))}
            {when(!range.commits.is_empty(), || view! { <details open={range.commits.len() <= 5}><summary>{number}</summary>{commits}</details> })}
        </div>
    }
    .into_any()
}
