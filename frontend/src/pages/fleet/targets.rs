use crashyard_shared::api::corpora::DeleteCorpus;
use crashyard_shared::api::coverage::Tally;
use crashyard_shared::api::targets::{FuzzTarget, FuzzTargets, Health, ListFuzzTargets};

use crate::pages::coverage::figures::{fraction, share};
use crate::prelude::*;

const COLUMNS: &[Column] = &[
    column("Target", "grow"),
    column("Health", ""),
    column("Product", "wide"),
    column("Builds", "wider"),
    column("Corpus", "num wide"),
    column("Size", "num wider"),
    column("Pruned", "widest"),
    column("Fuzzers", "num wide"),
    column("Execs/s", "num wide"),
    column("Coverage", "num"),
];

const STRAY_COLUMNS: &[Column] = &[
    column("Corpus", "grow"),
    column("Product", ""),
    column("Inputs", "num wide"),
    column("Size", "num wide"),
    column("", ""),
];

pub fn page() -> AnyView {
    let found = load(|| ListFuzzTargets { product: query::get("product") }).poll(10);
    view! {
        {super::header("Targets")}
        <div class="filters">{super::product_filter()}</div>
        {found.view(|found| if found.targets.is_empty() { empty() } else { list(found) })}
    }
    .into_any()
}

fn empty() -> AnyView {
    view! {
        <Empty title="No targets here">
            <p>"Push a folder of fuzz targets, with your product's name for P."</p>
            {copyable(super::PUSH)}
            <p>"Then fuzz them, on as many machines as you like."</p>
            {copyable(FUZZ)}
        </Empty>
    }
    .into_any()
}

const FUZZ: &str = "crashyard fuzz --product P";

fn list(found: &FuzzTargets) -> AnyView {
    let unmeasured = when(!found.without_repository.is_empty(), || {
        let text = format!(
            "The coverage build of {} is not measured, since no repository has its source. ",
            found.without_repository.join(", ")
        );
        let remedy =
            when(sees_all() && can(Permission::Admin), || link("/settings/repositories/", "Add one"));
        view! { <Notice tone=Tone::Warn><p>{text}{remedy}</p></Notice> }
    });
    let (strays, built): (Vec<_>, Vec<_>) = found.targets.iter().partition(|it| it.sanitizers.is_empty());
    let idle = when(!built.is_empty() && built.iter().all(|it| it.health == Health::Idle), || {
        view! { <p class="muted">"Nothing fuzzes these. Run this, with the product's name for P."</p>{copyable(FUZZ)} }
    });
    let faults = each(found.targets.iter().filter(|it| !it.detail.is_empty()), |it| {
        let (title, printed) =
            (format!("{} of {} is {}", it.name, it.product, it.health.as_str()), super::printed(&it.detail));
        view! { <Panel title flush=true>{printed}</Panel> }
    });
    let targets = if built.is_empty() { empty() } else { table(COLUMNS, each(built, row)) };
    let strays = when(!strays.is_empty(), || {
        let rows = table(STRAY_COLUMNS, each(strays.iter().copied(), |it| stray(it, found.may_push)));
        view! {
            <h2>"Corpora without a target"</h2>
            <p class="muted">"None of the newest builds has a target of that name. It may be mistyped, gone, or still to come."</p>
            {rows}
        }
    });
    vec![unmeasured, targets, idle, faults, strays].into_any()
}

fn stray(stray: &FuzzTarget, may_delete: bool) -> AnyView {
    let (product, target) = (stray.product.clone(), stray.name.clone());
    let corpus = stray.corpus.clone().unwrap_or_default();
    let delete = when(may_delete, || {
        let question = format!(
            "The corpus {target} of {product}, with {}, is deleted for good.",
            plural(corpus.inputs, "input")
        );
        let request = DeleteCorpus { product: product.clone(), target: target.clone() };
        let delete = move || send(request.clone(), |_| toast("The corpus is deleted"));
        view! { <ConfirmButton class="small" label="Delete" question on_confirm=delete /> }
    });
    view! {
        <tr>
            {cell("grow", view! { <strong title=format!("{target} of {product}")>{target.clone()}</strong> })}
            {cell("", product.clone())}
            {cell("num wide", count(corpus.inputs))}
            {cell("num wide", bytes(corpus.bytes))}
            {cell("", delete)}
        </tr>
    }
    .into_any()
}

fn row(target: &FuzzTarget) -> AnyView {
    let tone = match target.health {
        Health::Broken | Health::CrashingAtStart => Tone::Bad,
        Health::Stalled => Tone::Warn,
        Health::Idle => Tone::Neutral,
        Health::Healthy => Tone::Good,
    };
    let figure = |text: Option<String>| text.map_or_else(dash, |text| styled("", &text));
    let (corpus, runs) = (target.corpus.as_ref(), target.fuzzers > 0);
    let coverage = target.coverage.as_ref().map_or_else(dash, |it| {
        let lines = Tally { covered: it.lines_covered, total: it.lines_total };
        let page = format!("/covmanager/collections/{}/browse/", it.collection);
        view! { <span title=format!("{} lines, {}", fraction(lines), date(it.at))>{link(&page, &share(lines))}</span> }.into_any()
    });
    view! {
        <tr>
            {cell("grow", view! { <strong title=format!("{} of {}", target.name, target.product)>{target.name.clone()}</strong> })}
            {cell("", badge(tone, target.health.as_str()))}
            {cell("wide", target.product.clone())}
            {cell("wider", styled("", &target.sanitizers.join(", ")))}
            {cell("num wide", figure(corpus.map(|it| count(it.inputs))))}
            {cell("num wider", figure(corpus.map(|it| bytes(it.bytes))))}
            {cell("widest", ago_or_dash(corpus.and_then(|it| it.pruned)))}
            {cell("num wide", figure(runs.then(|| count(target.fuzzers))))}
            {cell("num wide", figure(runs.then(|| count(target.executions_per_second))))}
            {cell("num", coverage)}
        </tr>
    }
    .into_any()
}
