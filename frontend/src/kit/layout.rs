//! Headings, panels, tabs and lists of facts.

use leptos::prelude::*;

use super::{each, link, set_title, when};
use crate::app::{query, router};

/// The top of a page. Also names the browser's tab. Its children are the page's actions.
#[component]
pub fn PageHeader(
    #[prop(into)] title: String,
    /// Label and address of the pages above this one.
    #[prop(optional)]
    crumbs: Vec<(String, String)>,
    /// A line under the title.
    #[prop(optional, into)]
    about: String,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    set_title(&title);
    view! {
        <header class="page-header">
            <div>
                {when(!crumbs.is_empty(), || view! {
                    <nav class="crumbs" aria-label="Breadcrumbs">{each(&crumbs, |(label, href)| link(&router::as_last_visited(href), label))}</nav>
                })}
                <h1>{title}</h1>
                {when(!about.is_empty(), || view! { <p class="muted">{about}</p> })}
            </div>
            <div class="row">{each(children, |children| children())}</div>
        </header>
    }
}

pub fn crumb(label: &str, href: &str) -> (String, String) {
    (label.to_owned(), href.to_owned())
}

#[component]
pub fn Panel(
    #[prop(into)] title: String,
    /// Stands at the right of the title.
    #[prop(optional)]
    actions: Option<AnyView>,
    /// No padding, for a table or a listing.
    #[prop(optional)]
    flush: bool,
    children: Children,
) -> impl IntoView {
    view! {
        <section class="panel">
            <header>
                <h2>{title}</h2>
                <div class="row">{actions.unwrap_or_else(super::nothing)}</div>
            </header>
            <div class=if flush { "panel-flush" } else { "panel-body stack" }>{children()}</div>
        </section>
    }
}

/// Label, address, and whether it is the current one.
pub fn link_tabs(tabs: Vec<(String, String, bool)>) -> AnyView {
    let links = each(tabs, |(label, href, current)| {
        view! { <a href=href aria-current=current.then_some("page")>{label}</a> }
    });
    view! { <nav class="tabs">{links}</nav> }.into_any()
}

/// Tabs, as value and label, that set `name` in the query string. The empty value is the default.
pub fn tabs(name: &'static str, tabs: &[(&str, &str)]) -> AnyView {
    let links = each(tabs, |&(value, label)| {
        let (value, same) = (value.to_owned(), value.to_owned());
        let current = move || (query::get(name).unwrap_or_default() == same).then_some("page");
        view! { <a href=move || query::href(&[(name, &value)]) aria-current=current>{label.to_owned()}</a> }
    });
    view! { <nav class="tabs">{links}</nav> }.into_any()
}

/// A few buttons, of which the one at index `chosen` is pressed.
pub fn segments(labels: &[&str], chosen: RwSignal<usize>) -> AnyView {
    let buttons = each(labels.iter().enumerate(), |(index, label)| {
        let pressed = move || if chosen.get() == index { "true" } else { "false" };
        view! { <button type="button" aria-pressed=pressed on:click=move |_| chosen.set(index)>{label.to_string()}</button> }
    });
    view! { <div class="segments">{buttons}</div> }.into_any()
}

/// A line of `<dl class="facts">`, or a figure of `<dl class="stats">`.
pub fn fact(label: &str, value: impl IntoAny) -> AnyView {
    fn erased(label: &str, value: AnyView) -> AnyView {
        view! { <div><dt>{label.to_owned()}</dt><dd>{value}</dd></div> }.into_any()
    }
    erased(label, value.into_any())
}

/// Preformatted text that scrolls.
pub fn listing(text: &str) -> AnyView {
    view! { <pre class="listing" tabindex="0">{text.to_owned()}</pre> }.into_any()
}

/// A quiet line in a flush [`Panel`].
pub fn footnote(text: &str) -> AnyView {
    view! { <p class="footnote">{text.to_owned()}</p> }.into_any()
}
