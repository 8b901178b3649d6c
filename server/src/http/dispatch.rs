//! The way of every request: find its route, check who calls, read the body, run the handler.

use std::sync::Arc;
use std::time::{Duration, Instant};

use actix_web::http::ConnectionType;
use actix_web::web::{Data, Payload};
use actix_web::{HttpRequest, HttpResponse};
use crashyard_shared::api::account::CSRF_HEADER;
use crashyard_shared::api::{Method, PREFIX, Permission, percent_encode};

use super::body::{self, Body};
use super::reply::Reply;
use super::request::{Captures, Request, SESSION_COOKIE};
use super::routes::{Found, Route, Routes};
use super::spool::Spool;
use super::threads::Lane;
use super::{assets, connections};
use crate::error::{Error, Result};
use crate::room;
use crate::services::allocator::Sweep;
use crate::services::coverage::turn;
use crate::services::memory::{self, All, Claim, Memory};
use crate::services::operation::metrics;
use crate::services::patience::Waiter;
use crate::services::people::sessions;
use crate::services::{App, Caller, ingest};

/// A body up to this size is read before its sender is known, which saves a change of threads.
const SMALL_BODY_BYTES: u64 = 64 << 10;
/// Clients that send again at once would otherwise keep the server busy with refusing them.
const OVERLOAD_PAUSE: Duration = Duration::from_secs(1);

pub struct Dispatcher {
    app: Arc<App>,
    routes: Routes,
    public_url: Option<String>,
    memory: Arc<Memory>,
}

impl Dispatcher {
    pub fn new(app: Arc<App>, routes: Routes, public_url: Option<String>) -> Self {
        Self { memory: app.own(), app, routes, public_url }
    }

    /// Waits until there is memory for the request, and says on which threads it is to run.
    async fn make_room(&self, route: &Route, body: &Body) -> (Lane, Room) {
        if route.lane == Lane::Coverage {
            return (route.lane, (None, Some(self.memory.claim_all().await)));
        }
        let is_bulky = route.is_flooded() && body.memory() > memory::SMALL_BYTES;
        (if is_bulky { Lane::Bulky } else { route.lane }, (self.memory.claim(body.memory()).await, None))
    }

    /// Runs the handler. A read may end for lack of memory, and then says how much it needs.
    fn answer(&self, route: &Route, request: Request, granted: usize, gzip: bool) -> Result<Answer> {
        let granted =
            if route.method == Method::Get && route.lane != Lane::Coverage { granted } else { usize::MAX };
        let folder = self.app.store.directory();
        match room::within(granted, || (route.handler)(&self.app, request)) {
            (_, Some(bytes)) => Ok(Answer::Needs(bytes)),
            (reply, None) => {
                Ok(Answer::Ready(if gzip { reply?.gzipped(folder) } else { reply? }.spilled(folder)))
            }
        }
    }
}

type Room = (Option<Claim>, Option<All>);

enum Answer {
    Ready(Reply),
    Needs(usize),
}

pub async fn handle(dispatcher: Data<Dispatcher>, http: HttpRequest, mut payload: Payload) -> HttpResponse {
    let (path, start) = (http.path(), Instant::now());
    let method = if http.method() == "HEAD" { "GET" } else { http.method().as_str() };
    let found = dispatcher.routes.find(method, path);
    let flooded = matches!(found, Found::Route(index, _) if dispatcher.routes.0[index].is_flooded());
    let is_page = method == "GET" && !path.starts_with("/api/") && !path.contains("/rest/");
    let is_download = is_page && matches!(found, Found::Route(..));
    let reply = match found {
        Found::Route(index, captures) => call(&dispatcher, index, captures, &http, &mut payload).await,
        Found::OtherMethods(allowed) => {
            let allowed = allowed.join(", ");
            Ok(Reply::refusal(405, format!("This address takes only {allowed}")).header("allow", allowed))
        }
        Found::Nothing if is_page => {
            assets::serve(path, header(&http, "accept-encoding"), header(&http, "if-none-match"))
        }
        Found::Nothing => Err(Error::missing("route", format!("{method} {path}"))),
    };
    body::drain(&mut payload).await;
    if flooded && matches!(reply, Err(Error::Unavailable(_))) {
        tokio::time::sleep(OVERLOAD_PAUSE).await;
    }
    let reply = reply.unwrap_or_else(|error| {
        if is_page && matches!(error, Error::Unauthenticated(_)) && is_from_a_person(&http) {
            let here = http.uri().path_and_query().map_or(path, |all| all.as_str());
            return Reply::redirect(format!("/login/?next={}", percent_encode(here)));
        }
        // The web app's page at the same address says what is wrong.
        if is_download
            && is_from_a_person(&http)
            && matches!(error, Error::NotFound(_))
            && let Ok(page) = assets::serve(path, header(&http, "accept-encoding"), "")
        {
            return page.status(404);
        }
        if matches!(error, Error::Internal(_)) {
            tracing::error!(method, path, %error, "a request failed");
        }
        Reply::error(error, !path.starts_with(PREFIX))
    });
    let mut response = reply.into_response();
    if flooded && connections::are_crowded() {
        response.head_mut().set_connection_type(ConnectionType::Close);
    }
    dispatcher.app.own::<metrics::Requests>().count(response.status().as_u16(), start.elapsed());
    tracing::debug!(
        method,
        path,
        status = response.status().as_u16(),
        ms = start.elapsed().as_millis(),
        "request"
    );
    response
}

