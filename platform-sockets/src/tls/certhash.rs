//! Trusting a certificate by an address's hashes, on the terms that a browser sets for
//! `serverCertificateHashes`.

use std::{sync::Arc, time::Duration};

use ring::digest::{SHA256, digest};
use rustls::{
    DigitallySignedStruct, Error, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::CryptoProvider,
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use x509_cert::{Certificate, der::Decode};

use super::pin::Pinned;

const LONGEST_LIFE: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// PKCS #1, under which every kind of RSA key is named.
const RSA: [u32; 6] = [1, 2, 840, 113_549, 1, 1];

#[derive(Debug)]
pub(super) struct Hashed {
    hashes: Vec<[u8; 32]>,
    /// Only to check that the server has the certificate's key.
    signatures: Arc<Pinned>,
}

impl Hashed {
    pub(super) fn new(hashes: &[[u8; 32]], provider: &CryptoProvider) -> Arc<Self> {
        Arc::new(Self {
            hashes: hashes.into(),
            signatures: Pinned::new([0; 32], provider),
        })
    }

    fn fault(&self, der: &[u8], now: Duration) -> Option<&'static str> {
        let seen = digest(&SHA256, der);
        if self.hashes.iter().all(|hash| hash != seen.as_ref()) {
            return Some("matches no certhash: the address may be out of date");
        }
        let Ok(certificate) = Certificate::from_der(der) else {
            return Some("is malformed");
        };
        let fields = certificate.tbs_certificate();
        let start = fields.validity().not_before.to_unix_duration();
        let end = fields.validity().not_after.to_unix_duration();
        let key = fields.subject_public_key_info().algorithm.oid;
        if now > end {
            Some("has expired, unless this device's clock is wrong")
        } else if now < start {
            Some("is not valid yet: check this device's clock")
        } else if end - start > LONGEST_LIFE {
            Some("is valid for more than 14 days, which is too long for a certhash")
        } else {
            let is_rsa = key.arcs().take(RSA.len()).eq(RSA);
            is_rsa.then_some("has an RSA key, which a certhash does not allow")
        }
    }
}

impl ServerCertVerifier for Hashed {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.fault(certificate, Duration::from_secs(now.as_secs())) {
            Some(fault) => Err(Error::General(format!("the peer's certificate {fault}"))),
            None => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(Error::General("QUIC has no TLS 1.2".into()))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.signatures
            .verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.signatures.supported_verify_schemes()
    }
}
