//! TLS to PostgreSQL, with the files and settings that libpq takes.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, crypto};

use super::options::Options;
use crate::tls::{self, Trust, Verifier};

/// What is asked of the server's certificate.
#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    Nothing,
    AuthorityIfKnown,
    Authority,
    /// And the authority.
    Name,
}

pub fn client(options: &Options, check: Check) -> anyhow::Result<ClientConfig> {
    let provider = tls::provider();
    let least = [("TLSv1.2", 2), ("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.3", 3)];
    let allowed = options.choice("ssl_min_protocol_version", &least)?
        ..=options.choice("ssl_max_protocol_version", &[("TLSv1.3", 3), ("TLSv1.2", 2)])?;
    let versions = [(2, &rustls::version::TLS12), (3, &rustls::version::TLS13)];
    let versions: Vec<_> =
        versions.iter().filter(|(minor, _)| allowed.contains(minor)).map(|it| it.1).collect();
    let server = Verifier::new(trust(options, check)?);
    let own = if check == Check::Nothing { None } else { own_certificate(options, &provider)? };
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_protocol_versions(&versions)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(server));
    let mut config = match own {
        Some(own) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own))),
        None => builder.with_no_client_auth(),
    };
    config.enable_sni = options.get("sslsni") != Some("0");
    config.alpn_protocols = vec![b"postgresql".into()];
    Ok(config)
}

fn own_certificate(
    options: &Options,
    provider: &crypto::CryptoProvider,
) -> anyhow::Result<Option<CertifiedKey>> {
    let is_sent = options.choice("sslcertmode", &[("allow", true), ("disable", false), ("require", true)])?;
    let Some(file) = options.file("sslcert", ".postgresql/postgresql.crt").filter(|_| is_sent) else {
        return Ok(None);
    };
    let key = options.file("sslkey", ".postgresql/postgresql.key").context("sslcert needs sslkey")?;
    let key = PrivateKeyDer::from_pem_file(&key).with_context(|| {
        format!("cannot read a key from {}; it must be PEM, and not encrypted", key.display())
    })?;
    Ok(Some(CertifiedKey::new(tls::certificates(&file)?, provider.key_provider.load_private_key(key)?)))
}

fn trust(options: &Options, check: Check) -> anyhow::Result<Option<Trust>> {
    let file = options.file("sslrootcert", ".postgresql/root.crt").filter(|file| file != Path::new("system"));
    if check == Check::Nothing || check == Check::AuthorityIfKnown && file.is_none() {
        return Ok(None);
    }
    let listed = file.as_deref().map(tls::certificates).transpose()?;
    let revoked = options.file("sslcrl", ".postgresql/root.crl");
    Trust::new(listed, revoked.as_deref(), check == Check::Name).map(Some)
}
