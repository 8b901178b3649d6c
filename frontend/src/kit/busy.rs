//! Marks `<html>` with `data-busy` while the page waits for something that it will draw.
//! `assets/web/loading.js` passes that on to the browser.

use std::cell::Cell;

use leptos::prelude::document;

thread_local! {
    static WAITING_FOR: Cell<i32> = const { Cell::new(0) };
}

/// The page is busy while any of these lives.
pub(crate) struct Busy(());

impl Busy {
    pub fn begin() -> Self {
        add(1);
        Self(())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        add(-1);
    }
}

fn add(step: i32) {
    WAITING_FOR.set(WAITING_FOR.get() + step);
    if let Some(root) = document().document_element() {
        let _ = root.toggle_attribute_with_force("data-busy", WAITING_FOR.get() > 0);
    }
}
