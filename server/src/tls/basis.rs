//! What every connection rests on: the cryptography, and the authorities that are trusted.

use rustls::RootCertStore;
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::CertificateDer;

#[expect(deprecated, reason = "its successor takes minutes to build")]
pub fn provider() -> CryptoProvider {
    crypto::ring::default_provider()
}

/// The system's authorities, which `SSL_CERT_FILE` replaces, or Mozilla's where it has none.
pub fn usual_roots() -> RootCertStore {
    let systems = roots(rustls_native_certs::load_native_certs().certs);
    if systems.is_empty() { RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() } } else { systems }
}

pub fn roots(authorities: Vec<CertificateDer>) -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    roots
}
