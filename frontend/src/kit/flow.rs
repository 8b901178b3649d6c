//! Conditions, lists and changing parts of a view.
//!
//! Leptos compiles a copy of its machinery for each closure, `Option` and `Vec` type in a view.
//! These erase the type first, so that all pages share one copy.

use std::sync::Arc;

use leptos::either::Either;
use leptos::prelude::*;

use crate::app::router::redirect;

pub fn nothing() -> AnyView {
    ().into_any()
}

/// A part that is built anew whenever a signal that it reads changes.
pub fn live<V: IntoAny>(draw: impl Fn() -> V + Send + 'static) -> AnyView {
    live_erased(Box::new(move || draw().into_any()))
}

fn live_erased(draw: Box<dyn Fn() -> AnyView + Send>) -> AnyView {
    // Erased views all look alike to Leptos, which would reuse one's elements for another, along
    // with their scroll position and typed text. Changing sides makes it build fresh ones.
    let mut left = false;
    let fresh = move || {
        left = !left;
        if left { Either::Left(draw()) } else { Either::Right(draw()) }
    };
    fresh.into_any()
}

pub fn when<V: IntoAny>(condition: bool, draw: impl FnOnce() -> V) -> AnyView {
    if condition { draw().into_any() } else { nothing() }
}

/// Draws each item of a list, or the value of an `Option`.
pub fn each<T, V: IntoAny>(items: impl IntoIterator<Item = T>, mut draw: impl FnMut(T) -> V) -> AnyView {
    let mut views = Vec::new();
    for item in items {
        views.push(draw(item).into_any());
    }
    views.into_any()
}

/// A page that only leads to another.
pub fn moved(url: &str) -> AnyView {
    let url = url.to_owned();
    super::soon(move || redirect(&url));
    nothing()
}

/// A closure as a component's property.
pub struct Getter<T>(Arc<dyn Fn() -> T + Send + Sync>);

/// What a click or a submit does.
pub type Handler = Getter<()>;

impl<T> Getter<T> {
    pub fn call(&self) -> T {
        (self.0)()
    }
}

impl<T> Clone for Getter<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T, F: Fn() -> T + Send + Sync + 'static> From<F> for Getter<T> {
    fn from(get: F) -> Self {
        Self(Arc::new(get))
    }
}
