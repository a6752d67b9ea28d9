//! The steps of a dial, under one deadline (rule 19).

pub(crate) mod race;
mod route;

use std::sync::Arc;

use futures_rustls::client::TlsStream;
use platform_core::{
    Clock, ClockExt, ConnectError, ConnectErrorKind, Details, Dial, Instant, KeepAlive, Network,
    Proxy, Transport,
    wire::{Closer, Wire},
};
use platform_proto::websocket::{Role, WebSocket};

use crate::{
    Runtime, SocketConnection, SocketPlatform, SocketStream, TcpSocket,
    tcp::{
        Guarded, TcpWire,
        keep_alive::{self, Probed},
    },
    tls::{TlsWire, certificate_sha256},
    websocket::{MaybeTls, upgrade},
};

/// Some servers and proxies refuse a request that has none.
pub(crate) const USER_AGENT: &str = concat!("platform-sockets/", env!("CARGO_PKG_VERSION"));

pub(crate) struct Dialler<R> {
    platform: SocketPlatform<R>,
    /// A WebRTC connection shares it, for its look-up.
    dial: Arc<Dial>,
    began: Instant,
}

impl<R: Runtime> Dialler<R> {
    /// Starts the time limit, and makes the checks that need no network.
    pub(crate) fn begin(platform: SocketPlatform<R>, dial: Dial) -> Result<Self, ConnectError> {
        platform.settings.policy.check(dial.address())?;
        let began = platform.now();
        let dialler = Self {
            platform,
            dial: Arc::new(dial),
            began,
        };
        if let Some(times) = dialler.tcp_keep_alive() {
            let must_pass_proxy = dialler.dial.requires_keep_alive() && dialler.proxy().is_some();
            keep_alive::check(times, must_pass_proxy)?;
        }
        Ok(dialler)
    }

    /// Route, secure, upgrade: each transport takes the steps that it needs.
    pub(crate) async fn stream(self) -> Result<SocketStream, ConnectError> {
        let (socket, reached) = self.route().await?;
        let is_required = self.dial.requires_keep_alive();
        let socket = Probed::new(socket, self.tcp_keep_alive(), is_required, &self.platform)?;
        let mut details = Details::default();
        details.peer_address = reached;
        let is_probing = self.is_websocket() || socket.is_probing();
        details.keep_alive = self.keep_alive().filter(|_| is_probing);
        let stream = match self.dial.address().transport() {
            Transport::Tcp => self.stream_on(TcpWire::new(socket, self.proxy().is_some())),
            Transport::Tls => {
                let socket = self.secure(socket, &mut details).await?;
                self.stream_on(TlsWire::new(socket))
            }
            Transport::WebSocket => {
                let socket = MaybeTls::Plain(Guarded::new(socket));
                self.upgrade(socket, &mut details).await?
            }
            Transport::SecureWebSocket => {
                let socket = MaybeTls::Tls(self.secure(socket, &mut details).await?.into());
                self.upgrade(socket, &mut details).await?
            }
            _ => return Err(self.platform.refusal(self.dial.address())),
        };
        Ok(stream.with_details(details))
    }

    fn closer(&self) -> Closer {
        self.platform.closer(self.dial.ticket())
    }

    fn stream_on(&self, wire: impl Wire + Send + Sync + 'static) -> SocketStream {
        SocketStream::boxed(wire, self.dial.limits(), self.closer())
    }

    async fn secure<S: TcpSocket>(
        &self,
        socket: S,
        details: &mut Details,
    ) -> Result<TlsStream<Guarded<S>>, ConnectError> {
        let (tls, is_proxied) = (&self.platform.settings.tls, self.proxy().is_some());
        let handshake = tls.connect(
            Guarded::new(socket),
            self.dial.address(),
            self.dial.options(),
            is_proxied,
        );
        let secured = self.step("the TLS handshake", handshake).await?;
        details.alpn = secured.get_ref().1.alpn_protocol().map(Vec::from);
        details.certificate_sha256 = certificate_sha256(&secured);
        Ok(secured)
    }

