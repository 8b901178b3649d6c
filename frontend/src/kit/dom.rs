//! Timers, focus and the tab's title.

use std::time::Duration;

use leptos::ev;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

pub fn set_title(title: &str) {
    document().set_title(&format!("{title} · crashyard"));
}

/// Runs once the view that is being built is on screen.
pub fn soon(run: impl FnOnce() + 'static) {
    next_turn(Box::new(run));
}

fn next_turn(run: Box<dyn FnOnce()>) {
    let busy = super::Busy::begin();
    let run = move || {
        run();
        drop(busy);
    };
    after(0, Box::new(run));
}

pub(super) fn after(milliseconds: u64, run: Box<dyn FnOnce()>) {
    set_timeout(run, Duration::from_millis(milliseconds));
}

/// Runs every so often while the calling view is on screen and the tab is visible.
pub fn every(seconds: u32, run: impl Fn() + 'static) {
    repeat(seconds, Box::new(run));
}

fn repeat(seconds: u32, run: Box<dyn Fn()>) {
    let tick = move || {
        if !document().hidden() {
            run();
        }
    };
    if let Ok(timer) = set_interval_with_handle(tick, Duration::from_secs(seconds.into())) {
        on_cleanup(move || timer.clear());
    }
}

/// Runs when the window or its tab gets the focus back, while the calling view is on screen.
pub fn on_return(run: Box<dyn Fn()>) {
    let listener = window_event_listener(ev::focus, move |_| run());
    on_cleanup(move || listener.remove());
}

/// Whether drawing the page again could take something from under the person's hands.
pub fn is_engaged() -> bool {
    let selecting = window().get_selection().ok().flatten().is_some_and(|it| !it.is_collapsed());
    selecting || element("dialog[open] form").is_some()
}

/// Follows `source` once it has stopped changing, so that typing sends few requests.
pub fn debounced(source: RwSignal<String>) -> RwSignal<String> {
    let settled = RwSignal::new(source.get_untracked());
    Effect::new(move || {
        let text = source.get();
        let settle = move || {
            let still = source.try_get_untracked().as_ref() == Some(&text);
            if still && settled.try_get_untracked().is_some_and(|settled| settled != text) {
                settled.set(text);
            }
        };
        after(250, Box::new(settle));
    });
    settled
}

pub fn element(selector: &str) -> Option<HtmlElement> {
    document().query_selector(selector).ok()??.dyn_into().ok()
}

pub fn focus(selector: &str) {
    if let Some(element) = element(selector) {
        let _ = element.focus();
    }
}

/// Call before a list is drawn again: gives the focus back to the control or the row that has it
/// now, or else to the row that took its place.
pub fn keep_focus() {
    let Some(active) = document().active_element() else { return };
    let Ok(Some(row)) = active.closest("tr") else { return };
    let link_of = |row: &web_sys::Element| row.query_selector(".row-link").ok()??.get_attribute("href");
    let rows = [Some(row.clone()), row.next_element_sibling(), row.previous_element_sibling()];
    let control = active.get_attribute("aria-label").map(|label| with_attribute("tr ", "aria-label", &label));
    let links =
        rows.iter().flatten().filter_map(link_of).map(|href| with_attribute(".row-link", "href", &href));
    let candidates: Vec<_> = control.into_iter().chain(links).collect();
    soon(move || {
        let found = candidates.iter().find_map(|selector| element(selector));
        if let Some(found) = found.filter(|_| !row.is_connected()) {
            let options = web_sys::FocusOptions::new();
            options.set_prevent_scroll(true);
            let _ = found.focus_with_options(&options);
        }
    });
}

fn with_attribute(selector: &str, name: &str, value: &str) -> String {
    format!("{selector}[{name}=\"{}\"]", value.replace('\\', "\\\\").replace('"', "\\\""))
}