async fn call(
    dispatcher: &Data<Dispatcher>,
    index: usize,
    captures: Captures,
    http: &HttpRequest,
    payload: &mut Payload,
) -> Result<Reply> {
    let route = &dispatcher.routes.0[index];
    let credentials = Credentials::of(http);
    let length = header(http, "content-length").parse::<u64>().ok();
    let small = length
        .map_or(matches!(route.method, Method::Get | Method::Delete) && !route.spooled, |length| {
            length <= SMALL_BODY_BYTES
        });
    let encoding = header(http, "content-encoding");
    // Only fuzzers' threads are sure to be free of people's requests.
    let light_lane = if route.is_flooded() { Lane::Flood } else { Lane::Ordinary };
    if !small || !encoding.is_empty() {
        let (shared, credentials) = (dispatcher.clone(), credentials.clone());
        light_lane.run(move || credentials.admit(&shared.app, &shared.routes.0[index])).await?;
    }
    if length.is_some_and(|length| length > route.max_body) {
        return Err(body::too_large(route.max_body));
    }
    let gzipped = match encoding {
        "" | "identity" => false,
        "gzip" => true,
        other => {
            return Err(Error::BadInput(format!("The content encoding {other} is not supported; use gzip")));
        }
    };
    let (body, limit) =
        (Body::new(&dispatcher.memory.arriving, dispatcher.app.store.directory()), route.max_body);
    let mut body = body.receive(payload, limit).await?;
    if gzipped && !route.spooled {
        let lane = if body.size() as u64 > SMALL_BODY_BYTES { Lane::Bulky } else { light_lane };
        body = lane.run(move || body.gunzipped(limit)).await?;
    }
    let describe = || Request {
        caller: Caller::visitor(),
        origin: dispatcher.public_url.clone().unwrap_or_else(|| origin(http)),
        path: http.path().into(),
        captures: captures.clone(),
        query: http.query_string().into(),
        content_type: header(http, "content-type").into(),
        cookies: cookies(http),
        body: Vec::new(),
        spooled: None,
    };
    if route.spooled && route.lane == Lane::Coverage {
        let body = Lane::Receiving.run(move || body.into_spool()).await?;
        return upload_coverage(dispatcher, index, &credentials, body, describe).await;
    }
    let ((lane, claims), mut request) = (dispatcher.make_room(route, &body).await, describe());

    let (shared, wants_gzip) = (dispatcher.clone(), header(http, "accept-encoding").contains("gzip"));
    let expected = (lane == Lane::Flood).then(|| ingest::Expected::new(&dispatcher.app)).transpose()?;
    // It is dropped with this future, which is when the client leaves.
    let waiter = Waiter::default();
    let wish = waiter.wish();
    let first_credentials = credentials.clone();
    let work = move || {
        let _until_queued = expected;
        let route = &shared.routes.0[index];
        // A crash that has arrived is stored, whether or not its sender waits for the receipt.
        if !route.is_flooded() {
            wish.check()?;
        }
        request.caller = first_credentials.admit(&shared.app, route)?;
        match route.spooled {
            true => request.spooled = Some(body.into_spool()?.rewound()?),
            false => request.body = body.into_bytes()?,
        }
        // Other changes have several steps, and must not end between them.
        let may_end = route.method == Method::Get || matches!(lane, Lane::Heavy | Lane::Coverage);
        let _heeded = may_end.then(|| wish.heed());
        Ok((shared.answer(route, request, memory::SMALL_BYTES, wants_gzip)?, claims))
    };
    let (mut answer, mut claims) = lane.run(work).await?;
    let mut reply = loop {
        let needed = match answer {
            Answer::Ready(reply) => break reply,
            Answer::Needs(bytes) => bytes,
        };
        drop(claims);
        let (lane, granted, more) = match needed <= memory::READING_BYTES {
            true => (lane, memory::READING_BYTES, (dispatcher.memory.claim_for_reading().await, None)),
            false => (Lane::Coverage, usize::MAX, (None, Some(dispatcher.memory.claim_all().await))),
        };
        let (shared, credentials, wish, mut request) =
            (dispatcher.clone(), credentials.clone(), waiter.wish(), describe());
        let work = move || {
            let route = &shared.routes.0[index];
            wish.check()?;
            request.caller = credentials.admit(&shared.app, route)?;
            let _heeded = wish.heed();
            Ok((shared.answer(route, request, granted, wants_gzip)?, more))
        };
        (answer, claims) = lane.run(work).await?;
    };
    // The claims last until what the request brought is stored.
    let reply = match reply.later.take() {
        Some(later) => later.await,
        None => Ok(reply),
    };
    if claims.0.as_ref().is_some_and(|claim| claim.num_permits() > memory::MEDIUM_BYTES) {
        Lane::Closing.drop_there((Sweep, claims));
    }
    reply
}

