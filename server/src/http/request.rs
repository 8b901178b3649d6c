//! A request as a handler gets it: authenticated, with its body read.

use std::fmt::Display;
use std::fs::File;

use crashyard_shared::api::{Endpoint, Method};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::json_size::JsonSize;
use crate::error::{Error, Result};
use crate::services::Caller;

pub struct Request {
    pub caller: Caller,
    /// Where the client reaches the server, such as `https://host`.
    pub origin: String,
    pub path: String,
    pub captures: Captures,
    pub query: String,
    pub content_type: String,
    /// The `Cookie` headers, joined.
    pub cookies: String,
    pub body: Vec<u8>,
    pub(super) spooled: Option<File>,
}

impl Request {
    /// The first integer in the path.
    pub fn id(&self) -> i64 {
        self.captures.ids.first().map_or(0, |(_, id)| *id)
    }

    /// The last value of a parameter in the query string.
    pub fn parameter(&self, name: &str) -> Option<String> {
        url::form_urlencoded::parse(self.query.as_bytes())
            .filter(|(key, _)| key == name)
            .last()
            .map(|(_, it)| it.into())
    }

    pub fn cookie(&self, name: &str) -> Option<&str> {
        self.cookies.split(';').find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
    }

    /// The body of a spooled route, from its start.
    pub fn file(&mut self) -> Result<File> {
        self.spooled.take().ok_or_else(|| Error::internal("the route is not spooled"))
    }

    pub fn decode<E: Endpoint>(&self) -> Result<E> {
        // As a constant, so that only one of the two readers is compiled.
        if const { matches!(E::METHOD, Method::Get | Method::Delete) } {
            self.decode_query()
        } else {
            serde_path_to_error::deserialize(self.json_with_ids()?).map_err(name_the_field)
        }
    }

    pub fn decode_query<T: DeserializeOwned>(&self) -> Result<T> {
        let query = self.query_with_ids();
        let pairs = url::form_urlencoded::parse(query.as_bytes());
        serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs)).map_err(name_the_field)
    }

    fn query_with_ids(&self) -> String {
        self.captures.ids.iter().fold(self.query.clone(), |query, (name, id)| format!("{query}&{name}={id}"))
    }

    fn json_with_ids(&self) -> Result<Value> {
        let mut fields = if self.body.is_empty() { Map::new() } else { self.json_object()? };
        fields.extend(self.captures.ids.iter().map(|(name, id)| (name.clone(), Value::from(*id))));
        Ok(Value::Object(fields))
    }

    pub fn json_object(&self) -> Result<Map<String, Value>> {
        let body = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body);
        JsonSize::of(body).check()?;
        serde_json::from_slice(body)
            .map_err(|why| Error::BadInput(format!("The body is not a JSON object: {why}")))
    }
}

fn name_the_field<E: Display>(error: serde_path_to_error::Error<E>) -> Error {
    let (path, why) = (error.path().to_string(), error.inner().to_string());
    let why: String = why.chars().take(300).collect();
    match why.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`')) {
        Some(name) => Error::field(format!("{path}.{name}").trim_start_matches('.'), "is required"),
        None if path == "." => Error::BadInput(why),
        None => Error::field(&path, why),
    }
}

#[derive(Clone, Default)]
pub struct Captures {
    pub ids: Vec<(String, i64)>,
    /// Still percent-encoded.
    pub rest: String,
}

pub const SESSION_COOKIE: &str = "crashyard_session";
