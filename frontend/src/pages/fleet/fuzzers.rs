use crashyard_shared::api::builds::short_version;
use crashyard_shared::api::fleet::{
    Fleet, ForgetFuzzer, Fuzzer, FuzzerState, GetFuzzer, ListFuzzers, Samples,
};

use crate::prelude::*;

const COLUMNS: &[Column] = &[
    column("Fuzzer", "grow"),
    column("State", ""),
    column("Product", "wide"),
    column("Target", "wider"),
    column("Tool", "wide"),
    column("Execs/s", "num"),
    column("Corpus", "num wide"),
    column("Edges", "num wide"),
    column("Last find", "wide"),
    column("Heard", "wider"),
];
const PAGE_FUZZERS: u32 = 100;

fn period_filter() -> AnyView {
    select_filter("hours", "Period", || {
        options(&[("3", "3 hours"), ("", "24 hours"), ("168", "7 days"), ("2160", "90 days")])
    })
}

pub fn page() -> AnyView {
    let fleet = load(|| ListFuzzers {
        product: query::get("product"),
        tool: query::get("tool"),
        hours: query::parse("hours"),
        state: FuzzerState::ALL
            .into_iter()
            .find(|state| query::get("state").as_deref() == Some(state.as_str())),
        after: query::get(query::CURSOR),
        limit: Some(PAGE_FUZZERS),
    })
    .poll(10);
    let choices = move |list: fn(&Fleet) -> &[String]| {
        move || fleet.get().map_or_else(Vec::new, |it| plain_options(list(&it)))
    };
    view! {
        {super::header("Fuzzers")}
        <div class="filters">
            {select_filter("product", "Product", choices(|fleet| &fleet.products))}
            {select_filter("tool", "Tool", choices(|fleet| &fleet.tools))}
            {select_filter("state", "State", || plain_options(&FuzzerState::ALL.map(|state| state.as_str().to_owned())))}
            {period_filter()}
        </div>
        {fleet.view(|fleet| if is_empty(fleet) { empty() } else { overview(fleet) })}
    }
    .into_any()
}

fn is_empty(Fleet { totals, fuzzers, .. }: &Fleet) -> bool {
    fuzzers.is_empty() && totals.running + totals.stalled + totals.silent + totals.ended == 0
}

fn empty() -> AnyView {
    view! {
        <Empty title="No fuzzer reports here">
            <p>"Run this beside AFL++. It sends its statistics with its crashes."</p>
            {copyable("crashyard watch out/ -- ./target @@")}
            <p>"libFuzzer only prints its statistics, so start it like this."</p>
            {copyable("crashyard run --restart -- ./fuzzer corpus")}
        </Empty>
    }
    .into_any()
}

fn overview(fleet: &Fleet) -> AnyView {
    let figure = |number: i64, class| styled(if number > 0 { class } else { "" }, &count(number));
    let mut shown: Vec<&Fuzzer> = fleet.fuzzers.iter().collect();
    // On one page of several, the troubled ones at its top would pass for all that there are.
    if shown.len() as i64 == fleet.total {
        let order = [FuzzerState::Silent, FuzzerState::Stalled, FuzzerState::Running, FuzzerState::Ended];
        shown.sort_by_key(|fuzzer| order.iter().position(|state| *state == fuzzer.state));
    }
    view! {
        <dl class="stats">
            {fact("Running", figure(fleet.totals.running, ""))}
            {fact("Stalled", figure(fleet.totals.stalled, "warn"))}
            {fact("Silent", figure(fleet.totals.silent, "bad"))}
            {fact("Executions a second", compact(fleet.totals.executions_per_second))}
        </dl>
        {charts(&fleet.samples)}
        {when(!fleet.fuzzers.is_empty(), || table(COLUMNS, each(shown, row)))}
        {pager(fleet.total, "fuzzer", fleet.next.as_deref())}
    }
    .into_any()
}

