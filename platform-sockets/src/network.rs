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
    Address, AddressKind, ConnectError, DialOptions, HostKind, Limits, MessageNetwork, Need,
    Network, Request, future::ConnectWith,
};

use crate::{
    Runtime, SocketConnection, SocketPlatform, SocketStream,
    dial::{Dial, is_built},
    websocket::Mode,
};

const HONOURED: &[Need] = &[
    Need::Headers,
    Need::Subprotocols,
    Need::Alpn,
    Need::Pin,
    Need::KeepAlive,
    Need::Proxy,
];

impl<R: Runtime> Network for SocketPlatform<R> {
    type Stream = SocketStream;
    type Connection = SocketConnection;
    type ConnectStream = Connecting<SocketStream>;
    type ConnectMultistream = Connecting<SocketConnection>;

    fn supports(&self, kind: AddressKind) -> bool {
        matches!(kind.host, HostKind::Ipv4 | HostKind::Ipv6 | HostKind::Name)
            && is_built(kind.transport)
            && self.settings.policy.allows(kind.transport)
            && !(kind.transport.is_multistream() && self.settings.proxy.is_some())
    }

    fn limits(&self) -> Limits {
        self.settings.limits
    }

    fn connect_stream(&self, address: &Address, options: DialOptions) -> Self::ConnectStream {
        Connecting::new(Dial::new(self, address, options.into()).stream(Mode::Bytes))
    }

    fn connect_with(
        &self,
        address: &Address,
        request: Request,
    ) -> ConnectWith<Self::ConnectStream> {
        self.connect(address, request, Mode::Bytes)
    }

    fn connect_multistream(
        &self,
        address: &Address,
        options: DialOptions,
    ) -> Self::ConnectMultistream {
        Connecting::new(Dial::new(self, address, options.into()).multistream())
    }
}

impl<R: Runtime> MessageNetwork for SocketPlatform<R> {
    fn connect_frames(
        &self,
        address: &Address,
        request: Request,
    ) -> ConnectWith<Self::ConnectStream> {
        self.connect(address, request, Mode::Frames)
    }
}

impl<R: Runtime> SocketPlatform<R> {
    fn connect(
        &self,
        address: &Address,
        request: Request,
        mode: Mode,
    ) -> ConnectWith<Connecting<SocketStream>> {
        let checked = request.check(address.transport(), HONOURED);
        let dial =
            checked.map(|()| Connecting::new(Dial::new(self, address, request).stream(mode)));
        dial.into()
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
