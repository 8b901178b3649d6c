//! Two surfaces over the same services: `/api/v1` (`api`) and FuzzManager's routes (`fuzzmanager`).

mod api;
mod assets;
mod body;
mod connections;
mod dispatch;
mod fuzzmanager;
mod json_size;
mod openapi;
mod reply;
mod request;
mod routes;
mod single_sign_on;
mod spool;
mod threads;

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use actix_web::{HttpServer, web};

use crate::services::App;
use dispatch::Dispatcher;

/// Each worker only moves bytes; handlers run on its blocking threads.
const MAX_WORKERS: usize = 8;
const BLOCKING_THREADS_PER_WORKER: usize = 24;
const HEAD_TIMEOUT: Duration = Duration::from_secs(20);
/// Longer than clients and proxies wait, so that they close first and no request meets a closed socket.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
const SHUTDOWN_SECONDS: u64 = 5;

pub struct Options {
    /// Without a final slash. If absent, each request's own host is used.
    pub public_url: Option<String>,
    pub tls: Option<rustls::ServerConfig>,
}

/// The one place that names the router's users.
fn all_routes() -> routes::Routes {
    let mut routes = routes::Routes::default();
    fuzzmanager::add(&mut routes);
    api::add(&mut routes, all_routes);
    single_sign_on::add(&mut routes);
    routes
}

/// Serves until SIGINT or SIGTERM, then lets requests that have begun end.
pub fn serve(app: Arc<App>, listener: TcpListener, options: Options) -> std::io::Result<()> {
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
    let dispatcher = web::Data::new(Dispatcher::new(app, all_routes(), options.public_url));
    actix_web::rt::System::new().block_on(async {
        let app = move || {
            actix_web::App::new().app_data(dispatcher.clone()).default_service(web::to(dispatch::handle))
        };
        let server = HttpServer::new(app)
            .workers(workers)
            .max_connections(connections::MAX_OPEN / workers)
            .on_connect(|_, data| drop(data.insert(connections::Counted::new())))
            .worker_max_blocking_threads(BLOCKING_THREADS_PER_WORKER)
            .client_request_timeout(HEAD_TIMEOUT)
            .keep_alive(KEEP_ALIVE)
            // So that a client's leaving is noticed, and ends the work for it.
            .h1_allow_half_closed(false)
            .shutdown_signal(stop_requested()?)
            .shutdown_timeout(SHUTDOWN_SECONDS);
        match options.tls {
            Some(tls) => server.listen_rustls_0_23(listener, tls)?.run().await,
            None => server.listen(listener)?.run().await,
        }
    })
}

fn stop_requested() -> std::io::Result<impl Future<Output = ()> + Send> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        // Caught, a limit on file size fails a write as a full disk does, instead of ending the process.
        drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        Ok(async move {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        })
    }
    #[cfg(not(unix))]
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

/// A line for each route.
pub fn describe_routes() -> String {
    let line = |route: routes::Route| {
        let (level, scope) = (
            format!("{:?}", route.permission).to_lowercase(),
            if route.heeds_scope { "scoped" } else { "closed" },
        );
        format!("{:6} {:56} {level:6} {scope}\n", route.method.as_str(), route.path)
    };
    all_routes().0.into_iter().map(line).collect()
}
