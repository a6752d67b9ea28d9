//! Whom to trust, and the TLS handshake.

use std::sync::{Arc, OnceLock};

use futures::{AsyncRead, AsyncWrite};
use futures_rustls::{TlsConnector, client::TlsStream};
use platform_core::{Address, ConnectError, ConnectErrorKind, Host};
use rustls::{
    ClientConfig, RootCertStore,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
};

/// The text given as roots is not certificates in PEM.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot use the root certificates: {0}")]
pub struct RootsError(String);

pub(crate) struct Tls {
    roots: RootCertStore,
    system_roots: bool,
    /// Made at the first dial, because reading the system's roots takes milliseconds.
    config: OnceLock<Arc<ClientConfig>>,
}

impl Default for Tls {
    fn default() -> Self {
        Self {
            roots: RootCertStore::empty(),
            system_roots: true,
            config: OnceLock::new(),
        }
    }
}

fn failed(cause: impl ToString) -> ConnectError {
    ConnectError::new(ConnectErrorKind::Tls, cause.to_string())
}

/// The provider that the program has installed, or else ring. Left to choose, rustls panics when
/// a program links two.
#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds in seconds and without CMake"
)]
fn provider() -> Arc<CryptoProvider> {
    let installed = CryptoProvider::get_default().cloned();
    installed.unwrap_or_else(|| rustls::crypto::ring::default_provider().into())
}

impl Tls {
    pub(crate) fn add_pem(&mut self, pem: &[u8]) -> Result<(), RootsError> {
        // Windows editors write a byte-order mark, which would hide the first certificate.
        let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem);
        let before = self.roots.len();
        for certificate in CertificateDer::pem_slice_iter(pem) {
            let certificate = certificate.map_err(|e| RootsError(format!("bad PEM: {e}")))?;
            let added = self.roots.add(certificate);
            added.map_err(|e| RootsError(format!("a certificate is damaged: {e}")))?;
        }
        if self.roots.len() == before {
            return Err(RootsError("there is no BEGIN CERTIFICATE line".into()));
        }
        Ok(())
    }

    pub(crate) fn skip_system_roots(&mut self) {
        self.system_roots = false;
    }

    #[cfg(feature = "rustls")]
    pub(crate) fn set_config(&mut self, config: Arc<ClientConfig>) {
        self.config = config.into();
    }

    /// A failure is not kept: it may be only that no descriptor was free to read the roots.
    fn config(&self) -> Result<Arc<ClientConfig>, ConnectError> {
        if let Some(config) = self.config.get() {
            return Ok(config.clone());
        }
        let mut roots = self.roots.clone();
        if self.system_roots {
            let found = rustls_native_certs::load_native_certs();
            for error in found.errors {
                log::warn!("cannot read some of the system's root certificates: {error}");
            }
            roots.add_parsable_certificates(found.certs);
        }
        if roots.is_empty() {
            return Err(failed(
                "there are no root certificates: add some with `Builder::add_roots_pem`",
            ));
        }
        let config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(failed)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(self.config.get_or_init(|| config.into()).clone())
    }

    /// Checks the certificate against what was dialled, never against what that resolved to.
    pub(crate) async fn connect<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        address: &Address,
        socket: S,
    ) -> Result<TlsStream<S>, ConnectError> {
        let name = match (address.server_name(), address.host()) {
            (Some(name), _) | (None, Host::Name(name, _)) => ServerName::try_from(name.to_string())
                .map_err(|_| failed(format_args!("no certificate can be for `{name}`")))?,
            (None, Host::Ip(ip)) => (*ip).into(),
            (None, other) => {
                return Err(failed(format_args!("no certificate can be for `{other}`")));
            }
        };
        let connector = TlsConnector::from(self.config()?);
        connector.connect(name, socket).await.map_err(|error| {
            // rustls has this only as an opaque error, and `openssl req -x509` causes it.
            match error.to_string() {
                cause if cause.contains("CaUsedAsEndEntity") => {
                    failed("the server's certificate is an authority's: make it with CA:FALSE")
                }
                cause => failed(cause),
            }
        })
    }
}
