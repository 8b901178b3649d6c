//! Small marks.

use leptos::prelude::*;

use crate::logic::address::is_web_url;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tone {
    #[default]
    Neutral,
    Accent,
    Good,
    Warn,
    Bad,
}

impl Tone {
    pub fn class(self, base: &str) -> String {
        let tone = match self {
            Self::Neutral => "neutral",
            Self::Accent => "accent",
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
        };
        format!("{base} tone-{tone}")
    }
}

pub fn badge(tone: Tone, text: &str) -> AnyView {
    view! { <span class=tone.class("badge")>{text.to_owned()}</span> }.into_any()
}

/// One of `assets/web/css/15-icons.css`.
pub fn icon(name: &str) -> AnyView {
    view! { <span class=format!("icon icon-{name}") aria-hidden="true"></span> }.into_any()
}

/// Text with a class, such as `muted` or `mono`.
pub fn styled(class: &'static str, text: &str) -> AnyView {
    view! { <span class=class>{text.to_owned()}</span> }.into_any()
}

/// Stands for a value that is missing.
pub fn dash() -> AnyView {
    styled("faint", "–")
}

pub fn link(href: &str, text: &str) -> AnyView {
    view! { <a href=href.to_owned()>{text.to_owned()}</a> }.into_any()
}

/// A link to another site. An address that is not `http` or `https` gives plain text.
pub fn external_link(url: &str, text: &str) -> AnyView {
    let href = is_web_url(url).then(|| url.to_owned());
    view! { <a href=href target="_blank" rel="noreferrer">{text.to_owned()}</a> }.into_any()
}
