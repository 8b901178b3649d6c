//! Dense tables.

use leptos::prelude::*;

use super::{each, icon, link_button, when};
use crate::app::query;
use crate::logic::units::plural;

#[derive(Clone, Copy)]
pub struct Column {
    label: &'static str,
    class: &'static str,
    sort: Option<&'static str>,
}

/// `class` goes on the column's cells too. `grow` takes the spare width and clips, `num` aligns
/// right, `wide` is dropped from narrow windows, `wider` from middling ones too, and `widest` from a small laptop's.
pub const fn column(label: &'static str, class: &'static str) -> Column {
    Column { label, class, sort: None }
}

impl Column {
    /// Makes the heading a link that sets `sort` in the query string. The empty value is the default.
    pub const fn sort(self, value: &'static str) -> Self {
        Self { sort: Some(value), ..self }
    }
}

/// `rows` are `<tr>`s. `j` and `k` move among their links of class `row-link`.
pub fn table(columns: &[Column], rows: AnyView) -> AnyView {
    table_with_lead(super::nothing(), columns, rows)
}

/// `lead` is a `<th>` before the columns, such as one with a checkbox.
pub fn table_with_lead(lead: AnyView, columns: &[Column], rows: AnyView) -> AnyView {
    view! {
        <div class="table-frame">
            <table>
                <thead><tr>{lead}{each(columns, heading)}</tr></thead>
                <tbody>{rows}</tbody>
            </table>
        </div>
    }
    .into_any()
}

fn heading(&Column { label, class, sort }: &Column) -> AnyView {
    let Some(sort) = sort else {
        let label = if label.is_empty() { super::styled("for-readers", "Actions") } else { label.into_any() };
        return view! { <th scope="col" class=class>{label}</th> }.into_any();
    };
    let sorted = move || (query::get("sort").unwrap_or_default() == sort).then_some("other");
    view! {
        <th scope="col" class=class aria-sort=sorted>
            <a href=move || query::href(&[("sort", sort)])>{label}{icon("down")}</a>
        </th>
    }
    .into_any()
}

pub fn cell(class: &'static str, content: impl IntoAny) -> AnyView {
    fn erased(class: &'static str, content: AnyView) -> AnyView {
        view! { <td class=class>{content}</td> }.into_any()
    }
    erased(class, content.into_any())
}

/// The link that opens a row.
pub fn row_link(href: &str, text: &str) -> AnyView {
    view! { <a class="row-link" href=href.to_owned() title=text.to_owned()>{text.to_owned()}</a> }.into_any()
}

/// The foot of a list that is paged by `after` in the query string.
pub fn pager(total: i64, noun: &str, next: Option<&str>) -> AnyView {
    let later_page = query::get(query::CURSOR).is_some();
    view! {
        <div class="row spread pager">
            <span class="muted">{plural(total, noun)}</span>
            <div class="row">
                {when(later_page, || link_button("small", &query::href(&[]), "First page"))}
                {each(next, |next| link_button("small", &query::href(&[(query::CURSOR, next)]), "Next page"))}
            </div>
        </div>
    }
    .into_any()
}