    async fn upgrade(
        &self,
        mut socket: MaybeTls<impl TcpSocket>,
        details: &mut Details,
    ) -> Result<SocketStream, ConnectError> {
        let (options, limits) = (self.dial.options(), self.dial.limits());
        let handshake = upgrade(socket.top(), self.dial.address(), options);
        let upgraded = self.step("the WebSocket handshake", handshake).await?;
        details.subprotocol = upgraded.subprotocol;
        let wire = WebSocket::new(
            socket,
            upgraded.rest,
            Role::Client,
            self.dial.mode(),
            limits,
        )
        .with_keep_alive(self.platform.clone(), self.keep_alive());
        Ok(self.stream_on(wire))
    }

    pub(crate) async fn multistream(self) -> Result<SocketConnection, ConnectError> {
        match (
            self.dial.address().transport(),
            self.dial.address().certhashes(),
        ) {
            #[cfg(feature = "webrtc")]
            (Transport::WebRtcDirect, &[certhash]) => {
                let connection = crate::webrtc::connect(
                    &self.platform,
                    self.webrtc_addresses().await?,
                    certhash,
                    self.began,
                    &self.dial,
                    self.closer(),
                )?;
                Ok(SocketConnection::registered(connection, self.dial.ticket()))
            }
            #[cfg(feature = "webtransport")]
            (Transport::WebTransport, _) => {
                let (platform, address) = (&self.platform, self.dial.address());
                let peers = self.candidates().await?;
                let tls = platform.settings.tls.for_quic(address);
                let tls = self.step("reading the roots", tls).await?;
                let connection = crate::webtransport::connect(
                    platform,
                    &self.dial,
                    &peers,
                    tls,
                    self.began,
                    self.closer(),
                )?;
                Ok(SocketConnection::registered(connection, self.dial.ticket()))
            }
            _ => Err(self.platform.refusal(self.dial.address())),
        }
    }

    /// Leaves a look-up to the connection, under the same deadline. What needs none fails the dial.
    #[cfg(feature = "webrtc")]
    async fn webrtc_addresses(&self) -> Result<crate::webrtc::Addresses, ConnectError> {
        use crate::webrtc::Addresses;
        match self.dial.address().host() {
            platform_core::Host::Name(name, _) if !name.needs_proxy() => {
                let dialler = Self {
                    platform: self.platform.clone(),
                    dial: self.dial.clone(),
                    began: self.began,
                };
                let look_up = async move { dialler.candidates().await };
                Ok(Addresses::LookUp(Box::pin(look_up)))
            }
            _ => self.candidates().await.map(Addresses::Known),
        }
    }

    fn proxy(&self) -> Option<&Proxy> {
        let platforms = || {
            self.platform
                .settings
                .proxies
                .proxy_for(self.dial.address())
        };
        self.dial.options().proxy().or_else(platforms)
    }

    /// The probes that reach the peer. Those of TCP end at a proxy.
    fn keep_alive(&self) -> Option<KeepAlive> {
        let reaches_peer = self.is_websocket() || self.proxy().is_none();
        self.dial.keep_alive().filter(|_| reaches_peer)
    }

    /// A WebSocket pings instead. Through a proxy the default ones still find a proxy that is gone.
    fn tcp_keep_alive(&self) -> Option<KeepAlive> {
        self.dial.keep_alive().filter(|_| !self.is_websocket())
    }

    fn is_websocket(&self) -> bool {
        self.dial.address().transport().is_websocket()
    }

    /// Runs `step` under the dial's one deadline.
    async fn step<T>(
        &self,
        name: &str,
        step: impl Future<Output = Result<T, ConnectError>>,
    ) -> Result<T, ConnectError> {
        let limit = self.dial.limits().connect_timeout();
        let started = self.platform.now();
        let outcome = self.platform.timeout_at(self.began + limit, step).await;
        (self.dial.ticket()).log_step(name, self.platform.now() - started);
        outcome.unwrap_or_else(|_| {
            let cause = format!("{name} had not ended after {limit:?}");
            Err(ConnectError::new(ConnectErrorKind::TimedOut, cause))
        })
    }
}
