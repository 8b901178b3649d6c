//! The web app's files. Every address that is no route and no file gets the app's page.

use std::borrow::Cow;

use actix_web::web::Bytes;
use rust_embed::Embed;

use super::reply::Reply;
use crate::error::{Error, Result};

#[derive(Embed)]
#[folder = "$OUT_DIR/web"]
struct Built;

pub fn serve(path: &str, accepted_encodings: &str, known_tag: &str) -> Result<Reply> {
    let name = path.strip_prefix("/static/").unwrap_or("index.html");
    let encodings = [("br", ".br"), ("gzip", ".gz"), ("", "")];
    let mut accepted = encodings.into_iter().filter(|(encoding, _)| accepted_encodings.contains(encoding));
    let found = accepted.find_map(|(encoding, ending)| Some((encoding, file(&format!("{name}{ending}"))?)));
    let (encoding, (content, tag)) = found.ok_or_else(|| Error::missing("file", name))?;
    let tag = format!("\"{tag}\"");
    let reply = match (known_tag.contains(&tag), encoding) {
        (true, _) => Reply::new(content_type(name), "").status(304),
        (false, "") => Reply::new(content_type(name), content),
        (false, _) => Reply::new(content_type(name), content).header("content-encoding", encoding),
    };
    Ok(reply.header("etag", tag).header("cache-control", "no-cache").header("vary", "accept-encoding"))
}

/// The content, and a tag that changes with it.
fn file(name: &str) -> Option<(Bytes, String)> {
    if name.contains(['/', '\\']) {
        return None;
    }
    // A debug build can serve a web app that was built after it.
    if let Some(folder) = std::env::var_os("CRASHYARD_WEB_DIR").filter(|_| cfg!(debug_assertions)) {
        let content = std::fs::read(std::path::Path::new(&folder).join(name)).ok()?;
        return Some((content.into(), fastrand::u64(..).to_string()));
    }
    let file = Built::get(name)?;
    let content = match file.data {
        Cow::Borrowed(bytes) => Bytes::from_static(bytes),
        Cow::Owned(bytes) => bytes.into(),
    };
    Some((content, hex::encode(&file.metadata.sha256_hash()[..12])))
}

fn content_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("wasm") => "application/wasm",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        _ => "application/octet-stream",
    }
}
