//! Git's smart protocol over HTTP: one GET that lists the references, then POSTs that ask for objects.

use std::io::{self, Read, Write};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use bytes::{Buf, Bytes};
use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use tokio::runtime::Runtime;
use url::Url;

use super::terms::{Access, CONNECT_TIMEOUT, SILENCE_TIMEOUT, for_git};
use crate::tls;

/// GitHub and GitLab take any name beside a token.
const TOKEN_USER: &str = "x-access-token";
/// Some hosts speak git only to a client whose name starts like this.
const USER_AGENT: &str = concat!("git/2.0 (crashyard ", env!("CARGO_PKG_VERSION"), ")");
const LIST: &str = "/info/refs?service=git-upload-pack";
const MAX_REDIRECTS: usize = 7;

pub struct Http {
    access: Access,
    remote: Mutex<Option<Arc<Remote>>>,
}

impl Http {
    pub fn new(access: Access) -> Self {
        Self { access, remote: Mutex::default() }
    }

    fn exchange(&self, address: &str, service: Service) -> anyhow::Result<Exchange> {
        let mut known = self.remote.lock();
        let (remote, reply) = match (service, known.clone()) {
            (Service::UploadPack, Some(remote)) => (remote, None),
            _ => Remote::list(address, &self.access)
                .map(|(remote, references)| (Arc::new(remote), Some(references)))?,
        };
        *known = Some(remote.clone());
        Ok(Exchange { request: Vec::new(), reply, unread: Bytes::new(), remote })
    }
}

impl SmartSubtransport for Http {
    fn action(&self, url: &str, service: Service) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        Ok(Box::new(self.exchange(url, service).map_err(for_git)?))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

struct Remote {
    /// After redirects, and without a closing slash.
    address: String,
    login: Option<(String, String)>,
    client: Client,
    runtime: Runtime,
}

impl Remote {
    fn list(address: &str, Access { secret, is_loopback, .. }: &Access) -> anyhow::Result<(Self, Response)> {
        let mut url = Url::parse(address)?;
        let user = percent_decode_str(url.username()).decode_utf8_lossy().into_owned();
        let user = if user.is_empty() { TOKEN_USER } else { &user };
        let _ = url.set_username("");
        let client = Client::builder()
            .tls_backend_preconfigured(tls::for_git()?)
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(USER_AGENT)
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(SILENCE_TIMEOUT)
            // Between requests nothing would notice that the remote has closed a connection.
            .pool_max_idle_per_host(0);
        let mut remote = Self {
            address: url.as_str().trim_end_matches('/').into(),
            login: secret
                .as_deref()
                .map(|secret| secret.split_once(':').unwrap_or((user, secret)))
                .map(|(user, token)| (user.to_owned(), token.to_owned())),
            client: if *is_loopback { client.no_proxy() } else { client }.build()?,
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
        };
        for _ in 0..=MAX_REDIRECTS {
            let reply = remote.send(|client| client.get(format!("{}{LIST}", remote.address)))?;
            if !reply.status().is_redirection() {
                return Ok((remote, expect(reply, "application/x-git-upload-pack-advertisement")?));
            }
            remote.address = redirected(&reply)?;
        }
        bail!("the remote redirects without end")
    }

    fn ask(&self, request: Bytes) -> anyhow::Result<Response> {
        let result = "application/x-git-upload-pack-result";
        let reply = self.send(|client| {
            let post = client.post(format!("{}/git-upload-pack", self.address)).body(request.clone());
            post.header(CONTENT_TYPE, "application/x-git-upload-pack-request").header(ACCEPT, result)
        })?;
        expect(reply, result)
    }

    /// The token goes only to a remote that asks for one, so a stale one does not hide a public repository.
    fn send(&self, request: impl Fn(&Client) -> RequestBuilder) -> anyhow::Result<Response> {
        let send = |request: RequestBuilder| self.runtime.block_on(async { request.send().await });
        let mut reply = send(request(&self.client)).map_err(explain)?;
        if reply.status() == StatusCode::UNAUTHORIZED {
            let (user, token) =
                self.login.as_ref().context("the remote asks for a token, and none is set")?;
            reply = send(request(&self.client).basic_auth(user, Some(token))).map_err(explain)?;
            ensure!(reply.status() != StatusCode::UNAUTHORIZED, "the remote refuses the token");
        }
        Ok(reply)
    }
}

/// A redirect to another host, or out of HTTPS, would take the token there.
fn redirected(reply: &Response) -> anyhow::Result<String> {
    let from = reply.url();
    let to =
        from.join(reply.headers().get(LOCATION).context("the remote redirects to nowhere")?.to_str()?)?;
    let is_upgrade = from.scheme() == "http" && to.scheme() == "https" && from.host() == to.host();
    let address = to.as_str().strip_suffix(LIST).filter(|_| to.origin() == from.origin() || is_upgrade);
    address.map(str::to_owned).with_context(|| {
        format!(
            "the remote redirects to {}; give the repository's own address",
            &to[..url::Position::AfterPath]
        )
    })
}

fn expect(reply: Response, kind: &str) -> anyhow::Result<Response> {
    ensure!(reply.status().is_success(), "the remote answers {}", reply.status());
    let is_git =
        reply.headers().get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(kind.as_bytes()));
    ensure!(is_git, "the remote does not answer as a git repository does");
    Ok(reply)
}

fn explain(error: reqwest::Error) -> anyhow::Error {
    match anyhow::Error::from(error).root_cause().to_string() {
        cause if cause.contains("certificate") => {
            anyhow!("{cause}; for a private authority, set SSL_CERT_FILE on the server")
        }
        cause => anyhow!("the remote does not answer: {cause}"),
    }
}

/// libgit2 writes a whole request, and then reads the reply.
struct Exchange {
    request: Vec<u8>,
    reply: Option<Response>,
    unread: Bytes,
    remote: Arc<Remote>,
}

impl Read for Exchange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let reply = match &mut self.reply {
            Some(reply) => reply,
            none => none
                .insert(self.remote.ask(std::mem::take(&mut self.request).into()).map_err(io::Error::other)?),
        };
        while self.unread.is_empty() {
            let chunk = self.remote.runtime.block_on(reply.chunk());
            let Some(chunk) = chunk.map_err(explain).map_err(io::Error::other)? else { break };
            self.unread = chunk;
        }
        (&mut self.unread).reader().read(buffer)
    }
}

impl Write for Exchange {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.request.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
