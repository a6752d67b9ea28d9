//! The steps of a dial, under one deadline (rule 19).

mod proxy;
mod race;
mod route;

use futures_rustls::client::TlsStream;
use platform_core::{
    Address, Clock, ClockExt, ConnectError, ConnectErrorKind, Details, Instant, KeepAlive, Limits,
    Proxy, Request, Transport,
};

use crate::{
    Runtime, SocketConnection, SocketPlatform, SocketStream, TcpSocket,
    tcp::{
        Guarded, TcpWire,
        keep_alive::{self, Probed},
    },
    tls::TlsWire,
    websocket::{MaybeTls, Mode, Watch, WebSocketWire, upgrade},
};

/// Whether this build can dial `transport`.
pub(crate) fn is_built(transport: Transport) -> bool {
    match transport {
        Transport::Tcp | Transport::Tls | Transport::WebSocket | Transport::SecureWebSocket => true,
        Transport::WebRtcDirect => cfg!(feature = "webrtc"),
        other => other == Transport::WebTransport && cfg!(feature = "webtransport"),
    }
}

/// Which of a network's two methods was called.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Stream,
    Multistream,
}

pub(crate) struct Dial<R> {
    platform: SocketPlatform<R>,
    address: Address,
    request: Request,
    limits: Limits,
    began: Instant,
}

impl<R: Runtime> Dial<R> {
    pub(crate) fn new(platform: &SocketPlatform<R>, address: &Address, request: Request) -> Self {
        Self {
            platform: platform.clone(),
            address: address.clone(),
            limits: request.options().limits.unwrap_or(platform.settings.limits),
            request,
            began: platform.now(),
        }
    }

    /// Route, secure, upgrade: each transport takes the steps that it needs.
    pub(crate) async fn stream(mut self, mode: Mode) -> Result<SocketStream, ConnectError> {
        self.begin(Method::Stream)?;
        let (socket, reached) = self.route().await?;
        let socket = Probed::new(socket, self.tcp_keep_alive(), &self.platform)?;
        let mut details = Details::default();
        details.peer_address = reached;
        let stream = match self.address.transport() {
            Transport::Tcp => SocketStream::new(TcpWire::new(socket), &self.limits),
            Transport::Tls => {
                let socket = self.secure(socket, &mut details).await?;
                SocketStream::new(TlsWire::new(socket), &self.limits)
            }
            Transport::WebSocket => {
                let socket = MaybeTls::Plain(Guarded::new(socket));
                self.upgrade(socket, mode, &mut details).await?
            }
            Transport::SecureWebSocket => {
                let socket = MaybeTls::Tls(self.secure(socket, &mut details).await?.into());
                self.upgrade(socket, mode, &mut details).await?
            }
            other => return Err(unsupported(other)),
        };
        let (host, port) = (self.address.host(), self.address.port());
        log::debug!("connected to {host} port {port}");
        Ok(stream.with_details(details))
    }

    async fn secure<S: TcpSocket>(
        &self,
        socket: S,
        details: &mut Details,
    ) -> Result<TlsStream<Guarded<S>>, ConnectError> {
        let (tls, is_proxied) = (&self.platform.settings.tls, self.proxy().is_some());
        let handshake = tls.connect(
            Guarded::new(socket),
            &self.address,
            &self.request,
            is_proxied,
        );
        let secured = self.step("the TLS handshake", handshake).await?;
        details.alpn = secured.get_ref().1.alpn_protocol().map(Vec::from);
        Ok(secured)
    }

    async fn upgrade(
        &self,
        mut socket: MaybeTls<impl TcpSocket>,
        mode: Mode,
        details: &mut Details,
    ) -> Result<SocketStream, ConnectError> {
        let handshake = upgrade(&mut socket, &self.address, &self.request);
        let upgraded = self.step("the WebSocket handshake", handshake).await?;
        let watch = self.request.keep_alive();
        let watch = watch.map(|times| Watch::new(Box::new(self.platform.clone()), times));
        let wire = WebSocketWire::new(socket, upgraded.rest, mode, &self.limits, watch);
        details.subprotocol = upgraded.subprotocol;
        Ok(SocketStream::new(wire, &self.limits))
    }

    pub(crate) async fn multistream(mut self) -> Result<SocketConnection, ConnectError> {
        self.begin(Method::Multistream)?;
        match (self.address.transport(), self.address.certhash()) {
            #[cfg(feature = "webrtc")]
            (Transport::WebRtcDirect, Some(&certhash)) => {
                let (peers, options) = (self.candidates().await?, self.request.options());
                let (began, limits) = (self.began, self.limits);
                let connection = crate::webrtc::connect(
                    &self.platform,
                    &peers,
                    certhash,
                    began,
                    limits,
                    options,
                )?;
                Ok(SocketConnection(Box::new(connection)))
            }
            #[cfg(feature = "webtransport")]
            (Transport::WebTransport, _) => {
                let (platform, address) = (&self.platform, &self.address);
                crate::webtransport::check(self.request.options())?;
                let peers = self.candidates().await?;
                let tls = platform.settings.tls.for_quic(address);
                let tls = self.step("reading the roots", tls).await?;
                let connection = crate::webtransport::connect(
                    platform,
                    address,
                    &peers,
                    tls,
                    self.began,
                    self.limits,
                )?;
                Ok(SocketConnection(Box::new(connection)))
            }
            (other, _) => Err(unsupported(other)),
        }
    }

    fn proxy(&self) -> Option<&Proxy> {
        self.request
            .proxy()
            .or(self.platform.settings.proxy.as_ref())
    }

    /// A WebSocket pings instead.
    fn tcp_keep_alive(&self) -> Option<KeepAlive> {
        let is_websocket = self.address.path().is_some();
        self.request.keep_alive().filter(|_| !is_websocket)
    }

    /// Starts the time limit, and makes the checks that need no network.
    fn begin(&mut self, method: Method) -> Result<(), ConnectError> {
        let multistream = method == Method::Multistream;
        self.began = self.platform.now();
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
        if multistream && self.proxy().is_some() {
            let cause = format!("{transport} runs on UDP, which would go round the proxy");
            return Err(ConnectError::new(ConnectErrorKind::Unsupported, cause));
        }
        match self.tcp_keep_alive() {
            Some(times) => keep_alive::check(times, self.proxy().is_some()),
            None => Ok(()),
        }
    }

    /// Runs `step` under the dial's one deadline.
    async fn step<T>(
        &self,
        name: &str,
        step: impl Future<Output = Result<T, ConnectError>>,
    ) -> Result<T, ConnectError> {
        let limit = self.limits.connect_timeout();
        let outcome = self.platform.timeout_at(self.began + limit, step).await;
        outcome.unwrap_or_else(|_| {
            let cause = format!("{name} had not ended after {limit:?}");
            Err(ConnectError::new(ConnectErrorKind::TimedOut, cause))
        })
    }
}

fn unsupported(transport: Transport) -> ConnectError {
    let cause = match transport {
        Transport::WebRtcDirect => "webrtc-direct needs the backend's `webrtc` feature".to_owned(),
        Transport::WebTransport => {
            "webtransport needs the backend's feature of that name".to_owned()
        }
        other => format!("this backend has no {other}"),
    };
    ConnectError::new(ConnectErrorKind::Unsupported, cause)
}
