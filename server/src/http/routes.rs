//! The table of routes. A route cannot be added without saying who may call it.

use std::fs;

use crashyard_shared::api::{Endpoint, File, Method, PREFIX, Permission, path_parameter};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;

use super::reply::Reply;
use super::request::{Captures, Request};
use super::threads::Lane;
use crate::error::Result;
use crate::services::streaming::Object;
use crate::services::{App, Caller, Download};

const DEFAULT_BODY_BYTES: u64 = 1 << 20;

type Handler = Box<dyn Fn(&App, Request) -> Result<Reply> + Send + Sync>;
pub type Describe = fn(&mut SchemaGenerator) -> Schema;

pub struct Route {
    pub method: Method,
    /// Without a final slash. `{name}` stands for an integer, and a last `*` for any rest.
    pub path: String,
    /// Of `path`, up to its first part that varies.
    fixed_length: usize,
    pub permission: Permission,
    pub heeds_scope: bool,
    pub max_body: u64,
    /// The handler reads the body from a file.
    pub spooled: bool,
    pub lane: Lane,
    pub handler: Handler,
    /// For `/api/v1`: the request, and the reply unless it is a file.
    pub shapes: Option<(Describe, Option<Describe>)>,
}

impl Route {
    /// Opens the route to restricted users and tokens: it shows and changes only what `Caller::scope` allows.
    pub fn heeds_scope(&mut self) -> &mut Self {
        self.heeds_scope = true;
        self
    }

    pub fn max_body(&mut self, bytes: usize) -> &mut Self {
        self.max_body = bytes as u64;
        self
    }

    /// The handler finds the body in `Request::file`.
    pub fn spooled(&mut self, max_bytes: u64) -> &mut Self {
        (self.spooled, self.max_body) = (true, max_bytes);
        self
    }

    pub fn flooded(&mut self) -> &mut Self {
        self.lane(Lane::Flood)
    }

    pub fn lane(&mut self, lane: Lane) -> &mut Self {
        self.lane = lane;
        self
    }

    pub fn is_flooded(&self) -> bool {
        self.lane == Lane::Flood
    }

    fn capture(&self, path: &str) -> Option<Captures> {
        let (fixed, varying) = self.path.split_at(self.fixed_length);
        let (mut rest, mut captures) = (path.strip_prefix(fixed)?, Captures::default());
        for expected in varying.split('/').skip(1) {
            if expected == "*" {
                captures.rest = if rest.is_empty() { rest } else { rest.strip_prefix('/')? }.into();
                return Some(captures);
            }
            let after_slash = rest.strip_prefix('/')?;
            let segment;
            (segment, rest) = after_slash.split_at(after_slash.find('/').unwrap_or(after_slash.len()));
            match path_parameter(expected) {
                Some(name) => captures.ids.push((name.into(), segment.parse().ok()?)),
                None if segment == expected => {}
                None => return None,
            }
        }
        matches!(rest, "" | "/").then_some(captures)
    }
}

pub enum Found {
    Route(usize, Captures),
    /// The path takes only these methods.
    OtherMethods(Vec<&'static str>),
    Nothing,
}

#[derive(Default)]
pub struct Routes(pub Vec<Route>);

impl Routes {
    pub fn find(&self, method: &str, path: &str) -> Found {
        let mut others = Vec::new();
        for (index, route) in self.0.iter().enumerate() {
            match route.capture(path) {
                Some(captures) if route.method.as_str() == method => return Found::Route(index, captures),
                Some(_) => others.push(route.method.as_str()),
                None => {}
            }
        }
        if others.is_empty() { Found::Nothing } else { Found::OtherMethods(others) }
    }

    /// A route of `/api/v1` that a service answers with JSON.
    pub fn json<E>(&mut self, service: fn(&App, &Caller, E) -> Result<E::Reply>) -> &mut Route
    where
        E: Endpoint<Reply: Serialize + JsonSchema> + JsonSchema,
    {
        self.custom::<E>(move |app, request| Reply::json(&service(app, &request.caller, request.decode()?)?))
    }

    /// The same for a reply that may be too large for memory. The service writes the fields of `E::Reply`.
    pub fn streamed<E>(&mut self, service: fn(&App, &Caller, E, &mut Object) -> Result) -> &mut Route
    where
        E: Endpoint<Reply: JsonSchema> + JsonSchema,
    {
        self.custom::<E>(move |app, request| {
            Reply::streamed(app, |reply| service(app, &request.caller, request.decode()?, reply))
        })
    }

    pub fn download<E>(&mut self, service: fn(&App, &Caller, E) -> Result<Download>) -> &mut Route
    where
        E: Endpoint<Reply = File> + JsonSchema,
    {
        let handler = move |app: &App, request: Request| {
            service(app, &request.caller, request.decode()?).map(Reply::from)
        };
        self.declared::<E>(Box::new(handler), None)
    }

    /// The body is a file, and the request's fields are in the query string.
    pub fn upload<E>(
        &mut self,
        max_bytes: u64,
        service: fn(&App, &Caller, E, fs::File) -> Result<E::Reply>,
    ) -> &mut Route
    where
        E: Endpoint<Reply: Serialize + JsonSchema> + JsonSchema,
    {
        let route = self.custom::<E>(move |app, mut request| {
            let file = request.file()?;
            Reply::json(&service(app, &request.caller, request.decode_query()?, file)?)
        });
        route.spooled(max_bytes)
    }

    /// A route of `/api/v1` whose handler needs the request itself, or shapes the reply.
    pub fn custom<E>(
        &mut self,
        handler: impl Fn(&App, Request) -> Result<Reply> + Send + Sync + 'static,
    ) -> &mut Route
    where
        E: Endpoint<Reply: JsonSchema> + JsonSchema,
    {
        self.declared::<E>(Box::new(handler), Some(SchemaGenerator::subschema_for::<E::Reply>))
    }

    fn declared<E: Endpoint + JsonSchema>(
        &mut self,
        handler: Handler,
        reply: Option<Describe>,
    ) -> &mut Route {
        let route = self.push(E::METHOD, format!("{PREFIX}{}", E::PATH), E::PERMISSION, handler);
        route.shapes = Some((SchemaGenerator::subschema_for::<E>, reply));
        route
    }

    /// A route that is not in the OpenAPI description.
    pub fn plain(
        &mut self,
        method: Method,
        path: &str,
        permission: Permission,
        handler: impl Fn(&App, Request) -> Result<Reply> + Send + Sync + 'static,
    ) -> &mut Route {
        self.push(method, path.trim_end_matches('/').into(), permission, Box::new(handler))
    }

    fn push(&mut self, method: Method, path: String, permission: Permission, handler: Handler) -> &mut Route {
        self.0.push_mut(Route {
            method,
            fixed_length: path.find(['{', '*']).map_or(path.len(), |at| at - 1),
            path,
            permission,
            heeds_scope: permission == Permission::Anyone,
            max_body: DEFAULT_BODY_BYTES,
            spooled: false,
            lane: Lane::Ordinary,
            handler,
            shapes: None,
        })
    }
}
