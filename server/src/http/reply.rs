//! Replies, and the one place where an error becomes a status.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::pin::Pin;

use actix_web::HttpResponse;
use actix_web::body::SizedStream;
use actix_web::http::StatusCode;
use actix_web::web::Bytes;
use crashyard_shared::api::ErrorBody;
use serde::Serialize;
use tempfile::SpooledData;

use crate::error::{Error, Result};
use crate::services::{Download, MAX_HELD_REPLY_BYTES};

const JSON: &str = "application/json";
const MIN_COMPRESSED_BYTES: usize = 16 << 10;
const CHUNK_BYTES: u64 = 64 << 10;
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
    file: Option<File>,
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
    pub fn gzipped(self) -> Self {
        if self.content_type != JSON || self.body.len() < MIN_COMPRESSED_BYTES || !self.headers.is_empty() {
            return self;
        }
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        match encoder.write_all(&self.body).and_then(|()| encoder.finish()) {
            Ok(body) => Self { body: body.into(), ..self }.header("content-encoding", "gzip"),
            Err(_) => self,
        }
    }

    /// So that slow clients hold no memory. On a full disk it stays as it is.
    pub fn spilled(self, folder: &Path) -> Self {
        if self.body.len() <= MAX_HELD_REPLY_BYTES {
            return self;
        }
        match tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&self.body).map(|()| file)) {
            Ok(file) => Self { body: Bytes::new(), file: Some(file), ..self },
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
        let Some(mut file) = self.file else { return response.body(self.body) };
        match file.stream_position().and_then(|size| file.rewind().map(|()| size)) {
            Ok(size) => response.body(SizedStream::new(size, futures_util::stream::iter(chunks(file)))),
            Err(error) => Self::error(error.into(), false).into_response(),
        }
    }
}

/// The file has just been written, so reading it does not wait for the disk.
fn chunks(file: File) -> impl Iterator<Item = io::Result<Bytes>> {
    std::iter::from_fn(move || {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
        let read = (&file).take(CHUNK_BYTES).read_to_end(&mut chunk);
        read.map(|size| (size > 0).then(|| chunk.into())).transpose()
    })
}

impl From<Download> for Reply {
    fn from(download: Download) -> Self {
        let safe = |c: char| if c.is_ascii_alphanumeric() || "._-+".contains(c) { c } else { '_' };
        let name: String = download.name.chars().map(safe).collect();
        let reply = match download.content {
            SpooledData::InMemory(bytes) => Self::new(download.content_type, bytes.into_inner()),
            SpooledData::OnDisk(file) => Self { file: Some(file), ..Self::new(download.content_type, "") },
        };
        reply.header("content-disposition", format!("attachment; filename=\"{name}\""))
    }
}
