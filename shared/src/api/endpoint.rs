//! A route is declared once, as the type of its request. The server's router, its OpenAPI
//! description, the web app's client and the collector's all work from that declaration.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub const PREFIX: &str = "/api/v1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Method {
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

crate::names::named!(Method);

/// Who may call a route. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    /// No user is needed.
    Anyone,
    /// Any token, also one that can only submit.
    Submit,
    View,
    Triage,
    Admin,
}

/// A request. Its integer fields that `PATH` names in braces go into the path; the others go
/// into the query string for GET, DELETE and uploads, and into a JSON body otherwise.
pub trait Endpoint: Serialize + DeserializeOwned + 'static {
    const METHOD: Method;
    /// Below [`PREFIX`].
    const PATH: &'static str;
    const PERMISSION: Permission;
    type Reply;
}

/// The reply of a route that answers with a file to download.
#[derive(Debug)]
pub enum File {}

/// Declares routes: `endpoints! { GetCrash: Get "/crashes/{id}" View => CrashDetail; }`.
#[macro_export]
macro_rules! endpoints {
    ($($request:ty: $method:ident $path:literal $permission:ident => $reply:ty;)*) => {$(
        impl $crate::api::Endpoint for $request {
            const METHOD: $crate::api::Method = $crate::api::Method::$method;
            const PATH: &'static str = $path;
            const PERMISSION: $crate::api::Permission = $crate::api::Permission::$permission;
            type Reply = $reply;
        }
    )*};
}

/// Derives what every type that crosses the wire needs.
#[macro_export]
macro_rules! wire {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        $item
    )*};
}

/// A request as a client sends it.
#[derive(Debug, PartialEq)]
pub struct Encoded {
    /// Path and query string.
    pub url: String,
    pub json: Option<String>,
}

pub fn encode<E: Endpoint>(request: &E) -> Encoded {
    let in_query = matches!(E::METHOD, Method::Get | Method::Delete);
    encode_fields(E::PATH, serde_json::to_value(request).unwrap_or_default(), in_query)
}

/// The address of a download or an upload: every field is in the path or the query string.
pub fn url_of<E: Endpoint>(request: &E) -> String {
    encode_fields(E::PATH, serde_json::to_value(request).unwrap_or_default(), true).url
}

fn encode_fields(path: &str, request: Value, in_query: bool) -> Encoded {
    let mut fields = match request {
        Value::Object(fields) => fields,
        _ => Map::new(),
    };
    let mut url = PREFIX.to_owned();
    for segment in path.split('/').skip(1) {
        url.push('/');
        match path_parameter(segment).and_then(|name| fields.remove(name)) {
            Some(value) => url.push_str(&value.to_string()),
            None => url.push_str(segment),
        }
    }
    if !in_query {
        return Encoded { url, json: Some(Value::Object(fields).to_string()) };
    }
    let mut separator = '?';
    for (name, value) in fields {
        let text = match value {
            Value::Null => continue,
            Value::String(text) => text,
            other => other.to_string(),
        };
        url.push_str(&format!("{separator}{name}={}", percent_encode(&text)));
        separator = '&';
    }
    Encoded { url, json: None }
}

/// The name in a path segment such as `{id}`.
pub fn path_parameter(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}

pub fn percent_encode(text: &str) -> String {
    let mut encoded = String::with_capacity(text.len());
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            encoded.push(char::from(byte));
        } else {
            encoded.push_str(&format!("%{byte:02X}"));
        }
    }
    encoded
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn fields_go_to_the_path_then_to_the_query_or_the_body() {
        let fields = json!({"id": 7, "q": "a&b é", "unset": null});
        assert_eq!(encode_fields("/x/{id}/y", fields.clone(), true).url, "/api/v1/x/7/y?q=a%26b%20%C3%A9");
        let posted = encode_fields("/x/{id}", fields, false);
        assert_eq!(posted.url, "/api/v1/x/7");
        assert_eq!(posted.json.as_deref(), Some(r#"{"q":"a&b é","unset":null}"#));
    }
}
