//! The steps of a dial, under one deadline (rule 19).

mod race;

use std::{
    fmt,
    net::SocketAddr,
    pin::Pin,
    task::{Context, Poll},
};

use futures::{
    FutureExt,
    future::{BoxFuture, Fuse},
};
use platform_core::{
    Address, Clock, ClockExt, ConnectError, ConnectErrorKind, DialOptions, Family, Host, Instant,
    Limits, Name, Network, Transport,
};

use crate::{
    Runtime, SocketConnection, SocketPlatform, SocketStream, TcpSocket,
    platform::is_built,
    wire::{Guarded, Link, TcpWire, WebSocketWire},
};

/// A dial in progress. Dropping it frees its sockets.
#[must_use = "futures do nothing unless polled"]
pub struct Connecting<T>(Fuse<BoxFuture<'static, Result<T, ConnectError>>>);

impl<T> Connecting<T> {
    pub(crate) fn new(
        dial: impl Future<Output = Result<T, ConnectError>> + Send + 'static,
    ) -> Self {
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

pub(crate) struct Dial<R> {
    platform: SocketPlatform<R>,
    address: Address,
    options: DialOptions,
}

impl<R: Runtime> Dial<R> {
    pub(crate) fn new(
        platform: &SocketPlatform<R>,
        address: &Address,
        options: DialOptions,
    ) -> Self {
        Self {
            platform: platform.clone(),
            address: address.clone(),
            options,
        }
    }

    pub(crate) async fn stream(self) -> Result<SocketStream, ConnectError> {
        let (address, limits) = (&self.address, self.limits());
        let deadline = self.begin(false)?;
        let candidates = self.candidates(deadline).await?;
        let connect = race::connect(&self.platform, candidates);
        let socket = self.step(deadline, "the TCP connect", connect).await?;
        // This fails only on a socket that is dead already, which its first use will report.
        let _ = socket.os_socket().0.set_tcp_nodelay(true);

        let stream = match address.url() {
            None => SocketStream::new(TcpWire::new(socket), &limits),
            Some(url) => {
                let socket = Guarded::new(socket);
                let link = if address.transport() == Transport::SecureWebSocket {
                    let tls = self.platform.settings.tls.connect(address, socket);
                    Link::Tls(self.step(deadline, "the TLS handshake", tls).await?.into())
                } else {
                    Link::Plain(socket)
                };
                let upgrade = WebSocketWire::connect(url, link, &limits);
                let wire = self.step(deadline, "the WebSocket handshake", upgrade);
                SocketStream::new(wire.await?, &limits)
            }
        };
        log::debug!("connected to {} port {}", address.host(), address.port());
        Ok(stream)
    }

    #[cfg(feature = "webrtc")]
    pub(crate) async fn multistream(self) -> Result<SocketConnection, ConnectError> {
        let began = self.platform.now();
        let deadline = self.begin(true)?;
        let certhash = self.address.certhash().copied();
        let certhash = certhash.ok_or_else(|| unsupported(self.address.transport()))?;
        let peers = self.candidates(deadline).await?;
        crate::webrtc::connect(
            &self.platform,
            &peers,
            certhash,
            began,
            self.limits(),
            &self.options,
        )
    }

    #[cfg(not(feature = "webrtc"))]
    pub(crate) async fn multistream(self) -> Result<SocketConnection, ConnectError> {
        self.begin(true)?;
        Err(unsupported(Transport::WebRtcDirect))
    }

    fn limits(&self) -> Limits {
        self.options.limits.unwrap_or(self.platform.limits())
    }

    /// Makes the checks that need no network, and gives the deadline.
    fn begin(&self, multistream: bool) -> Result<Instant, ConnectError> {
        let transport = self.address.transport();
        if !is_built(transport) {
            return Err(unsupported(transport));
        }
        self.platform.settings.policy.check(&self.address)?;
        if transport.is_multistream() != multistream {
            let method = if multistream { "stream" } else { "multistream" };
            let cause = format!("{transport} is dialled with `connect_{method}`");
            return Err(ConnectError::new(ConnectErrorKind::Unsupported, cause));
        }
        Ok(self.platform.now() + self.limits().connect_timeout())
    }

    async fn step<T>(
        &self,
        deadline: Instant,
        name: &str,
        step: impl Future<Output = Result<T, ConnectError>>,
    ) -> Result<T, ConnectError> {
        let outcome = self.platform.timeout_at(deadline, step).await;
        outcome.unwrap_or_else(|_| {
            let limit = self.limits().connect_timeout();
            let cause = format!("{name} had not ended after {limit:?}");
            Err(ConnectError::new(ConnectErrorKind::TimedOut, cause))
        })
    }

    /// The socket addresses that may be dialled: at least one.
    async fn candidates(&self, deadline: Instant) -> Result<Vec<SocketAddr>, ConnectError> {
        match self.address.host() {
            Host::Ip(ip) => Ok(vec![SocketAddr::new(*ip, self.address.port())]),
            Host::Name(name, family) => {
                let resolve = self.resolve(name, *family);
                self.step(deadline, "the look-up", resolve).await
            }
            other => Err(unknown_host(other)),
        }
    }

    async fn resolve(&self, name: &Name, family: Family) -> Result<Vec<SocketAddr>, ConnectError> {
        let failed = |cause| ConnectError::new(ConnectErrorKind::Lookup, cause);
        let found = self.platform.runtime().resolve(name.as_str()).await;
        let found = found.map_err(|error| failed(format!("{name}: {error}")))?;

        let mut refusal = failed(match family {
            Family::Any => format!("{name} has no address"),
            Family::V4 => format!("{name} has no IPv4 address"),
            Family::V6 => format!("{name} has no IPv6 address"),
        });
        let mut allowed = Vec::new();
        for ip in found.into_iter().filter(|&ip| family.admits(ip)) {
            let policy = &self.platform.settings.policy;
            match policy.check_resolved(self.address.transport(), ip) {
                Ok(()) => allowed.push(SocketAddr::new(ip, self.address.port())),
                Err(ban) => {
                    let cause = format!("{name} is {ip}, and {}", ban.message());
                    refusal = ConnectError::new(ban.kind(), cause);
                }
            }
        }
        if allowed.is_empty() {
            return Err(refusal);
        }
        Ok(allowed)
    }
}

fn unsupported(transport: Transport) -> ConnectError {
    let cause = match transport {
        Transport::WebRtcDirect => "webrtc-direct needs the backend's `webrtc` feature".to_owned(),
        other => format!("this backend has no {other}"),
    };
    ConnectError::new(ConnectErrorKind::Unsupported, cause)
}

/// For a kind of host that a later `platform-core` has added.
pub(crate) fn unknown_host(host: &Host) -> ConnectError {
    let cause = format!("this backend cannot dial {host}");
    ConnectError::new(ConnectErrorKind::Unsupported, cause)
}
