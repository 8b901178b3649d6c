//! One HTTP exchange.

use std::any::Any;
use std::sync::Arc;

use crashyard_shared::api::account::CSRF_HEADER;
use crashyard_shared::api::{Encoded, Endpoint, ErrorBody, Method, Permission, encode, url_of};
use leptos::prelude::window;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::wasm_bindgen;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{AbortSignal, Blob, Headers, RequestInit, Response};

use crate::app::session;
use crate::kit::Busy;
use crate::logic::fields::{label_of, last_part};

#[wasm_bindgen]
extern "C" {
    /// The GET that `early.js` has already sent to this address.
    #[wasm_bindgen(js_name = takeEarlyReply)]
    fn take_early_reply(url: &str) -> Option<js_sys::Promise>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct ApiError {
    /// 0 if there was no usable answer.
    pub status: u16,
    /// Without the field's name: show [`ApiError::text`].
    detail: String,
    /// The request's field that is at fault, if one is.
    pub field: Option<String>,
}

impl ApiError {
    pub fn new(detail: impl Into<String>) -> Self {
        Self { status: 0, detail: detail.into(), field: None }
    }

    /// The whole message. A field is called by `label`, else by its own name in words.
    pub fn text(&self, label: Option<&str>) -> String {
        match &self.field {
            Some(field) => {
                format!("{}: {}", label.map_or_else(|| label_of(field), str::to_owned), self.detail)
            }
            None => self.detail.clone(),
        }
    }
}

/// A reply of any type.
pub type Reply = Arc<dyn Any + Send + Sync>;
pub type Decode = fn(&str) -> Result<Reply, ApiError>;

pub fn decode<T: DeserializeOwned + Send + Sync + 'static>(text: &str) -> Result<Reply, ApiError> {
    match serde_json::from_str::<T>(text) {
        Ok(reply) => Ok(Arc::new(reply)),
        Err(error) => Err(unreadable(&error)),
    }
}

fn unreadable(error: &serde_json::Error) -> ApiError {
    ApiError::new(format!("The server's answer could not be read ({error}). Reload the page."))
}

/// A request of any type.
#[derive(Clone, PartialEq)]
pub struct Call {
    method: Method,
    url: String,
    json: Option<String>,
    needs_user: bool,
}

impl Call {
    pub fn of<E: Endpoint>(request: &E) -> Self {
        Self::new(E::METHOD, E::PERMISSION, encode(request))
    }

    /// With every field in the address, which leaves the body to a file.
    pub fn upload<E: Endpoint>(request: &E) -> Self {
        Self::new(E::METHOD, E::PERMISSION, Encoded { url: url_of(request), json: None })
    }

    pub fn is_read(&self) -> bool {
        self.method == Method::Get
    }

    fn new(method: Method, permission: Permission, Encoded { url, json }: Encoded) -> Self {
        Self { method, url, json, needs_user: permission != Permission::Anyone }
    }

    /// Calls `done` with the reply's text, unless `abort` has fired by then.
    pub fn start(
        self,
        file: Option<Blob>,
        abort: Option<AbortSignal>,
        done: Box<dyn FnOnce(Result<String, ApiError>)>,
    ) {
        let busy = Busy::begin();
        spawn_local(async move {
            let _until_done = busy;
            let answer = self.exchange(file, abort.as_ref()).await;
            if abort.is_some_and(|abort| abort.aborted()) {
                return;
            }
            match answer {
                Ok((200..300, text)) => done(Ok(text)),
                Ok((401, _)) if self.needs_user => session::end(),
                Ok((status, text)) => done(Err(refusal(status, &text))),
                Err(_) => done(Err(ApiError::new("The server cannot be reached."))),
            }
        });
    }

    async fn exchange(
        &self,
        file: Option<Blob>,
        abort: Option<&AbortSignal>,
    ) -> Result<(u16, String), JsValue> {
        let (init, headers) = (RequestInit::new(), Headers::new()?);
        headers.set(CSRF_HEADER, "crashyard")?;
        if let Some(json) = &self.json {
            headers.set("Content-Type", "application/json")?;
            init.set_body(&JsValue::from_str(json));
        } else if let Some(file) = &file {
            headers.set("Content-Type", "application/octet-stream")?;
            init.set_body(file);
        }
        init.set_method(self.method.as_str());
        init.set_headers(&headers);
        init.set_signal(abort);
        let early = (self.method == Method::Get).then(|| take_early_reply(&self.url)).flatten();
        let reply = early.unwrap_or_else(|| window().fetch_with_str_and_init(&self.url, &init));
        let response: Response = JsFuture::from(reply).await?.unchecked_into();
        let text = JsFuture::from(response.text()?).await?;
        Ok((response.status(), text.as_string().unwrap_or_default()))
    }
}

fn refusal(status: u16, text: &str) -> ApiError {
    let body = decode::<ErrorBody>(text).ok();
    match body.as_ref().and_then(|body| body.downcast_ref::<ErrorBody>()) {
        Some(ErrorBody { detail, field }) => {
            let why = field.as_ref().and_then(|field| detail.strip_prefix(field)?.strip_prefix(": "));
            let field = field.as_deref().map(|path| last_part(path).to_owned());
            ApiError { status, detail: why.unwrap_or(detail).to_owned(), field }
        }
        None => {
            ApiError { status, detail: format!("The server answered with status {status}."), field: None }
        }
    }
}
