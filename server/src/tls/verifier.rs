//! Checks a server's certificate as OpenSSL does, for servers that people reach with psql or git too.
//!
//! Such servers often have certificates that rustls alone refuses: of version 1, signed by themselves as an
//! authority, or with the host only as their common name.

use std::path::Path;

use anyhow::{Context, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{
    CertificateDer, CertificateRevocationListDer, ServerName, SignatureVerificationAlgorithm, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_cert::crl::RevokedCert;
use x509_cert::der::oid::db::{rfc4519::CN, rfc5280::ID_CE_SUBJECT_ALT_NAME};
use x509_cert::der::{Any, Decode, Encode, EncodeValue, Tag, Tagged};
use x509_cert::name::Name;
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{Certificate, Version};

use super::basis::{provider, roots, usual_roots};

type Verdict<T = ()> = Result<T, rustls::Error>;
/// An authority, and what it has revoked.
type Revocations = (Name, Vec<RevokedCert>);

#[derive(Debug)]
pub struct Trust {
    roots: RootCertStore,
    /// Those that the operator has put in a file.
    listed: Vec<Certificate>,
    revoked: Vec<Revocations>,
    checks_name: bool,
}

impl Trust {
    /// Without `listed`, the usual authorities are trusted.
    pub fn new(
        listed: Option<Vec<CertificateDer>>,
        revoked: Option<&Path>,
        checks_name: bool,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            // Anyone can have a certificate from a public authority.
            checks_name: checks_name || listed.is_none(),
            listed: listed.iter().flatten().filter_map(|it| Certificate::from_der(it).ok()).collect(),
            roots: listed.map_or_else(usual_roots, roots),
            revoked: revoked.map(revocations).transpose()?.unwrap_or_default(),
        })
    }

    /// Whether it is listed itself, or is of version 1 and signed by a listed one. rustls judges all others.
    fn vouches_for(&self, certificate: &Certificate, algorithms: &WebPkiSupportedAlgorithms) -> bool {
        let has_signed = |authority: &Certificate| {
            let kind = contents(&certificate.signature_algorithm);
            let fitting = algorithms.all.iter().filter(|it| it.signature_alg_id().as_ref() == kind);
            let signed = certificate.tbs_certificate.to_der().unwrap_or_default();
            authority.tbs_certificate.subject == certificate.tbs_certificate.issuer
                && is_signed_by(authority, fitting, &signed, certificate.signature.raw_bytes())
        };
        self.listed.contains(certificate)
            || certificate.tbs_certificate.version == Version::V1 && self.listed.iter().any(has_signed)
    }

    fn has_revoked(&self, Certificate { tbs_certificate: it, .. }: &Certificate) -> bool {
        let lists = self.revoked.iter().filter(|(issuer, _)| *issuer == it.issuer);
        lists.flat_map(|(_, entries)| entries).any(|entry| entry.serial_number == it.serial_number)
    }
}

fn revocations(file: &Path) -> anyhow::Result<Vec<Revocations>> {
    // The crate's own type for a list cannot read version 1, which is what `openssl ca` writes unless told otherwise.
    let of_list = |list: &[u8]| {
        let fields: Vec<Any> = Vec::<Any>::from_der(list)?.first().context("it is empty")?.decode_as()?;
        let mut after_algorithm = fields.iter().filter(|field| field.tag() == Tag::Sequence).skip(1);
        let issuer = after_algorithm.next().context("it has no issuer")?.decode_as()?;
        anyhow::Ok((issuer, after_algorithm.next().map(Any::decode_as).transpose()?.unwrap_or_default()))
    };
    let read = || -> anyhow::Result<Vec<_>> {
        CertificateRevocationListDer::pem_file_iter(file)?.map(|list| of_list(&list?)).collect()
    };
    let lists = read().with_context(|| format!("cannot read revocation lists from {}", file.display()))?;
    ensure!(!lists.is_empty(), "{} holds no revocation list in PEM", file.display());
    Ok(lists)
}

fn contents(algorithm: &AlgorithmIdentifierOwned) -> Vec<u8> {
    let mut bytes = Vec::new();
    algorithm.encode_value(&mut bytes).map(|()| bytes).unwrap_or_default()
}

fn is_signed_by<'a>(
    holder: &Certificate,
    algorithms: impl IntoIterator<Item = &'a &'static dyn SignatureVerificationAlgorithm>,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = &holder.tbs_certificate.subject_public_key_info;
    let mut fitting =
        algorithms.into_iter().filter(|it| it.public_key_alg_id().as_ref() == contents(&key.algorithm));
    fitting.any(|it| it.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok())
}

/// The common name counts only where there are no alternative names.
fn has_common_name(Certificate { tbs_certificate: it, .. }: &Certificate, host: &str) -> bool {
    let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
    let fits = |name: &[u8]| {
        wildcard.as_deref().into_iter().chain([host]).any(|it| name.eq_ignore_ascii_case(it.as_bytes()))
    };
    let common_name = it.subject.0.iter().flat_map(|part| part.0.iter()).find(|part| part.oid == CN);
    it.extensions.iter().flatten().all(|extension| extension.extn_id != ID_CE_SUBJECT_ALT_NAME)
        && common_name.is_some_and(|name| fits(name.value.value()))
}

fn parsed(certificate: &CertificateDer) -> Verdict<Certificate> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding.into())
}

fn require(holds: bool, otherwise: CertificateError) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

#[derive(Debug)]
pub struct Verifier {
    /// Without it, the connection is encrypted without asking who is there.
    trust: Option<Trust>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn new(trust: Option<Trust>) -> Self {
        Self { trust, algorithms: provider().signature_verification_algorithms }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        host: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let (certificate, usual) = (parsed(own)?, ParsedCertificate::try_from(own));
        if trust.vouches_for(&certificate, &self.algorithms) {
            let validity = certificate.tbs_certificate.validity;
            require(
                now.as_secs() >= validity.not_before.to_unix_duration().as_secs(),
                CertificateError::NotValidYet,
            )?;
            require(
                now.as_secs() <= validity.not_after.to_unix_duration().as_secs(),
                CertificateError::Expired,
            )?;
        } else {
            let usual = usual.as_ref().map_err(|_| CertificateError::UnknownIssuer)?;
            verify_server_cert_signed_by_trust_anchor(usual, &trust.roots, chain, now, self.algorithms.all)?;
        }
        let mut all = chain.iter().chain([own]).filter_map(|it| parsed(it).ok());
        require(!all.any(|it| trust.has_revoked(&it)), CertificateError::Revoked)?;
        if trust.checks_name && !has_common_name(&certificate, &host.to_str()) {
            verify_server_name(&usual.map_err(|_| CertificateError::NotValidForName)?, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        let fitting = self.algorithms.mapping.iter().filter(|it| it.0 == signed.scheme).flat_map(|it| it.1);
        let is_signed = is_signed_by(&parsed(certificate)?, fitting, message, signed.signature());
        require(is_signed, CertificateError::BadSignature).map(|()| HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        let key = parsed(certificate)?.tbs_certificate.subject_public_key_info.to_der().unwrap_or_default();
        crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
