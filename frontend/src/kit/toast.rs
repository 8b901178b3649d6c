//! A passing message at the bottom of the window.

use std::sync::LazyLock;

use leptos::prelude::*;

use super::{Tone, dom, each, live, notice};

static TOAST: LazyLock<ArcRwSignal<Option<(Tone, String)>>> = LazyLock::new(ArcRwSignal::default);

pub fn toast(text: &str) {
    show(Tone::Good, text, 4000);
}

pub fn toast_error(text: &str) {
    show(Tone::Bad, text, 10_000);
}

fn show(tone: Tone, text: &str, milliseconds: u64) {
    let shown = Some((tone, text.to_owned()));
    TOAST.set(shown.clone());
    let hide = move || {
        if TOAST.get_untracked() == shown {
            TOAST.set(None);
        }
    };
    dom::after(milliseconds, Box::new(hide));
}

pub(crate) fn toasts() -> AnyView {
    let current = live(|| each(TOAST.get(), |(tone, text)| notice(tone, &text)));
    view! { <div class="toasts" aria-live="polite">{current}</div> }.into_any()
}
