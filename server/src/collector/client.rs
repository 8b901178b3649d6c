//! A typed client of `/api/v1`.

use std::io::{Read, Write};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use crashyard_shared::api::{self, Endpoint, ErrorBody};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::de::DeserializeOwned;
use ureq::http::{Request, Response, request};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, AsSendBody, Body, SendBody};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long the server may say nothing.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);
/// An upload is answered only once the server has read the file through.
const UPLOAD_PATIENCE: Duration = Duration::from_secs(30 * 60);
const MAX_REPLY_BYTES: u64 = 256 << 20;
/// Shorter bodies gain nothing from compression.
const COMPRESS_FROM_BYTES: usize = 1024;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("cannot reach {server}: {cause}")]
    Unreachable { server: String, cause: String },
    #[error("{server} does not accept the token ({detail}); check --token or CRASHYARD_TOKEN")]
    WrongToken { server: String, detail: String },
    #[error("{server} answered {status}: {detail}")]
    Refused { server: String, status: u16, detail: String, retry_after: Option<Duration> },
    #[error("{server} does not answer as a crashyard server: {cause}")]
    Stranger { server: String, cause: String },
}

impl ClientError {
    /// Whether the same request may succeed later with nothing changed on this side.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::Refused { status: 408 | 429 | 500.., .. })
    }

    /// Whether the error is a temporary one of these.
    pub fn is_passing(error: &anyhow::Error) -> bool {
        error.downcast_ref().is_some_and(Self::is_temporary)
    }

    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Refused { retry_after, .. } => *retry_after,
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    server: String,
    token: String,
    patience: Duration,
}

