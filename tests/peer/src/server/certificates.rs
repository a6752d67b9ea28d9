//! The TLS certificates, made anew at each start.

use std::{error::Error, sync::Arc};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PublicKeyData,
};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivatePkcs8KeyDer},
};
use tokio_rustls::TlsAcceptor;

use crate::Welcome;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;
type Authority = CertifiedIssuer<'static, KeyPair>;

const LOOPBACK: &[&str] = &["localhost", "127.0.0.1", "::1"];

pub(super) struct Certificates {
    pub(super) ca_pem: String,
    pub(super) ca_der: Vec<u8>,
    pub(super) spki: String,
    proper: Identity,
    untrusted: Identity,
    misnamed: Identity,
    expired: Identity,
    #[cfg_attr(not(feature = "webtransport"), expect(dead_code))]
    ca: Authority,
}

pub(super) struct Identity {
    pub(super) acceptor: TlsAcceptor,
    /// The SHA-256 hash of the certificate.
    pub(super) pin: [u8; 32],
}

impl Certificates {
    pub(super) fn generate() -> Result<Self> {
        let ca = authority("Reference peer authority")?;
        let stranger = authority("Unknown authority")?;
        // Chromium is told to trust this key whatever its certificate says, so the faulty
        // certificates have other keys.
        let key = KeyPair::generate()?;
        let spki = ring::digest::digest(&ring::digest::SHA256, &key.subject_public_key_info());
        let mut expired = leaf(LOOPBACK)?;
        expired.not_after = rcgen::date_time_ymd(2020, 1, 1);
        Ok(Self {
            ca_pem: ca.pem(),
            ca_der: ca.der().to_vec(),
            spki: data_encoding::BASE64.encode(spki.as_ref()),
            proper: identity(&ca, &leaf(LOOPBACK)?, &key)?,
            untrusted: identity(&stranger, &leaf(LOOPBACK)?, &KeyPair::generate()?)?,
            misnamed: identity(&ca, &leaf(&["elsewhere.invalid"])?, &KeyPair::generate()?)?,
            expired: identity(&ca, &expired, &KeyPair::generate()?)?,
            ca,
        })
    }

    /// A new certificate for loopback that a certhash may name, unless `welcome` says otherwise.
    #[cfg(feature = "webtransport")]
    pub(super) fn short_lived(
        &self,
        welcome: Welcome,
    ) -> Result<(ServerConfig, CertificateDer<'static>)> {
        use std::time::{Duration, SystemTime};
        const DAY: Duration = Duration::from_secs(24 * 60 * 60);
        let (age, life) = match welcome {
            Welcome::ExpiredCertificate => (5, 3),
            Welcome::LastingCertificate => (1, 30),
            _ => (1, 10),
        };
        let mut params = leaf(LOOPBACK)?;
        params.not_before = (SystemTime::now() - DAY * age).into();
        params.not_after = params.not_before + DAY * life;
        let (mut config, certificate) = server(&self.ca, &params, &KeyPair::generate()?)?;
        config.alpn_protocols = vec![b"h3".into()];
        Ok((config, certificate))
    }

    pub(super) fn identity(&self, welcome: Welcome) -> &Identity {
        match welcome {
            Welcome::UntrustedCertificate => &self.untrusted,
            Welcome::MisnamedCertificate => &self.misnamed,
            Welcome::ExpiredCertificate => &self.expired,
            _ => &self.proper,
        }
    }
}

fn authority(name: &str) -> Result<Authority> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    Ok(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?)
}

fn leaf(names: &[&str]) -> Result<CertificateParams> {
    let names: Vec<_> = names.iter().map(ToString::to_string).collect();
    let mut params = CertificateParams::new(names)?;
    params
        .distinguished_name
        .push(DnType::CommonName, "Reference peer");
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    params.use_authority_key_identifier_extension = true;
    Ok(params)
}

fn server(
    ca: &Authority,
    params: &CertificateParams,
    key: &KeyPair,
) -> Result<(ServerConfig, CertificateDer<'static>)> {
    let certificate = params.signed_by(key, ca)?.der().clone();
    let chain = vec![certificate.clone()];
    #[allow(
        deprecated,
        reason = "it lacks post-quantum algorithms, which loopback can do without"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
    Ok((config, certificate))
}

fn identity(ca: &Authority, params: &CertificateParams, key: &KeyPair) -> Result<Identity> {
    let (mut config, certificate) = server(ca, params, key)?;
    let pin = ring::digest::digest(&ring::digest::SHA256, &certificate)
        .as_ref()
        .try_into()?;
    config.alpn_protocols = vec![b"http/1.1".into(), b"peer".into()];
    Ok(Identity {
        acceptor: Arc::new(config).into(),
        pin,
    })
}
