//! Replies, and the one place where an error becomes a status.

use std::io::{self, Seek, Write};
use std::path::Path;
use std::pin::Pin;

use actix_web::HttpResponse;
use actix_web::body::SizedStream;
use actix_web::http::StatusCode;
use actix_web::web::Bytes;
use crashyard_shared::api::ErrorBody;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use tempfile::SpooledData;

use super::spool::Spool;
use crate::error::{Error, Result};
use crate::services::streaming::{self, Object};
use crate::services::{App, Download, MAX_HELD_REPLY_BYTES, Outgoing};

const JSON: &str = "application/json";
const MIN_COMPRESSED_BYTES: usize = 16 << 10;
const RETRY_SECONDS: &str = "2";

/// Logs come from programs that were fed hostile input, so nothing but our own files may run.
const SECURITY_HEADERS: [(&str, &str); 3] = [
    (
        "content-security-policy",
        "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; img-src 'self' data:; object-src 'none'; \
         base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
];

pub struct Reply {
    status: u16,
    content_type: &'static str,
    headers: Vec<(&'static str, String)>,
    body: Bytes,
    /// Holds the body in place of `body`.
    file: Option<Spool>,
    /// Takes this reply's place once it is ready.
    pub(super) later: Option<Pin<Box<dyn Future<Output = Result<Reply>> + Send>>>,
}

impl Reply {
    pub fn new(content_type: &'static str, body: impl Into<Bytes>) -> Self {
        Self { status: 200, content_type, headers: Vec::new(), body: body.into(), file: None, later: None }
    }

    pub fn json(value: &impl Serialize) -> Result<Self> {
        Ok(Self::new(JSON, serde_json::to_vec(value)?))
    }

    /// For JSON that may be too large for memory.
    pub fn streamed(app: &App, fill: impl FnOnce(&mut Object) -> Result) -> Result<Self> {
        Download::written(app, "", |out| streaming::object(out, fill)).map(|it| Self::of(JSON, it.content))
    }

    fn of(content_type: &'static str, content: SpooledData) -> Self {
        match content {
            SpooledData::InMemory(bytes) => Self::new(content_type, bytes.into_inner()),
            SpooledData::OnDisk(file) => Self { file: Some(Spool::new(file)), ..Self::new(content_type, "") },
        }
    }

    pub fn redirect(to: String) -> Self {
        Self::new("text/plain", "").status(303).header("location", to)
    }

    /// Waits without holding a thread.
    pub fn later(reply: impl Future<Output = Result<Self>> + Send + 'static) -> Self {
        Self { later: Some(Box::pin(reply)), ..Self::new(JSON, "") }
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Only JSON: FuzzManager's clients save downloads as they come off the wire.
    pub fn gzipped(self, folder: &Path) -> Self {
        let is_small = self.file.is_none() && self.body.len() < MIN_COMPRESSED_BYTES;
        if self.content_type != JSON || is_small || !self.headers.is_empty() {
            return self;
        }
        let compress = || {
            let mut encoder = GzEncoder::new(Outgoing::new(folder), Compression::fast());
            match &self.file {
                Some(spool) => io::copy(&mut spool.rewound()?, &mut encoder).map(drop)?,
                None => encoder.write_all(&self.body)?,
            }
            encoder.finish()
        };
        match compress() {
            Ok(Outgoing { content, .. }) => {
                Self::of(JSON, content).status(self.status).header("content-encoding", "gzip")
            }
            Err(_) => self,
        }
    }

    /// So that slow clients hold no memory. On a full disk it stays as it is.
    pub fn spilled(self, folder: &Path) -> Self {
        if self.body.len() <= MAX_HELD_REPLY_BYTES {
            return self;
        }
        let mut out = Outgoing::new(folder);
        match out.write_all(&self.body) {
            Ok(()) => Self {
                status: self.status,
                headers: self.headers,
                ..Self::of(self.content_type, out.content)
            },
            Err(_) => self,
        }
    }

    pub fn refusal(status: u16, detail: impl Into<String>) -> Self {
        let body = ErrorBody { detail: detail.into(), field: None };
        Self::new(JSON, serde_json::to_vec(&body).unwrap_or_default()).status(status)
    }

    /// `by_field` adds `{"<field>": ["message"]}`, which is how FuzzManager names a bad field.
    pub fn error(error: Error, by_field: bool) -> Self {
        let detail = error.to_string();
        match error {
            Error::BadField { field, detail: why } => {
                let mut body = serde_json::json!({"detail": detail, "field": field});
                if by_field && !matches!(field.as_str(), "detail" | "field") {
                    body[field] = serde_json::json!([why]);
                }
                Self::new(JSON, body.to_string()).status(400)
            }
            Error::BadInput(_) => Self::refusal(400, detail),
            Error::Unauthenticated(_) => Self::refusal(401, detail).header("www-authenticate", "Token"),
            Error::Forbidden(_) => Self::refusal(403, detail),
            Error::NotFound(_) => Self::refusal(404, detail),
            Error::Conflict(_) => Self::refusal(409, detail),
            Error::TooLarge(_) => Self::refusal(413, detail),
            Error::Throttled(_) => Self::refusal(429, detail).header("retry-after", "60"),
            Error::Upstream(_) => Self::refusal(424, detail),
            Error::Unavailable(_) => Self::refusal(503, detail).header("retry-after", RETRY_SECONDS),
            Error::Internal(_) => Self::refusal(500, "The server failed; its log says why"),
        }
    }

    pub fn into_response(self) -> HttpResponse {
        let mut response = HttpResponse::build(StatusCode::from_u16(self.status).unwrap_or_default());
        response.content_type(self.content_type).insert_header(("cache-control", "no-store"));
        for header in SECURITY_HEADERS {
            response.insert_header(header);
        }
        for header in self.headers {
            if header.0 == "set-cookie" {
                response.append_header(header)
            } else {
                response.insert_header(header)
            };
        }
        let Some(spool) = self.file else { return response.body(self.body) };
        let mut file = spool.file();
        match file.seek(io::SeekFrom::End(0)).and_then(|size| file.rewind().map(|()| size)) {
            Ok(size) => {
                response.body(SizedStream::new(size, futures_util::stream::iter(spool.into_chunks())))
            }
            Err(error) => Self::error(error.into(), false).into_response(),
        }
    }
}

impl From<Download> for Reply {
    fn from(download: Download) -> Self {
        let safe = |c: char| if c.is_ascii_alphanumeric() || "._-+".contains(c) { c } else { '_' };
        let name: String = download.name.chars().map(safe).collect();
        let reply = Self::of(download.content_type, download.content);
        reply.header("content-disposition", format!("attachment; filename=\"{name}\""))
    }
}
