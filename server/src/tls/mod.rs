//! TLS for the server's own port, and for the connections that it makes.

mod basis;
mod verifier;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
pub use basis::provider;
use basis::{roots, usual_roots};
use lettre::transport::smtp::client::{CertificateStore, TlsParameters};
use parking_lot::Mutex;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, ConfigBuilder, ServerConfig, WantsVerifier};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
pub use verifier::{Trust, Verifier};

pub fn server(chain: &Path, key: &Path) -> anyhow::Result<ServerConfig> {
    let files = Files { chain: chain.into(), key: key.into() };
    let loaded = Mutex::new((files.digest(), files.load()?));
    Ok(ServerConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(Renewable { files, loaded })))
}

#[derive(Debug)]
struct Files {
    chain: PathBuf,
    key: PathBuf,
}

impl Files {
    fn load(&self) -> anyhow::Result<Arc<CertifiedKey>> {
        let chain = certificates(&self.chain)?;
        let key = PrivateKeyDer::from_pem_file(&self.key)
            .with_context(|| format!("cannot read a private key from {}", self.key.display()))?;
        let both = CertifiedKey::from_der(chain, key, &provider());
        Ok(both.context("the key does not fit the certificate")?.into())
    }

    /// Passes over a pipe, which can be read only once.
    fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for file in [&self.chain, &self.key] {
            file.is_file().then(|| std::fs::read(file).ok()).hash(&mut hasher);
        }
        hasher.finish()
    }
}

/// The certificate that is in its files now, so that a renewal needs no restart.
#[derive(Debug)]
struct Renewable {
    files: Files,
    /// The digest of what was last tried, and the last pair that was whole.
    loaded: Mutex<(u64, Arc<CertifiedKey>)>,
}

impl ResolvesServerCert for Renewable {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        let (tried, current) = &mut *self.loaded.lock();
        let digest = self.files.digest();
        if std::mem::replace(tried, digest) != digest {
            match self.files.load() {
                Ok(renewed) => *current = renewed,
                // A renewal writes one file after the other.
                Err(error) => tracing::warn!("keeping the earlier certificate: {error:#}"),
            }
        }
        Some(current.clone())
    }
}

/// Trusts the system's authorities, which `SSL_CERT_FILE` replaces, or Mozilla's where it has none.
pub fn for_http() -> TlsConfig {
    for_http_trusting(&rustls_native_certs::load_native_certs().certs)
}

/// Trusts the same as [`for_http`].
pub fn for_mail(host: &str) -> Result<TlsParameters, lettre::transport::smtp::Error> {
    let has_own = !rustls_native_certs::load_native_certs().certs.is_empty();
    let store = if has_own { CertificateStore::Default } else { CertificateStore::WebpkiRoots };
    TlsParameters::builder(host.into()).certificate_store(store).build()
}

pub fn for_http_trusting(authorities: &[CertificateDer]) -> TlsConfig {
    let roots = match authorities {
        [] => RootCerts::WebPki,
        _ => authorities.iter().map(|it| Certificate::from_der(it).to_owned()).into(),
    };
    TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(provider())).root_certs(roots).build()
}

/// Trusts the authorities in a PEM file, else the same as [`for_http`].
pub fn for_s3(authorities: Option<&Path>) -> anyhow::Result<ClientConfig> {
    let roots = authorities.map_or_else(|| Ok(usual_roots()), |file| certificates(file).map(roots))?;
    Ok(client()?.with_root_certificates(roots).with_no_client_auth())
}

/// Trusts the same as [`for_http`], and takes the certificates that git takes.
pub fn for_git() -> anyhow::Result<ClientConfig> {
    let systems = Some(rustls_native_certs::load_native_certs().certs).filter(|all| !all.is_empty());
    let verifier = Verifier::new(Some(Trust::new(systems, None, true)?));
    Ok(client()?.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

fn client() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, rustls::Error> {
    ClientConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions()
}

pub fn certificates(file: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let all = read.with_context(|| format!("cannot read certificates from {}", file.display()))?;
    ensure!(!all.is_empty(), "{} holds no certificate in PEM", file.display());
    Ok(all)
}
