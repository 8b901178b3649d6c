//! The parameters and the paging that FuzzManager's lists share.

use serde_json::{Value, json};

use super::form;
use crate::error::{Error, Result};
use crate::http::request::Request;

const MAX_PAGE: usize = 1000;

/// `offset` and `limit`.
pub fn window(request: &Request, default_limit: usize) -> Result<(usize, usize)> {
    let read = |name| {
        request
            .parameter(name)
            .filter(|it| !it.is_empty())
            .map(|it| form::integer::<u32>(name, &it))
            .transpose()
    };
    let limit = read("limit")?.filter(|limit| *limit > 0).map_or(default_limit, |limit| limit as usize);
    Ok((read("offset")?.unwrap_or(0) as usize, limit.min(MAX_PAGE)))
}

/// A parameter that takes only 0 or 1.
pub fn flag(request: &Request, name: &str, default: bool) -> Result<bool> {
    match request.parameter(name).as_deref() {
        None => Ok(default),
        Some("0") => Ok(false),
        Some("1") => Ok(true),
        Some(_) => Err(Error::field(name, "must be 0 or 1")),
    }
}

/// Clients ask for `next` as it is, so it is absolute and keeps every parameter.
pub fn page(request: &Request, (offset, limit): (usize, usize), count: usize, results: Vec<Value>) -> Value {
    let link = |offset: usize| {
        let kept = url::form_urlencoded::parse(request.query.as_bytes())
            .filter(|(name, _)| name != "offset" && name != "limit");
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query
            .extend_pairs(kept)
            .append_pair("limit", &limit.to_string())
            .append_pair("offset", &offset.to_string());
        format!("{}{}?{}", request.origin, request.path, query.finish())
    };
    let next = offset + results.len();
    json!({
        "count": count,
        "next": (next < count && !results.is_empty()).then(|| link(next)),
        "previous": (offset > 0).then(|| link(offset.saturating_sub(limit))),
        "results": results,
    })
}
