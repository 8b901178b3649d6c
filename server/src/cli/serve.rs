use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;

use super::data::DataArgs;
use super::single_sign_on::SingleSignOnArgs;
use crate::services::App;
use crate::services::builds::versions;
use crate::services::operation::address;
use crate::services::people::sessions;
use crate::wiring::Running;
use crate::{http, tls};

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:\n  crashyard serve --data /var/lib/crashyard --listen 0.0.0.0:8000\n  \
    crashyard serve --database postgres://db/crashyard --blobs s3://crashes/blobs")]
#[group(id = "serve")]
pub struct Args {
    #[command(flatten)]
    network: NetworkArgs,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    single_sign_on: SingleSignOnArgs,
}

#[derive(clap::Args, Debug)]
pub struct NetworkArgs {
    /// The address to listen on; 0.0.0.0:8000 lets other machines in
    #[arg(long, env = "CRASHYARD_LISTEN", default_value = "127.0.0.1:8000", value_name = "HOST:PORT")]
    listen: String,
    /// Where people reach the server, for links and cookies; else it is learned when an admin logs in
    #[arg(long, env = "CRASHYARD_PUBLIC_URL", value_name = "URL", value_parser = public_url)]
    public_url: Option<String>,
    /// Serve HTTPS with this certificate chain, in PEM
    #[arg(long, env = "CRASHYARD_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, env = "CRASHYARD_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let app = args.data.open()?;
    args.single_sign_on.provider().into_iter().for_each(|provider| app.provide(provider));
    let _lock = args.data.lock()?;
    args.data.warn_of_unused_data();
    let listener = args.network.bind()?;
    args.network.serve(app, listener)
}

impl NetworkArgs {
    pub fn bind(&self) -> anyhow::Result<TcpListener> {
        TcpListener::bind(&self.listen).with_context(|| format!("cannot listen on {}", self.listen))
    }

    pub fn serve(self, app: App, listener: TcpListener) -> anyhow::Result<ExitCode> {
        let app = Arc::new(app);
        let tls =
            self.tls_cert.zip(self.tls_key).map(|(chain, key)| tls::server(&chain, &key)).transpose()?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let local_url = format!("{scheme}://{}", reachable(listener.local_addr()?));
        let url = address::settle(&app, self.public_url.as_deref(), &local_url)?;
        let background = Running::start(&app)?;
        let warming = app.clone();
        std::thread::spawn(move || {
            versions::warm_up(&warming).unwrap_or_else(|error| tracing::debug!(%error, "cannot read ahead"))
        });
        let folder = app.store.directory().to_owned();
        crashyard_shared::coverage::spill_into(move || tempfile::tempfile_in(&folder));
        let mut greeting = format!("crashyard {} is serving at {local_url}\n", env!("CARGO_PKG_VERSION"));
        if let Some(key) = sessions::setup_key(&app)? {
            greeting +=
                &format!("There is no user yet. Set up the first admin at\n\n  {url}/setup/?key={key}\n\n");
        }
        eprint!("{greeting}");
        let served = http::serve(app, listener, http::Options { public_url: self.public_url, tls });
        background.stop();
        served?;
        Ok(ExitCode::SUCCESS)
    }
}

/// `0.0.0.0` is no address to open.
fn reachable(address: SocketAddr) -> String {
    if address.ip().is_unspecified() { format!("localhost:{}", address.port()) } else { address.to_string() }
}

fn public_url(text: &str) -> Result<String, &'static str> {
    match url::Url::parse(text) {
        Ok(url) if url.path() != "/" || url.query().is_some() => {
            Err("it cannot have a path: FuzzManager's clients know none")
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url.origin().ascii_serialization()),
        _ => Err("give an address such as https://crashes.example.com"),
    }
}
