//! From a URI to a stream.

use std::task::{Context, Poll};

use futures::future::BoxFuture;
use hyper::Uri;
use platform_core::{Address, ConnectError, ConnectErrorKind, DialOptions, Platform, Transport};

use crate::Io;

/// The protocols that hyper can speak here.
const ALPN: &[&[u8]] = if cfg!(target_family = "wasm") {
    &[b"http/1.1"]
} else {
    &[b"h2", b"http/1.1"]
};

/// Dials `http://` over TCP and `https://` over TLS, for hyper-util's client or a tonic channel.
///
/// Over TLS it offers HTTP/2 and HTTP/1.1, or in wasm only the second.
/// For HTTP/2 on `http://`, set the client's `http2_only`.
#[derive(Clone, Debug)]
pub struct Connector<P> {
    platform: P,
    options: DialOptions,
}

impl<P: Platform> Connector<P> {
    /// Dials on `platform`, with its limits, policy, roots and proxy.
    pub fn new(platform: P) -> Self {
        let options = DialOptions::default();
        Self { platform, options }
    }

    /// Gives each dial the limits, pin, proxy and keep-alive of `options`. If it offers ALPN protocols,
    /// they replace ours.
    ///
    /// A dial fails if it cannot honour a part: a pin on `http://`, or the headers of a WebSocket.
    #[must_use]
    pub fn with_options(mut self, options: DialOptions) -> Self {
        self.options = options;
        self
    }

    /// Dials the host of `uri`, for a caller of `hyper::client::conn`.
    pub async fn connect(&self, uri: &Uri) -> Result<Io<P>, ConnectError> {
        let address = address(uri)?;
        let mut options = self.options.clone();
        if address.transport() == Transport::Tls && options.alpn().next().is_none() {
            for protocol in ALPN {
                options = options.with_alpn(protocol).expect("it is short enough");
            }
        }
        let stream = self.platform.connect_stream(&address, options).await?;
        Ok(Io::new(stream))
    }
}

impl<P: Platform> tower_service::Service<Uri> for Connector<P> {
    type Response = Io<P>;
    type Error = ConnectError;
    type Future = BoxFuture<'static, Result<Self::Response, ConnectError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), ConnectError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let this = self.clone();
        Box::pin(async move { this.connect(&uri).await })
    }
}

fn address(uri: &Uri) -> Result<Address, ConnectError> {
    let unsupported = |cause| Err(ConnectError::new(ConnectErrorKind::Unsupported, cause));
    let (transport, default_port, authority) = match (uri.scheme_str(), uri.authority()) {
        (Some("http"), Some(authority)) => ("tcp", "80", authority),
        (Some("https"), Some(authority)) => ("tls", "443", authority),
        _ => return unsupported("the URI must begin with http:// or https://"),
    };
    if authority.as_str().contains('@') {
        return unsupported("hyper does not send a URI's password: set an Authorization header");
    }
    // `Uri::port` takes a bad port for none, which would dial the default one.
    let host = authority.host();
    let port = match &authority.as_str()[host.len()..] {
        "" | ":" => &format!(":{default_port}"),
        port => port,
    };
    Ok(format!("{transport}://{host}{port}").parse()?)
}