async fn upload_coverage(
    dispatcher: &Data<Dispatcher>,
    index: usize,
    credentials: &Credentials,
    body: Spool,
    describe: impl Fn() -> Request,
) -> Result<Reply> {
    let (waiter, mut is_first) = (Waiter::default(), true);
    loop {
        let mut request = Request { spooled: Some(body.rewound()?), ..describe() };
        let (shared, credentials, wish) = (dispatcher.clone(), credentials.clone(), waiter.wish());
        let room = dispatcher.memory.claim_all().await;
        let work = move || {
            let (_room, route) = (room, &shared.routes.0[index]);
            wish.check()?;
            request.caller = credentials.admit(&shared.app, route)?;
            let _heeded = wish.heed();
            Ok(turn::attempt(is_first, || (route.handler)(&shared.app, request)))
        };
        let (reply, errand) = Lane::Coverage.run(work).await?;
        let (Some(errand), app) = (errand, dispatcher.app.clone()) else { return reply };
        Lane::Ordinary.run(move || errand(&app)).await?;
        is_first = false;
    }
}

fn header<'a>(http: &'a HttpRequest, name: &str) -> &'a str {
    http.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// HTTP/2 may send each cookie in a header of its own.
fn cookies(http: &HttpRequest) -> String {
    http.headers().get_all("cookie").filter_map(|value| value.to_str().ok()).collect::<Vec<_>>().join(";")
}

/// A link that is followed in a browser, such as that to a testcase in an issue.
fn is_from_a_person(http: &HttpRequest) -> bool {
    header(http, "accept").starts_with("text/html") && header(http, "authorization").is_empty()
}

/// Heeds what a browser says, else a proxy's `Forwarded` and `X-Forwarded-*`; a client that lies misleads only itself.
fn origin(http: &HttpRequest) -> String {
    let stated = header(http, "origin");
    if stated.starts_with("http") {
        return stated.into();
    }
    let info = http.connection_info();
    format!("{}://{}", info.scheme(), info.host())
}

#[derive(Clone)]
struct Credentials {
    token: Option<String>,
    cookie: Option<String>,
    /// A form on another site can send neither our header nor JSON.
    from_script: bool,
}

impl Credentials {
    fn of(http: &HttpRequest) -> Self {
        let (scheme, secret) = header(http, "authorization").split_once(' ').unwrap_or_default();
        let is_token = ["token", "bearer"].iter().any(|known| scheme.eq_ignore_ascii_case(known));
        Self {
            token: is_token.then(|| secret.trim().into()),
            cookie: http.cookie(SESSION_COOKIE).map(|cookie| cookie.value().into()),
            from_script: http.headers().contains_key(CSRF_HEADER)
                || header(http, "content-type").starts_with("application/json"),
        }
    }

    fn admit(&self, app: &App, route: &Route) -> Result<Caller> {
        let caller = match (&self.token, &self.cookie) {
            (Some(token), _) if route.is_flooded() && app.own::<ingest::Queue>().is_flooded() => {
                app.own::<sessions::RecentTokens>().caller(app, token)?
            }
            (Some(token), _) => sessions::caller_by_token(app, token)?,
            (None, Some(cookie)) => sessions::caller_by_cookie(app, cookie)?,
            (None, None) => Caller::visitor(),
        };
        caller.require(route.permission)?;
        if self.token.is_none() && route.method != Method::Get && !self.from_script {
            return Err(Error::Forbidden(format!(
                "A request without a token must have the header {CSRF_HEADER}"
            )));
        }
        if !route.heeds_scope && route.permission != Permission::Anyone && !caller.scope.is_unrestricted() {
            return Err(Error::Forbidden(
                "This is not open to users and tokens that are restricted to products or tools".into(),
            ));
        }
        Ok(caller)
    }
}