impl Client {
    pub fn new(server: &str, token: &str) -> anyhow::Result<Self> {
        let url = parse_server(server)?;
        let token = token.trim();
        ensure!(
            !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
            "the token is empty, or has blanks or characters that no token has"
        );
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("crashyard/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .tls_config(tls_config(&url)?);
        if is_loopback(&url) {
            config = config.proxy(None);
        }
        Ok(Self {
            agent: config.build().new_agent(),
            server: url.as_str().trim_end_matches('/').to_owned(),
            token: token.to_owned(),
            patience: DEFAULT_PATIENCE,
        })
    }

    /// The same client, giving up on a server that says nothing for `patience`.
    pub fn with_patience(&self, patience: Duration) -> Self {
        Self { patience, ..self.clone() }
    }

    /// The server's address, without a final slash.
    pub fn server(&self) -> &str {
        &self.server
    }

    pub fn call<E: Endpoint<Reply: DeserializeOwned>>(&self, request: &E) -> Result<E::Reply, ClientError> {
        self.decode(&self.exchange(request)?)
    }

    fn exchange<E: Endpoint>(&self, request: &E) -> Result<Vec<u8>, ClientError> {
        let encoded = api::encode(request);
        let head = self.head::<E>(&encoded.url);
        match encoded.json {
            None => self.send(head, ()),
            Some(json) => {
                let head = head.header("Content-Type", "application/json");
                match compress(json.as_bytes()) {
                    Some(packed) => self.send(head.header("Content-Encoding", "gzip"), packed),
                    None => self.send(head, json),
                }
            }
        }
    }

    /// Streams `body` as the request's raw body; its fields go into the address.
    pub fn upload<E: Endpoint<Reply: DeserializeOwned>>(
        &self,
        request: &E,
        body: &mut dyn Read,
    ) -> Result<E::Reply, ClientError> {
        let head = self.head::<E>(&api::url_of(request)).header("Content-Type", "application/octet-stream");
        self.decode(&self.with_patience(UPLOAD_PATIENCE).send(head, SendBody::from_reader(body))?)
    }

    pub fn download<E: Endpoint<Reply = api::File>>(&self, request: &E) -> Result<Vec<u8>, ClientError> {
        self.exchange(request)
    }

    fn head<E: Endpoint>(&self, path: &str) -> request::Builder {
        Request::builder()
            .method(E::METHOD.as_str())
            .uri(format!("{}{path}", self.server))
            .header("Authorization", format!("Bearer {}", self.token))
    }

    fn send(&self, head: request::Builder, body: impl AsSendBody) -> Result<Vec<u8>, ClientError> {
        let request = head.body(body).map_err(|error| self.unreachable(error.into()))?;
        let patience = Some(self.patience);
        let request =
            self.agent.configure_request(request).timeout_per_read(patience).timeout_per_write(patience);
        let mut response = self.agent.run(request.build()).map_err(|error| self.unreachable(error))?;
        let body = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec();
        if response.status().is_success() {
            body.map_err(|error| self.unreachable(error))
        } else {
            Err(self.refusal(&response, &body.unwrap_or_default()))
        }
    }

    fn decode<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T, ClientError> {
        serde_json::from_slice(body)
            .map_err(|error| ClientError::Stranger { server: self.server.clone(), cause: error.to_string() })
    }

    fn unreachable(&self, error: ureq::Error) -> ClientError {
        let cause = match error {
            ureq::Error::Io(error) => error.to_string(),
            ureq::Error::Timeout(_) => "it did not answer in time".to_owned(),
            other => other.to_string(),
        };
        ClientError::Unreachable { server: self.server.clone(), cause }
    }

    fn refusal(&self, response: &Response<Body>, body: &[u8]) -> ClientError {
        let server = self.server.clone();
        let status = response.status();
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let detail = match (serde_json::from_slice::<ErrorBody>(body), status.as_u16()) {
            (Ok(error), _) => error.detail,
            (Err(_), 300..400) => {
                let cause = format!("it redirects to {}", header("Location").unwrap_or("another address"));
                return ClientError::Stranger { server, cause };
            }
            (Err(_), 400 | 404 | 405) => return ClientError::Stranger { server, cause: status.to_string() },
            (Err(_), _) => status.canonical_reason().unwrap_or("no reason given").to_owned(),
        };
        let retry_after = header("Retry-After").and_then(|seconds| seconds.parse().ok());
        match status.as_u16() {
            401 => ClientError::WrongToken { server, detail },
            status => {
                let retry_after = retry_after.map(Duration::from_secs);
                ClientError::Refused { server, status, detail, retry_after }
            }
        }
    }
}

/// An address without a scheme means HTTPS, or HTTP on this machine.
fn parse_server(server: &str) -> anyhow::Result<Url> {
    let server = server.trim();
    let parse = |text: &str| Url::parse(text).with_context(|| format!("the server {server:?} is not a URL"));
    if !server.contains("://") {
        let plain = parse(&format!("http://{server}"))?;
        return if is_loopback(&plain) { Ok(plain) } else { parse(&format!("https://{server}")) };
    }
    let url = parse(server)?;
    if !matches!(url.scheme(), "http" | "https") {
        bail!("the server {server:?} must begin with http:// or https://");
    }
    Ok(url)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Trusts the public authorities, or those of `SSL_CERT_FILE` for a server with a private one.
fn tls_config(url: &Url) -> anyhow::Result<TlsConfig> {
    let config = TlsConfig::builder();
    let Some(path) = std::env::var_os("SSL_CERT_FILE").filter(|_| url.scheme() == "https") else {
        return Ok(config.build());
    };
    let pem =
        std::fs::read(&path).with_context(|| format!("cannot read SSL_CERT_FILE {}", path.display()))?;
    let certificates: Vec<_> = ureq::tls::parse_pem(&pem)
        .filter_map(|item| match item {
            Ok(PemItem::Certificate(certificate)) => Some(certificate),
            _ => None,
        })
        .collect();
    ensure!(!certificates.is_empty(), "SSL_CERT_FILE {} holds no certificate", path.display());
    Ok(config.root_certs(RootCerts::new_with_certs(&certificates)).build())
}

fn compress(body: &[u8]) -> Option<Vec<u8>> {
    if body.len() < COMPRESS_FROM_BYTES {
        return None;
    }
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(body).ok()?;
    encoder.finish().ok()
}
