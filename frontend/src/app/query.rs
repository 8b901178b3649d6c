//! The query string, where filters, order, tab and page live. Reading it is reactive.

use std::str::FromStr;

use crashyard_shared::api::percent_encode;
use leptos::prelude::untrack;
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};

use super::router;

/// Where a list continues. It is dropped when anything else changes.
pub const CURSOR: &str = "after";

fn pairs() -> Vec<(String, String)> {
    let decode = |text: &str| {
        let text = text.replace('+', " ");
        js_sys::decode_uri_component(&text).map_or(text, String::from)
    };
    let search = router::search();
    let pairs = search.trim_start_matches('?').split('&').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (decode(name), decode(value))).collect()
}

/// An empty value counts as absent.
pub fn get(name: &str) -> Option<String> {
    pairs().into_iter().find(|pair| pair.0 == name && !pair.1.is_empty()).map(|pair| pair.1)
}

/// A number or a `bool`.
pub fn parse<T: FromStr>(name: &str) -> Option<T> {
    get(name)?.parse().ok()
}

/// An enum of the API, by its name on the wire.
pub fn choice<T: DeserializeOwned>(name: &str) -> Option<T> {
    T::deserialize(StrDeserializer::<Error>::new(&get(name)?)).ok()
}

/// This page's address with some values changed. An empty value removes its name.
pub fn href(changes: &[(&str, &str)]) -> String {
    let mut kept = pairs();
    kept.retain(|(name, _)| name != CURSOR && changes.iter().all(|change| change.0 != name));
    let mut url = router::path();
    let mut separator = '?';
    for (name, value) in kept.iter().map(|(name, value)| (&**name, &**value)).chain(changes.iter().copied()) {
        if !value.is_empty() {
            url.push_str(&format!("{separator}{}={}", percent_encode(name), percent_encode(value)));
            separator = '&';
        }
    }
    url
}

/// Changes a value, as a step that Back undoes.
pub fn set(name: &str, value: &str) {
    router::navigate(&untrack(|| href(&[(name, value)])));
}

/// Changes a value without a step in the browser's history.
pub fn replace(name: &str, value: &str) {
    router::redirect(&untrack(|| href(&[(name, value)])));
}
