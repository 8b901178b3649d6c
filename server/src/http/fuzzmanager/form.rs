//! The fields of a body, whether it is a form, multipart or JSON. Values are bytes.

use std::collections::HashMap;

use memchr::memmem;
use serde_json::Value;

use super::escapes::unescape;
use crate::error::{Error, Result};
use crate::http::request::Request;
use crate::ids::CollectionId;

const MAX_FIELDS: usize = 1000;

/// A value of `None` was JSON's null.
pub struct Form(HashMap<String, Option<Vec<u8>>>);

impl Form {
    pub fn of(request: &Request) -> Result<Self> {
        let (kind, parameters) = request.content_type.split_once(';').unwrap_or((&request.content_type, ""));
        let fields = match kind.trim().to_ascii_lowercase().as_str() {
            "application/json" => {
                request.json_object()?.into_iter().map(|(name, value)| (name, json_text(value))).collect()
            }
            "multipart/form-data" => multipart(&request.body, parameters)?,
            "application/x-www-form-urlencoded" | "" => urlencoded(&request.body),
            other => return Err(Error::BadInput(format!("Send a form or JSON, not {other}"))),
        };
        if fields.len() > MAX_FIELDS {
            return Err(Error::TooLarge(format!("The body has more than {MAX_FIELDS} fields")));
        }
        Ok(Self(fields.into_iter().collect()))
    }

    /// Of the fields that have not been taken, null ones too.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// This and the readers below take the field out of the form.
    pub fn bytes(&mut self, name: &str) -> Option<Vec<u8>> {
        self.0.remove(name).flatten()
    }

    pub fn text(&mut self, name: &str) -> Result<Option<String>> {
        self.bytes(name).map(String::from_utf8).transpose().map_err(|_| Error::field(name, "is not UTF-8"))
    }

    pub fn required_text(&mut self, name: &str) -> Result<String> {
        self.text(name)?.ok_or_else(|| required(name))
    }

    pub fn boolean(&mut self, name: &str) -> Result<Option<bool>> {
        self.text(name)?.filter(|text| !text.is_empty()).map(|text| boolean(name, &text)).transpose()
    }

    pub fn integer<T: std::str::FromStr>(&mut self, name: &str) -> Result<Option<T>> {
        self.text(name)?.filter(|text| !text.is_empty()).map(|text| integer(name, &text)).transpose()
    }
}

pub fn required(name: &str) -> Error {
    Error::field(name, "This field is required.")
}

pub fn boolean(name: &str, text: &str) -> Result<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => Err(Error::field(name, "must be true or false")),
    }
}

pub fn integer<T: std::str::FromStr>(name: &str, text: &str) -> Result<T> {
    text.trim().parse().map_err(|_| Error::field(name, "is not an integer, or is out of range"))
}

type Fields = Vec<(String, Option<Vec<u8>>)>;

fn json_text(value: Value) -> Option<Vec<u8>> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.into_bytes()),
        other => Some(other.to_string().into_bytes()),
    }
}

fn urlencoded(body: &[u8]) -> Fields {
    let ends = memchr::memchr_iter(b'&', body).chain([body.len()]).take(MAX_FIELDS + 1);
    let pairs = ends.scan(0, |start, end| Some(&body[std::mem::replace(start, end + 1)..end]));
    let field = |pair: &[u8]| {
        let (name, value) =
            memchr::memchr(b'=', pair).map_or((pair, &[][..]), |at| (&pair[..at], &pair[at + 1..]));
        (String::from_utf8_lossy(&unescape(name)).into_owned(), Some(unescape(value)))
    };
    pairs.filter(|pair| !pair.is_empty()).map(field).collect()
}

fn multipart(body: &[u8], parameters: &str) -> Result<Fields> {
    let malformed = || Error::BadInput("The multipart body is malformed or cut off".into());
    let boundary = parameter(parameters, "boundary").ok_or_else(malformed)?;
    let delimiter = format!("\r\n--{boundary}");
    let first = memmem::find(body, &delimiter.as_bytes()[2..]).ok_or_else(malformed)?;
    let (mut rest, mut fields) = (&body[first + delimiter.len() - 2..], Fields::new());
    while !rest.starts_with(b"--") && fields.len() <= MAX_FIELDS {
        let part = &rest[..memmem::find(rest, delimiter.as_bytes()).ok_or_else(malformed)?];
        let head_end = memmem::find(part, b"\r\n\r\n").ok_or_else(malformed)?;
        let head = String::from_utf8_lossy(&part[..head_end]);
        let name = head.lines().find_map(|line| parameter(line, "name")).ok_or_else(malformed)?;
        fields.push((name.into(), Some(part[head_end + 4..].to_vec())));
        rest = &rest[part.len() + delimiter.len()..];
    }
    Ok(fields)
}

fn parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let mut pairs = header.split(';').filter_map(|pair| pair.trim().split_once('='));
    pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim_matches('"'))
}

/// From `1,2,3`.
pub fn ids(list: &str) -> Result<Vec<CollectionId>> {
    list.split(',').filter(|id| !id.trim().is_empty()).map(|id| integer("ids", id)).collect()
}
