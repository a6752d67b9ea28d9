//! The [`Network`] of a [`SocketPlatform`].

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll},
};

use futures::{
    FutureExt,
    future::{BoxFuture, Fuse},
};
use platform_core::{
    Address, AddressKind, ConnectError, ConnectErrorKind, Dial, HostKind, Limits, Need, Needs,
    Network, Registry, Restriction, Transport,
    wire::{BoxedWire, Buffered},
};

use crate::{Runtime, SocketConnection, SocketPlatform, dial::Dialler};

/// A stream or substream of a [`SocketPlatform`], on any transport.
pub type SocketStream = Buffered<BoxedWire>;

/// Whether this build can dial `transport`.
fn is_built(transport: Transport) -> bool {
    use Transport::{SecureWebSocket, Tcp, Tls, WebRtcDirect, WebSocket, WebTransport};
    matches!(transport, Tcp | Tls | WebSocket | SecureWebSocket)
        || (transport == WebRtcDirect && cfg!(feature = "webrtc"))
        || (transport == WebTransport && cfg!(feature = "webtransport"))
}

impl<R: Runtime> Network for SocketPlatform<R> {
    type Stream = SocketStream;
    type Connection = SocketConnection;
    type ConnectStream = Connecting<SocketStream>;
    type ConnectMultistream = Connecting<SocketConnection>;

    fn supports(&self, kind: AddressKind) -> bool {
        matches!(kind.host, HostKind::Ipv4 | HostKind::Ipv6 | HostKind::Name)
            && is_built(kind.transport)
            && self.settings.policy.allows(kind.transport)
            && !(kind.transport.is_multistream() && self.settings.proxies.has_proxy())
    }

    fn limits(&self) -> Limits {
        self.settings.limits
    }

    fn restriction(&self) -> Restriction {
        if self.settings.proxies.has_proxy() {
            return Restriction::Proxy;
        }
        self.settings.policy.restriction()
    }

    fn honours(&self, _: Transport) -> Needs {
        use Need::{Alpn, Headers, KeepAlive, Messages, Pin, Proxy, Subprotocols};
        [Headers, Subprotocols, Alpn, Pin, KeepAlive, Proxy, Messages].into()
    }

    fn refusal(&self, address: &Address) -> ConnectError {
        let transport = address.transport();
        let cause = match transport {
            Transport::WebRtcDirect if !is_built(transport) => {
                "webrtc-direct needs the backend's `webrtc` feature".to_owned()
            }
            Transport::WebTransport if !is_built(transport) => {
                "webtransport needs the backend's feature of that name".to_owned()
            }
            _ if let Err(ban) = self.settings.policy.check(address) => return ban,
            _ if transport.is_multistream() && self.settings.proxies.has_proxy() => {
                format!("{transport} runs on UDP, which would go round the proxy")
            }
            _ => format!("this backend cannot dial such an address on {transport}"),
        };
        ConnectError::new(ConnectErrorKind::Unsupported, cause)
    }

    fn registry(&self) -> &Registry {
        &self.settings.registry
    }

    fn dial_stream(&self, dial: Dial) -> Self::ConnectStream {
        let platform = self.clone();
        Connecting::new(async move { Dialler::begin(platform, dial)?.stream().await })
    }

    fn dial_multistream(&self, dial: Dial) -> Self::ConnectMultistream {
        let platform = self.clone();
        Connecting::new(async move { Dialler::begin(platform, dial)?.multistream().await })
    }
}

/// A dial in progress. Dropping it frees its sockets.
#[must_use = "futures do nothing unless polled"]
pub struct Connecting<T>(Fuse<BoxFuture<'static, Result<T, ConnectError>>>);

impl<T> Connecting<T> {
    fn new(dial: impl Future<Output = Result<T, ConnectError>> + Send + 'static) -> Self {
        Self(dial.boxed().fuse())
    }
}

impl<T> Future for Connecting<T> {
    type Output = Result<T, ConnectError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll_unpin(cx)
    }
}

impl<T> fmt::Debug for Connecting<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connecting").finish_non_exhaustive()
    }
}
