//! The system's own judgement of a certificate, beside the roots that the program has added.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use rustls::{
    CertificateError, DigitallySignedStruct, Error, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    pki_types::{CertificateDer, ServerName, UnixTime},
};

/// Android's verifier takes no extra roots, and the others hold them to rules of their own. So the
/// added roots are tried first, in the same way on every system.
#[derive(Debug)]
pub(super) struct AddedOrSystem<V> {
    pub(super) added: Option<Arc<WebPkiServerVerifier>>,
    pub(super) system: V,
}

impl<V: ServerCertVerifier> ServerCertVerifier for AddedOrSystem<V> {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let ask = |verifier: &dyn ServerCertVerifier| {
            verifier.verify_server_cert(certificate, intermediates, name, ocsp, now)
        };
        let by_added = match self.added.as_deref().map(|added| ask(added)) {
            Some(Ok(verified)) => return Ok(verified),
            Some(Err(Error::InvalidCertificate(CertificateError::UnknownIssuer))) | None => None,
            Some(Err(error)) => Some(error),
        };
        // On Android it panics unless the app has given it the JVM.
        let by_system = catch_unwind(AssertUnwindSafe(|| ask(&self.system))).unwrap_or_else(|_| {
            Err(Error::General(
                "the system's verifier panicked: an Android app must initialise \
                 rustls-platform-verifier, or use `Builder::bundled_roots`"
                    .into(),
            ))
        });
        // Of a certificate under an added root, the system can say only that it is a stranger.
        by_system.map_err(|error| by_added.unwrap_or(error))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.system
            .verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.system
            .verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.system.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rustls::RootCertStore;

    use super::*;

    /// A self-signed certificate for `a.test`, and a verifier that trusts it alone.
    fn trusted() -> (CertificateDer<'static>, Arc<WebPkiServerVerifier>) {
        let mut params = rcgen::CertificateParams::new(["a.test".into()]).unwrap();
        params
            .distinguished_name
            .push(rcgen::DnType::CommonName, fastrand::u64(..).to_string());
        let certificate = params
            .self_signed(&rcgen::KeyPair::generate().unwrap())
            .unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(certificate.der().clone()).unwrap();
        let builder =
            WebPkiServerVerifier::builder_with_provider(roots.into(), crate::tls::provider());
        (certificate.into(), builder.build().unwrap())
    }

    #[test]
    fn either_may_vouch_and_the_one_that_knows_the_issuer_explains() {
        let ((ours, added), (theirs, system), (stranger, _)) = (trusted(), trusted(), trusted());
        let system = Arc::into_inner(system).unwrap();
        let both = AddedOrSystem {
            added: Some(added),
            system,
        };
        let judge = |certificate, name: &str| {
            let name = name.try_into().unwrap();
            let verdict = both.verify_server_cert(certificate, &[], &name, &[], UnixTime::now());
            verdict.map(drop).map_err(|error| format!("{error:?}"))
        };
        for known in [&ours, &theirs] {
            assert_eq!(judge(known, "a.test"), Ok(()));
            assert!(
                judge(known, "b.test")
                    .unwrap_err()
                    .contains("NotValidForName")
            );
        }
        assert!(
            judge(&stranger, "a.test")
                .unwrap_err()
                .contains("UnknownIssuer")
        );
    }
}
