//! Filters that live in the query string. Put them in a `<div class="filters">`.

use leptos::prelude::*;

use super::{Getter, Options, debounced, icon, link_button, live, option_list, when};
use crate::app::query;

/// Sets `search`. The `/` key leads to it.
pub fn search_filter(placeholder: &'static str) -> AnyView {
    let in_address = || query::get("search").unwrap_or_default();
    let typed = RwSignal::new(untrack(in_address));
    let settled = debounced(typed);
    Effect::new(move || {
        let text = settled.get();
        if text != untrack(in_address) {
            query::replace("search", &text);
        }
    });
    Effect::new(move || {
        let text = in_address();
        if text != settled.get_untracked() {
            typed.set(text.clone());
            settled.set(text);
        }
    });
    let leave = |press: web_sys::KeyboardEvent| {
        if matches!(&*press.key(), "Enter" | "ArrowDown") {
            press.prevent_default();
            super::focus("main .row-link");
        }
    };
    view! {
        <label class="search">
            {icon("search")}
            <input
                type="search"
                name="search"
                placeholder=placeholder
                aria-label=placeholder
                autocomplete="off"
                prop:value=move || typed.get()
                on:input=move |input| typed.set(event_target_value(&input))
                on:keydown=leave
            />
        </label>
    }
    .into_any()
}

/// Sets `name`. While nothing is chosen it shows `label`, unless `options` has an empty value.
pub fn select_filter(
    name: &'static str,
    label: &'static str,
    options: impl Into<Getter<Options>>,
) -> AnyView {
    select(name, label, options.into())
}

fn select(name: &'static str, label: &'static str, options: Getter<Options>) -> AnyView {
    let list = live(move || {
        let (mut options, chosen) = (options.call(), query::get(name).unwrap_or_default());
        if !options.iter().any(|option| option.0.is_empty()) {
            let any = if chosen.is_empty() { label.to_owned() } else { format!("{label}: any") };
            options.insert(0, (String::new(), any));
        }
        // An address may name a value that the server no longer lists.
        if !options.iter().any(|option| option.0 == chosen) {
            options.push((chosen.clone(), chosen.clone()));
        }
        option_list(&options, &chosen)
    });
    view! {
        <select
            name=name
            aria-label=label
            title=label
            class=move || if query::get(name).is_some() { "filter set" } else { "filter" }
            on:change=move |change| query::set(name, &event_target_value(&change))
        >
            {list}
        </select>
    }
    .into_any()
}

/// Whether any of `names` is set.
pub fn is_filtered(names: &[&str]) -> bool {
    names.iter().any(|name| query::get(name).is_some())
}

/// This page's address without the filters `names`.
pub fn without(names: &[&str]) -> String {
    query::href(&names.iter().map(|name| (*name, "")).collect::<Vec<_>>())
}

/// A link that removes `names`, while any of them is set.
pub fn clear_filters(names: &'static [&'static str]) -> AnyView {
    live(move || when(is_filtered(names), || link_button("quiet", &without(names), "Clear filters")))
}
