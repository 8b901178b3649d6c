//! A client of FuzzManager's REST interface that waits out its rate limit.

use std::io::Read;
use std::time::Duration;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::outbound;

const TRIES: u32 = 6;
const TIMEOUT: Duration = Duration::from_secs(600);
const MAX_REPLY_BYTES: u64 = 1 << 30;

pub struct Source {
    /// Without a final slash.
    pub url: String,
    pub token: String,
    /// The `sessionid` cookie, which coverage downloads need.
    pub session: Option<String>,
}

/// Why the source has nothing to give at an address.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Absent {
    NotFound,
    Refused,
}

type Query<'a> = &'a [(&'a str, &'a str)];

impl Source {
    pub(super) fn bytes(&self, path: &str, query: Query) -> Result<Result<Vec<u8>, Absent>> {
        let mut failures = 0;
        loop {
            let cause = match self.attempt(path, query) {
                Ok((200, _, body)) => return Ok(Ok(body)),
                Ok((401, ..)) => {
                    return Err(Error::Upstream(format!("{} does not accept the token", self.url)));
                }
                Ok((404, ..)) => return Ok(Err(Absent::NotFound)),
                Ok((429, wait, _)) => {
                    std::thread::sleep(Duration::from_secs(wait.unwrap_or(10).clamp(1, 3600)));
                    continue;
                }
                Ok((200..500, ..)) => return Ok(Err(Absent::Refused)),
                Ok((status, ..)) => format!("it answered {status}"),
                Err(error) => error.to_string(),
            };
            failures += 1;
            if failures == TRIES {
                return Err(Error::Upstream(format!(
                    "cannot read {}{path}: {cause}. Run the import again to go on.",
                    self.url
                )));
            }
            std::thread::sleep(Duration::from_millis(125 << failures));
        }
    }

    /// The status, the seconds of `Retry-After`, and the body.
    fn attempt(&self, path: &str, query: Query) -> Result<(u16, Option<u64>, Vec<u8>), ureq::Error> {
        let mut request =
            outbound::agent().get(format!("{}{path}", self.url)).query_pairs(query.iter().copied());
        request = match self.session.as_ref().filter(|_| !path.contains("/rest/")) {
            Some(session) => request.header("Cookie", format!("sessionid={session}")),
            None => request.header("Authorization", format!("Token {}", self.token)),
        };
        let response = request.config().timeout_global(Some(TIMEOUT)).build().call()?;
        let wait = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
        let (status, mut body) = (response.status().as_u16(), Vec::new());
        response.into_body().into_reader().take(MAX_REPLY_BYTES).read_to_end(&mut body)?;
        Ok((status, wait, body))
    }

    pub(super) fn json_if_there(&self, path: &str, query: Query) -> Result<Option<Value>> {
        let not_json = |_| Error::Upstream(format!("{}{path} does not answer as FuzzManager does", self.url));
        self.bytes(path, query)?.ok().map(|body| serde_json::from_slice(&body).map_err(not_json)).transpose()
    }

    pub(super) fn json(&self, path: &str, query: Query) -> Result<Value> {
        self.json_if_there(path, query)?.ok_or_else(|| self.refusal(path))
    }

    pub(super) fn refusal(&self, path: &str) -> Error {
        Error::Upstream(format!("{}{path} is missing, or the token's user may not read it", self.url))
    }

    /// Of a bare array, or of every page. `next` is not followed: behind a proxy it may name another host.
    pub(super) fn all(&self, path: &str, query: Query) -> Result<Option<Vec<Value>>> {
        let mut items = Vec::new();
        loop {
            let offset = items.len().to_string();
            let Some(reply) =
                self.json_if_there(path, &[query, &[("limit", "1000"), ("offset", &offset)]].concat())?
            else {
                return Ok(None);
            };
            let page = reply.as_array().or(reply["results"].as_array()).cloned().unwrap_or_default();
            let is_last = reply["next"].is_null() || page.is_empty();
            items.extend(page);
            if is_last {
                return Ok(Some(items));
            }
        }
    }
}

/// A string field of an object, or nothing.
pub(super) fn text(object: &Value, name: &str) -> String {
    object[name].as_str().unwrap_or_default().into()
}

pub(super) fn id(object: &Value) -> i64 {
    object["id"].as_i64().unwrap_or_default()
}
