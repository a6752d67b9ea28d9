//! The TLS handshake of a dial (rule 27).

#[cfg(feature = "webtransport")]
mod certhash;
mod explain;
mod fingerprint;
mod key_kind;
mod pem;
mod pin;
mod roots;
#[cfg(any(target_vendor = "apple", target_os = "android", windows, test))]
mod system_verifier;
mod wire;

use std::sync::Arc;

pub(crate) use explain::{explain, protocol_failure};
use futures::{AsyncRead, AsyncWrite};
use futures_rustls::{TlsConnector, client::TlsStream};
use platform_core::{Address, ConnectError, ConnectErrorKind, DialOptions, Host};
pub use roots::RootsError;
use rustls::{
    ClientConfig,
    client::{Resumption, danger::ServerCertVerifier},
    crypto::CryptoProvider,
    pki_types::ServerName,
};
pub(crate) use wire::TlsWire;

use self::{
    fingerprint::NotingRefusals,
    pin::Pinned,
    roots::{Roots, Trust},
};

/// A platform's TLS settings.
#[derive(Default)]
pub(crate) struct Tls {
    pub(crate) roots: Roots,
    /// The program's own, which takes the place of the roots.
    pub(crate) config: Option<Arc<ClientConfig>>,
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

fn config_with(verifier: Arc<dyn ServerCertVerifier>) -> Result<ClientConfig, ConnectError> {
    Ok(ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(failed)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(NotingRefusals(verifier)))
        .with_no_client_auth())
}

/// A certificate is checked against what was dialled, never against what that resolved to.
fn server_name(address: &Address) -> Result<ServerName<'static>, ConnectError> {
    let host = address.server_name().cloned().map(Host::from);
    match host.as_ref().unwrap_or(address.host()) {
        Host::Ip(ip) => Ok((*ip).into()),
        name => ServerName::try_from(name.to_string())
            .map_err(|_| failed(format_args!("no certificate can be for `{name}`"))),
    }
}

/// A resumed session has the certificate of the handshake that it came from.
pub(crate) fn certificate_sha256<S>(stream: &TlsStream<S>) -> Option<[u8; 32]> {
    let chain = stream.get_ref().1.peer_certificates()?;
    chain.first().map(fingerprint::sha256)
}

impl Tls {
    pub(crate) async fn connect<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        socket: S,
        address: &Address,
        request: &DialOptions,
        is_proxied: bool,
    ) -> Result<TlsStream<S>, ConnectError> {
        let name = server_name(address)?;
        let Trust { mut config, unread } = self.trust(request.pin(), is_proxied).await?;
        if request.alpn().next().is_some() {
            Arc::make_mut(&mut config).alpn_protocols = request.alpn().map(Vec::from).collect();
        }
        // A resumed session shows no certificate to hold against a pin. It also tells the server
        // that two dials are one client's, whatever circuits they took.
        if request.pin().is_some() || is_proxied {
            Arc::make_mut(&mut config).resumption = Resumption::disabled();
        }
        let handshake = TlsConnector::from(config).connect(name, socket);
        let (outcome, refused) = fingerprint::with_refused(handshake).await;
        outcome.map_err(|error| {
            let error = failed(explain::handshake(&error, unread.as_deref()));
            match refused {
                Some(sha256) => error.with_certificate_sha256(sha256),
                None => error,
            }
        })
    }

    /// For HTTP/3: the address's certhashes if it has any, and otherwise the roots.
    #[cfg(feature = "webtransport")]
    pub(crate) async fn for_quic(&self, address: &Address) -> Result<ClientConfig, ConnectError> {
        let mut config = match address.certhashes() {
            [] => Arc::unwrap_or_clone(self.trust(None, false).await?.config),
            hashes => config_with(certhash::Hashed::new(hashes, &provider()))?,
        };
        config.alpn_protocols = vec![b"h3".into()];
        Ok(config)
    }

    async fn trust(&self, pin: Option<&[u8; 32]>, is_proxied: bool) -> Result<Trust, ConnectError> {
        let config = match (pin, &self.config) {
            (None, None) => return self.roots.trust(is_proxied).await,
            (None, Some(config)) => config.clone(),
            (Some(pin), None) => config_with(Pinned::new(*pin, &provider()))?.into(),
            (Some(pin), Some(config)) => {
                let verifier = Pinned::new(*pin, config.crypto_provider());
                let mut config = ClientConfig::clone(config);
                config
                    .dangerous()
                    .set_certificate_verifier(Arc::new(NotingRefusals(verifier)));
                config.into()
            }
        };
        Ok(Trust {
            config,
            unread: None,
        })
    }
}
