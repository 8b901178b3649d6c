//! Writing. A change that succeeds reloads what the page has loaded, so no panel goes stale.
//! So does a conflict, which shows that the page is behind.

use std::cell::RefCell;

use crashyard_shared::api::Endpoint;
use leptos::prelude::*;
use serde::de::DeserializeOwned;
use web_sys::Blob;

use super::loaded::reload_all;
use super::transport::{ApiError, Call, Decode, Reply, decode};
use crate::app::router;
use crate::kit::toast_error;

const CONFLICT: u16 = 409;

thread_local! {
    static UNDER_WAY: RefCell<Vec<Call>> = const { RefCell::new(Vec::new()) };
}

/// Lists a call in [`UNDER_WAY`] until it is answered or given up.
struct UnderWay(Call);

impl UnderWay {
    fn begin(call: &Call) -> Self {
        UNDER_WAY.with_borrow_mut(|calls| calls.push(call.clone()));
        Self(call.clone())
    }
}

impl Drop for UnderWay {
    fn drop(&mut self) {
        UNDER_WAY.with_borrow_mut(|calls| calls.retain(|call| *call != self.0));
    }
}

/// A change that a form or a button makes, with whether it is under way and why it failed.
#[derive(Clone, Copy)]
pub struct Mutation {
    pending: RwSignal<bool>,
    error: RwSignal<Option<ApiError>>,
    /// The names and labels of its form's fields.
    labels: StoredValue<Vec<(&'static str, &'static str)>>,
}

impl Default for Mutation {
    fn default() -> Self {
        Self::new()
    }
}

impl Mutation {
    pub fn new() -> Self {
        Self { pending: RwSignal::new(false), error: RwSignal::new(None), labels: StoredValue::default() }
    }

    pub fn pending(self) -> bool {
        self.pending.try_get().unwrap_or_default()
    }

    pub fn error(self) -> Option<ApiError> {
        self.error.try_get().flatten()
    }

    /// Why it failed, with a field called as its form calls it.
    pub fn error_text(self) -> Option<String> {
        let (error, labels) = (self.error()?, self.labels.try_get_value()?);
        let field = labels.into_iter().find(|(name, _)| error.field.as_deref() == Some(name));
        Some(error.text(field.map(|(_, label)| label)))
    }

    pub fn note_field(self, name: &'static str, label: &'static str) {
        self.labels.update_value(|labels| labels.push((name, label)));
    }

    /// The last request was refused because someone else came first.
    pub fn is_conflict(self) -> bool {
        self.error().is_some_and(|error| error.status == CONFLICT)
    }

    /// Shows a fault that the page found by itself.
    pub fn fail(self, detail: &str) {
        self.error.set(Some(ApiError::new(detail)));
    }

    /// Does nothing while the last request is under way.
    pub fn run<E>(self, request: E, done: impl FnOnce(&E::Reply) + 'static)
    where
        E: Endpoint<Reply: DeserializeOwned + Send + Sync>,
    {
        start(Some(self), Call::of(&request), None, decode::<E::Reply>, erase(done));
    }

    /// Sends `file` as the body, and the request's fields in the address.
    pub fn upload<E>(self, request: E, file: &Blob, done: impl FnOnce(&E::Reply) + 'static)
    where
        E: Endpoint<Reply: DeserializeOwned + Send + Sync>,
    {
        start(Some(self), Call::upload(&request), Some(file.clone()), decode::<E::Reply>, erase(done));
    }
}

/// A change with no form around it. If it fails, a toast says why. It is not sent while the same is under way.
pub fn send<E>(request: E, done: impl FnOnce(&E::Reply) + 'static)
where
    E: Endpoint<Reply: DeserializeOwned + Send + Sync>,
{
    start(None, Call::of(&request), None, decode::<E::Reply>, erase(done));
}

fn erase<T: 'static>(done: impl FnOnce(&T) + 'static) -> Box<dyn FnOnce(Reply)> {
    Box::new(move |reply| {
        if let Some(reply) = reply.downcast_ref() {
            done(reply);
        }
    })
}

fn start(
    mutation: Option<Mutation>,
    call: Call,
    file: Option<Blob>,
    decode: Decode,
    done: Box<dyn FnOnce(Reply)>,
) {
    if let Some(mutation) = mutation {
        if mutation.pending.get_untracked() {
            return;
        }
        mutation.pending.set(true);
        mutation.error.set(None);
    } else if UNDER_WAY.with_borrow(|calls| calls.contains(&call)) {
        return;
    }
    let (page, under_way, is_read) = (untrack(router::path), UnderWay::begin(&call), call.is_read());
    let finish = move |text: Result<String, ApiError>| {
        drop(under_way);
        let on_page = || router::path() == page;
        // `try_set` hands the value back if the form has left the screen.
        let form = mutation.filter(|mutation| mutation.pending.try_set(false).is_none());
        if text.as_ref().is_err_and(|error| error.status == CONFLICT) {
            reload_all();
        }
        match (text.and_then(|text| decode(&text)), form) {
            (Ok(reply), _) => {
                if on_page() && form.is_some() == mutation.is_some() {
                    done(reply);
                }
                if on_page() && !is_read {
                    reload_all();
                }
            }
            (Err(error), Some(form)) => form.error.set(Some(error)),
            (Err(error), None) => toast_error(&error.text(None)),
        }
    };
    call.start(file, None, Box::new(move |text| untrack(|| finish(text))));
}
