//! Trusting one certificate, by its hash.

use std::sync::Arc;

use data_encoding::HEXLOWER;
use rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key},
    pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, TrustAnchor, UnixTime},
};

use super::{fingerprint, key_kind};

/// The certificate's names, dates and issuer do not count. The server must still prove that it has
/// the key.
#[derive(Debug)]
pub(super) struct Pinned {
    sha256: [u8; 32],
    algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug, thiserror::Error)]
#[error("is not the pinned one: its SHA-256 is {0}")]
pub(super) struct NotPinned(String);

impl Pinned {
    pub(super) fn new(sha256: [u8; 32], provider: &CryptoProvider) -> Arc<Self> {
        let algorithms = provider.signature_verification_algorithms;
        Arc::new(Self { sha256, algorithms })
    }
}

/// Read as a root is, since webpki takes a self-signed certificate of version 1 only so.
fn anchor<'a>(certificate: &'a CertificateDer<'_>) -> Result<TrustAnchor<'a>, Error> {
    webpki::anchor_from_trusted_cert(certificate).map_err(|_| CertificateError::BadEncoding.into())
}

fn public_key(certificate: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    Ok(webpki::spki_for_anchor(&anchor(certificate)?))
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let seen = fingerprint::sha256(certificate);
        if seen != self.sha256 {
            let mismatch = NotPinned(HEXLOWER.encode(&seen));
            return Err(CertificateError::Other(OtherError(Arc::new(mismatch))).into());
        }
        let key_info = anchor(certificate)?.subject_public_key_info;
        if let Some(key) = key_kind::unsupported(&key_info, &self.algorithms) {
            return Err(CertificateError::Other(OtherError(Arc::new(key))).into());
        }
        Ok(ServerCertVerified::assertion())
    }

    /// In TLS 1.2 a scheme names no curve, so it stands for several algorithms.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        let key = webpki::RawPublicKeyEntity::try_from(&key)
            .map_err(|_| CertificateError::BadEncoding)?;
        let schemes = self.algorithms.mapping.iter();
        let mut algorithms = schemes
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms);
        let signature = signed.signature();
        if !algorithms.any(|&by| key.verify_signature(by, message, signature).is_ok()) {
            return Err(CertificateError::BadSignature.into());
        }
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    /// P-521 is offered last even if it cannot be checked. A server with such a key, as btcd has by
    /// default, then shows it, where it would have given up with no reason.
    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let mut schemes = self.algorithms.supported_schemes();
        if !schemes.contains(&SignatureScheme::ECDSA_NISTP521_SHA512) {
            schemes.push(SignatureScheme::ECDSA_NISTP521_SHA512);
        }
        schemes
    }
}