fn charts(samples: &Samples) -> AnyView {
    // The chart begins with the first report.
    let all = [
        ("Executions a second", &samples.executions_per_second),
        ("Corpus size", &samples.corpus_size),
        ("Edges", &samples.edges),
    ];
    let first = all
        .iter()
        .filter_map(|(_, values)| values.iter().position(Option::is_some))
        .min()
        .unwrap_or_default();
    let last = all
        .iter()
        .filter_map(|(_, values)| values.iter().rposition(Option::is_some))
        .max()
        .unwrap_or_default();
    let end = if last + 2 >= samples.edges.len() { last + 1 } else { samples.edges.len() };
    let labels = super::time_labels(
        samples.start + first as i64 * samples.step_seconds,
        samples.step_seconds,
        end - first,
    );
    let panels = each(all, |(title, values)| {
        let values = values[first..end].to_vec();
        let draw = if labels.len() < 4 { bar_chart } else { line_chart };
        let chart = draw(&labels, &[Series { name: title.to_owned(), tone: Tone::Accent, values }], compact);
        view! { <Panel title>{chart}</Panel> }
    });
    view! { <div class="cards">{panels}</div> }.into_any()
}

fn state_badge(state: FuzzerState) -> AnyView {
    let tone = match state {
        FuzzerState::Running => Tone::Good,
        FuzzerState::Stalled => Tone::Warn,
        FuzzerState::Silent => Tone::Bad,
        FuzzerState::Ended => Tone::Neutral,
    };
    badge(tone, state.as_str())
}

fn number(value: Option<i64>) -> AnyView {
    value.map_or_else(dash, |value| styled("", &count(value)))
}

/// One that has stopped has none.
fn speed(fuzzer: &Fuzzer) -> Option<i64> {
    fuzzer.statistics.executions_per_second.filter(|_| fuzzer.state.is_at_work())
}

fn name(fuzzer: &Fuzzer) -> String {
    format!("{} {}", fuzzer.machine, fuzzer.name)
}

fn row(fuzzer: &Fuzzer) -> AnyView {
    view! {
        <tr>
            {cell("grow", row_link(&format!("/fleet/{}/", fuzzer.id), &name(fuzzer)))}
            {cell("", state_badge(fuzzer.state))}
            {cell("wide", format!("{} {}", fuzzer.product, short_version(&fuzzer.version)))}
            {cell("wider", fuzzer.target.clone())}
            {cell("wide", fuzzer.tool.clone())}
            {cell("num", number(speed(fuzzer)))}
            {cell("num wide", number(fuzzer.statistics.corpus_size))}
            {cell("num wide", number(fuzzer.statistics.edges))}
            {cell("wide", ago_or_dash(fuzzer.last_find))}
            {cell("wider", ago(fuzzer.last_seen))}
        </tr>
    }
    .into_any()
}

pub fn detail(id: FuzzerId) -> AnyView {
    load(move || GetFuzzer { id, hours: query::parse("hours") }).poll(30).view(move |detail| {
        let fuzzer = &detail.fuzzer;
        let forget = move || send(ForgetFuzzer { id }, |_| navigate("/fleet/"));
        let question = format!(
            "This fuzzer and its charts leave the fleet's list until it reports again. Its {} still count.",
            plural(fuzzer.total_executions, "execution")
        );
        let about = format!("{} on {} {} {}", fuzzer.tool, fuzzer.product, short_version(&fuzzer.version), fuzzer.target);
        view! {
            <PageHeader title=name(fuzzer) about crumbs=vec![crumb("Fleet", "/fleet/")]>
                {period_filter()}
                {when(can(Permission::Triage), || view! { <ConfirmButton label="Forget" question on_confirm=forget /> })}
            </PageHeader>
            <dl class="stats">
                {fact("State", state_badge(fuzzer.state))}
                {fact("Executions", if fuzzer.total_executions > 0 { styled("", &compact(fuzzer.total_executions)) } else { dash() })}
                {fact("A second", number(speed(fuzzer)))}
                {fact("Last find", ago_or_dash(fuzzer.last_find))}
                {fact("Heard", ago(fuzzer.last_seen))}
                {each(fuzzer.new_coverage_one_in, |odds| fact("Chance of new coverage", format!("under 1 in {} executions", compact(odds))))}
            </dl>
            {charts(&detail.samples)}
        }
    })
}
