//! The SHA-256 of the server's certificate, which a wallet pins on first use.

use std::{cell::Cell, future::poll_fn, pin::pin, sync::Arc};

use ring::digest::{SHA256, digest};
use rustls::{
    DigitallySignedStruct, Error, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    pki_types::{CertificateDer, ServerName, UnixTime},
};

thread_local! {
    /// Carries a refused certificate's hash from the verifier out to the poll that called it. rustls keeps
    /// no certificate that it has refused. A verifier of each dial's own would end resumption, and an
    /// error of our own would change the alert that the server gets.
    static REFUSED: Cell<Option<[u8; 32]>> = const { Cell::new(None) };
}

pub(super) fn sha256(certificate: &CertificateDer<'_>) -> [u8; 32] {
    let mut hash = [0; 32];
    hash.copy_from_slice(digest(&SHA256, certificate).as_ref());
    hash
}

/// Runs `handshake`, and also gives the hash of the certificate if a [`NotingRefusals`] refused it.
pub(super) async fn with_refused<T>(handshake: impl Future<Output = T>) -> (T, Option<[u8; 32]>) {
    let (mut handshake, mut refused) = (pin!(handshake), None);
    let outcome = poll_fn(|cx| {
        // A QUIC handshake on this thread may have left one.
        REFUSED.set(None);
        let polled = handshake.as_mut().poll(cx);
        refused = refused.or(REFUSED.take());
        polled
    });
    (outcome.await, refused)
}

/// A verifier whose refusals [`with_refused`] learns of.
#[derive(Debug)]
pub(super) struct NotingRefusals(pub(super) Arc<dyn ServerCertVerifier>);

impl ServerCertVerifier for NotingRefusals {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verified = (self.0).verify_server_cert(certificate, intermediates, name, ocsp, now);
        verified.inspect_err(|_| REFUSED.set(Some(sha256(certificate))))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}
