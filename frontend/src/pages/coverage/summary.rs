//! A collection's origin, its totals under each report configuration, and what its import noticed.

use crashyard_shared::api::coverage::{CollectionDetail, ConfigurationTotals, GetCollectionSummary, Totals};

use super::figures::{totals_cells, totals_table};
use super::frame::{ALL_FILES, COLLECTIONS, CONFIGURATIONS, collection_page};
use crate::prelude::*;

const MAX_INDENT: usize = 8;

pub fn page(id: CollectionId) -> AnyView {
    collection_page(id, body)
}

fn body(detail: &CollectionDetail) -> AnyView {
    let collection = &detail.collection;
    let (id, totals, report_totals) = (collection.id, collection.totals, collection.report_totals);
    let parts = load(move || GetCollectionSummary { id }).view(move |parts| {
        let mut rows = vec![row(id, "Own code", "", 0, totals)];
        add_rows(id, parts, None, 1, &mut rows);
        rows.push(row(id, "All files", ALL_FILES, 0, report_totals));
        totals_table(rows)
    });
    let (tools, files) = (collection.tools.join(", "), count(collection.files));
    let origin = [
        ("Repository", &collection.repository),
        ("Revision", &collection.revision),
        ("Branch", &collection.branch),
        ("Target", &collection.target),
        ("Tools", &tools),
        ("Machine", &collection.client),
        ("Format", &collection.format),
        ("Files", &files),
    ];
    let origin =
        each(origin.into_iter().filter(|it| !it.1.is_empty()), |(label, value)| fact(label, value.clone()));
    let (title, unmapped) = (
        format!("{} not in the repository", plural(detail.unmapped_total, "file")),
        detail.unmapped.join("\n"),
    );
    view! {
        {each(&detail.warnings, |warning| notice(Tone::Warn, warning))}
        <div class="columns">
            <div class="stack">
                {parts}
                <p class="hint">{link(CONFIGURATIONS, "Report configurations")}" split a repository into parts, and leave out tests and vendored code."</p>
                {when(!unmapped.is_empty(), || view! {
                    <Panel title flush=true>{listing(&unmapped)}{footnote("They are out of the totals, unless a report configuration includes them or the report has no others.")}</Panel>
                })}
            </div>
            <Panel title="Origin"><dl class="facts">{origin}</dl></Panel>
        </div>
    }
    .into_any()
}

fn add_rows(
    id: CollectionId,
    parts: &[ConfigurationTotals],
    parent: Option<ConfigurationId>,
    depth: usize,
    rows: &mut Vec<AnyView>,
) {
    // One whose parent is not shown stands at the top.
    let is_shown = |id: &ConfigurationId| parts.iter().any(|part| part.configuration.id == *id);
    for part in parts.iter().filter(|part| part.configuration.parent.filter(is_shown) == parent) {
        let configuration = &part.configuration;
        rows.push(row(id, &configuration.description, &configuration.id.to_string(), depth, part.totals));
        add_rows(id, parts, Some(configuration.id), depth + 1, rows);
    }
}

fn row(id: CollectionId, name: &str, configuration: &str, depth: usize, totals: Totals) -> AnyView {
    let filter = if configuration.is_empty() { String::new() } else { format!("?rc={configuration}") };
    let indent = styled("", &"\u{2003}".repeat(depth.min(MAX_INDENT)));
    let name = cell("grow", vec![indent, row_link(&format!("{COLLECTIONS}{id}/browse/{filter}"), name)]);
    view! { <tr>{name}{totals_cells(totals)}</tr> }.into_any()
}
