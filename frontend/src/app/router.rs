//! The address bar as signals. A flat table of routes needs no more, and `leptos_router` would
//! take a large share of the download's budget.

use std::cell::RefCell;
use std::sync::LazyLock;

use leptos::ev;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, MouseEvent};

static PATH: LazyLock<ArcRwSignal<String>> = LazyLock::new(ArcRwSignal::default);
static SEARCH: LazyLock<ArcRwSignal<String>> = LazyLock::new(ArcRwSignal::default);

thread_local! {
    /// Path and query string of each page that was shown.
    static VISITED: RefCell<Vec<(String, String)>> = const { RefCell::new(Vec::new()) };
}

/// `path` with the query string that it last had, so that a link back to a list keeps its filters.
pub fn as_last_visited(path: &str) -> String {
    VISITED.with_borrow(|visited| {
        let search = visited.iter().find(|page| page.0 == path).map_or("", |page| &page.1);
        format!("{path}{search}")
    })
}

pub fn path() -> String {
    PATH.get()
}

/// The query string with its `?`, or nothing.
pub fn search() -> String {
    SEARCH.get()
}

/// Such as `https://crashes.example.org`.
pub fn origin() -> String {
    window().location().origin().unwrap_or_default()
}

/// Goes to a page of the app. A page is built anew when the path changes, not when the query does.
pub fn navigate(url: &str) {
    let before = PATH.get_untracked();
    let _ = window().history().and_then(|history| history.push_state_with_url(&JsValue::NULL, "", Some(url)));
    read_address();
    if PATH.get_untracked() != before {
        window().scroll_to_with_x_and_y(0.0, 0.0);
    }
}

/// As [`navigate`], but Back skips the address that is left.
pub fn redirect(url: &str) {
    let _ =
        window().history().and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(url)));
    read_address();
}

/// Follows Back, Forward and clicks on links.
pub(super) fn listen() {
    read_address();
    window_event_listener(ev::popstate, |_| read_address());
    window_event_listener(ev::click, |click| {
        if let Some(url) = page_link(&click) {
            click.prevent_default();
            navigate(&url);
        }
    });
}

fn read_address() {
    let location = window().location();
    for (signal, now) in [(&PATH, location.pathname()), (&SEARCH, location.search())] {
        let now = now.unwrap_or_default();
        if signal.get_untracked() != now {
            signal.set(now);
        }
    }
    VISITED.with_borrow_mut(|visited| {
        let path = PATH.get_untracked();
        visited.retain(|page| page.0 != path);
        visited.push((path, SEARCH.get_untracked()));
    });
}

/// The address of the link that was clicked, unless the browser should follow it itself.
fn page_link(click: &MouseEvent) -> Option<String> {
    let modified = click.ctrl_key() || click.meta_key() || click.shift_key() || click.alt_key();
    if modified || click.button() != 0 || click.default_prevented() {
        return None;
    }
    let target = click.target()?.dyn_into::<Element>().ok()?;
    let url = target.closest("a:not([download], [target], [rel=external])").ok()??.get_attribute("href")?;
    let local = url.starts_with(['/', '?']) && !url.starts_with("//") && !url.starts_with("/api/");
    local.then_some(url)
}
