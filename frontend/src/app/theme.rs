//! Light or dark. `assets/web/theme.js` applies the stored choice before the first paint.

use leptos::prelude::{document, window};

pub fn toggle() {
    let Some(root) = document().document_element() else { return };
    let system_is_dark = window()
        .match_media("(prefers-color-scheme: dark)")
        .ok()
        .flatten()
        .is_some_and(|query| query.matches());
    let dark = !root.get_attribute("data-theme").map_or(system_is_dark, |theme| theme == "dark");
    let theme = if dark { "dark" } else { "light" };
    let _ = root.set_attribute("data-theme", theme);
    if let Ok(Some(storage)) = window().local_storage() {
        // Choosing what the system has means following the system again.
        let _ = if dark == system_is_dark {
            storage.remove_item("theme")
        } else {
            storage.set_item("theme", theme)
        };
    }
}
