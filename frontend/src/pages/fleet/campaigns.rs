use crashyard_shared::api::fleet::{Campaign, ListCampaigns};

use crate::parts::filters::{PRODUCT, TOOL, facet_filters, nothing_received};
use crate::prelude::*;

const BIAS: &str = "These estimates take every run as a fresh random draw. A greybox fuzzer is not: it builds on its finds, and \
    drops crashes that look like earlier ones. None of them covers code that the harness cannot reach. Read them as trends, beside the coverage.";

pub fn page() -> AnyView {
    let campaigns = load(|| ListCampaigns { product: query::get("product"), tool: query::get("tool") });
    view! {
        {super::header("When to stop")}
        <div class="filters">{facet_filters(&[PRODUCT, TOOL])}</div>
        {campaigns.view(|found| match found.campaigns.len() {
            0 if is_filtered(&["product", "tool"]) => view! { <Empty title="This tool has found nothing in this product" /> }.into_any(),
            0 => nothing_received(),
            _ => view! { {notice(Tone::Neutral, BIAS)}<div class="halves">{each(&found.campaigns, campaign)}</div> }.into_any(),
        })}
    }
    .into_any()
}

fn campaign(it: &Campaign) -> AnyView {
    let labels = super::time_labels(it.curve.start, it.curve.step_seconds, it.curve.bugs.len());
    let body = view! {
        <dl class="stats">
            {fact("Bugs", count(it.bugs))}
            {fact("Crashes", count(it.crashes))}
            {fact("Seen only once", count(it.singletons))}
            {fact("Last new bug", ago_or_dash(it.last_new_bug))}
        </dl>
        {line_chart(&labels, &[series("Bugs found", Tone::Accent, it.curve.bugs.clone())], count)}
        {when(it.thin && it.crashes > 0, || notice(Tone::Warn, "Too few crashes, or too few repeats among them, to estimate the bugs that are left."))}
        <dl class="facts">
            {when(!it.thin, || from_crashes(it))}
            {each(it.new_bug_one_in, |odds| fact("Residual risk", format!("At most 1 execution in {} finds a new bug, with 95% confidence.", compact(odds))))}
            {each(it.new_coverage_one_in, |odds| fact("New coverage", format!("At most 1 execution in {} reaches new code.", compact(odds))))}
        </dl>
    };
    view! { <Panel title=format!("{} under {}", it.product, it.tool)>{body}</Panel> }.into_any()
}

fn from_crashes(it: &Campaign) -> AnyView {
    let one_in = |per_million: Option<i64>| count(1_000_000 / per_million.unwrap_or_default().max(1));
    let bound = one_in(it.new_bugs_per_million_crashes_bound);
    let next = match it.singletons {
        0 => format!(
            "Every bug has been seen again. At most 1 crash in {bound} will be a new one (Good-Turing)."
        ),
        _ => format!(
            "About 1 crash in {} will be a new bug, and at most 1 in {bound} (Good-Turing).",
            one_in(it.new_bugs_per_million_crashes)
        ),
    };
    let unseen = each(&it.unseen_bugs, |it| {
        fact(
            "Bugs not seen yet",
            format!(
                "About {}, likely from {} to {}. Far rarer bugs leave no trace in this (Chao1).",
                it.estimate, it.low, it.high
            ),
        )
    });
    vec![fact("The next crash", next), unseen].into_any()
}
