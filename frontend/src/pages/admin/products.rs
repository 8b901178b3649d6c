use crashyard_shared::api::admin::{ListProductTotals, ProductTotals};

use crate::parts::filters::nothing_received;
use crate::prelude::*;

const COLUMNS: &[Column] = &[
    column("Product", "grow"),
    column("Bugs", "num"),
    column("Crashes", "num"),
    column("Versions", "num wide"),
    column("Tools", "num wide"),
    column("Last crash", "wide"),
    column("", ""),
];

pub fn page() -> AnyView {
    let list = load(|| ListProductTotals {})
        .view(|all| if all.is_empty() { nothing_received() } else { table(COLUMNS, each(all, row)) });
    view! { <PageHeader title="Products" about="A product exists from its first crash. Tie it to its source under Repositories." />{list} }.into_any()
}

fn row(product: &ProductTotals) -> AnyView {
    let filter = format!("?product={}", percent_encode(&product.name));
    view! {
        <tr>
            {cell("grow", row_link(&format!("/overview/{filter}"), &product.name))}
            {cell("num", count(product.bugs))}
            {cell("num", count(product.crashes))}
            {cell("num wide", count(product.versions))}
            {cell("num wide", count(product.tools))}
            {cell("wide", ago(product.last_seen))}
            {cell("", link(&format!("/crashmanager/ignored-frames/{filter}"), "Ignored frames"))}
        </tr>
    }
    .into_any()
}
