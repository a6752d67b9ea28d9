//! A peer's listening port.

use std::{fmt, future::poll_fn, net::SocketAddr, task::Poll};

use futures::{StreamExt, future::BoxFuture, stream::FuturesUnordered};
use platform_core::{Address, Details, Messages, Mode, Network, Transport, WebRtcVersion};
use platform_proto::webrtc::DataChannels;
use platform_proto::websocket::Role;

use super::{
    channels::{self, Channels, Hello, SimConnection},
    handshake::{Answers, Certificate, is_secure},
    socket::Socket,
    stream::{SimStream, TcpWire},
    traced::Traced,
    websocket,
    webtransport::{self, bare::BareSession},
};
use crate::{
    handles::platform::SimPlatform,
    state::{error::SetupError, host::Port},
};

/// A socket whose handshakes are done.
struct Greeted {
    socket: Socket,
    details: Details,
    /// On WebRTC, what the dialler said of itself.
    hello: Option<Hello>,
}

/// A port of a simulated host, from [`SimPlatform::listen`].
///
/// As on a real server, a TCP dial succeeds at once, and the handshakes above it advance only while an
/// `accept` is awaited. So a listener that is kept and never asked is a peer that stalls. Each `accept`
/// is cancel-safe, and fails only on the wrong transport or after the host has crashed.
pub struct Listener {
    host: SimPlatform,
    address: Address,
    ticket: u64,
    answers: Answers,
    greetings: FuturesUnordered<BoxFuture<'static, Option<Greeted>>>,
}

impl SimPlatform {
    /// Listens on a port until the listener is dropped, or the host crashes.
    pub fn listen(&self, transport: Transport, port: u16) -> Result<Listener, SetupError> {
        Listener::bind(self, self.address(transport, port)?)
    }
}

impl Listener {
    fn bind(host: &SimPlatform, address: Address) -> Result<Self, SetupError> {
        let ticket = host.sim.0.with(|world| {
            if world.faults.is_down(host.id) {
                return Err("it has crashed");
            }
            let ticket = world.bind(Port::new(host.id, &address));
            ticket.ok_or("the port is taken")
        });
        let (name, port) = (host.name(), address.port());
        Ok(Self {
            ticket: ticket
                .map_err(|why| SetupError(format!("{name} cannot listen on {port}: {why}")))?,
            host: host.clone(),
            address,
            answers: Answers {
                certificate: Certificate::Valid,
                certificate_hash: host.certificate_hash(),
                alpn: Vec::new(),
                subprotocols: Vec::new(),
                connect_status: 200,
            },
            greetings: FuturesUnordered::new(),
        })
    }

    /// The address to dial.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Sets what is wrong with its certificate, on tls, wss or WebTransport.
    #[must_use]
    pub fn with_certificate(mut self, certificate: Certificate) -> Self {
        self.answers.certificate = certificate;
        self
    }

    /// Sets the ALPN protocols that it speaks on tls and wss, best first. Without any it agrees on none.
    #[must_use]
    pub fn with_alpn(mut self, protocols: &[&[u8]]) -> Self {
        self.answers.alpn = protocols.iter().map(|&name| name.into()).collect();
        self
    }

    /// Sets its subprotocols on ws and wss, best first. Without any it takes the first that is offered.
    #[must_use]
    pub fn with_subprotocols(mut self, protocols: &[&str]) -> Self {
        self.answers.subprotocols = protocols.iter().map(|&name| name.into()).collect();
        self
    }

    /// Sets the HTTP status with which it answers a WebTransport session's CONNECT. The default is 200.
    #[must_use]
    pub fn with_connect_status(mut self, status: u16) -> Self {
        self.answers.connect_status = status;
        self
    }

    /// Waits for the next stream on tcp, tls, ws or wss.
    pub async fn accept(&mut self) -> Result<SimStream, SetupError> {
        self.require(|t| !t.is_multistream(), "streams")?;
        self.next_stream(Mode::Bytes).await
    }

    /// Waits for the next socket on ws or wss, and keeps its messages apart.
    pub async fn accept_messages(&mut self) -> Result<Messages<SimStream>, SetupError> {
        self.require(Transport::is_websocket, "messages")?;
        let frames = self.next_stream(Mode::Messages).await?;
        Ok(Messages::new(frames, &self.host.limits()))
    }

    /// Waits for the next WebRTC or WebTransport connection. On WebRTC, at this end too, the first
    /// `open_substream` yields the handshake channel.
    pub async fn accept_connection(&mut self) -> Result<SimConnection, SetupError> {
        self.require(Transport::is_multistream, "connections")?;
        if self.address.transport() == Transport::WebTransport {
            let socket = self.accept_socket().await?;
            return Ok(webtransport::accept(&self.host, socket));
        }
        let (channels, hello) = self.next_channels().await?;
        Ok(channels::accept(&self.host, channels, hello))
    }

    /// Waits for the next WebTransport session, for a peer that sends STOP_SENDING or ends a session early.
    pub async fn accept_session(&mut self) -> Result<BareSession, SetupError> {
        self.require(|t| t == Transport::WebTransport, "sessions")?;
        let socket = self.accept_socket().await?;
        Ok(BareSession::accepted(&self.host, socket))
    }

    pub(super) async fn accept_socket(&mut self) -> Result<Socket, SetupError> {
        Ok(self.next().await?.socket)
    }

    /// Waits for the next WebRTC connection, for a peer that reads and writes its own frames, as a faulty
    /// one does. It gives the bare data channels, the dialler's fingerprint, and the version of the
    /// handshake that the dialler used. Channel 0 is the handshake channel.
    pub async fn accept_channels(
        &mut self,
    ) -> Result<
        (
            impl DataChannels<Clock = SimPlatform> + use<>,
            [u8; 32],
            WebRtcVersion,
        ),
        SetupError,
    > {
        let (channels, hello) = self.next_channels().await?;
        Ok((channels, hello.fingerprint, hello.version))
    }

    fn require(&self, has: fn(Transport) -> bool, what: &str) -> Result<(), SetupError> {
        let transport = self.address.transport();
        let lacking = || SetupError(format!("a listener on {transport} has no {what}"));
        has(transport).then_some(()).ok_or_else(lacking)
    }

    async fn next_stream(&mut self, mode: Mode) -> Result<SimStream, SetupError> {
        let Greeted {
            socket, details, ..
        } = self.next().await?;
        let limits = &self.host.limits();
        let closer = self.host.closer(&self.host.current_registry().ticket());
        let stream = if self.address.transport().is_websocket() {
            let wire = websocket::wire(socket, Role::Server, mode, limits, None);
            SimStream::boxed(Traced::new(wire, &self.host, "a WebSocket"), limits, closer)
        } else {
            let defers_fin = false;
            SimStream::boxed(TcpWire { socket, defers_fin }, limits, closer)
        };
        Ok(stream.with_details(details))
    }

    async fn next_channels(&mut self) -> Result<(Channels, Hello), SetupError> {
        self.require(|t| t == Transport::WebRtcDirect, "data channels")?;
        let Greeted { socket, hello, .. } = self.next().await?;
        Ok((Channels::accepted(socket), hello.unwrap_or_default()))
    }

    async fn next(&mut self) -> Result<Greeted, SetupError> {
        let (shared, port) = (&self.host.sim.0, Port::new(self.host.id, &self.address));
        poll_fn(|cx| {
            while let Poll::Ready(next) = shared.with(|w| w.poll_backlog(port, self.ticket, cx)) {
                let crashed = || SetupError(format!("{} has crashed", self.host.name()));
                let (id, dialler) = next.ok_or_else(crashed)?;
                let mut details = Details::default();
                let ip = shared.with(|world| world.hosts[dialler].ipv4());
                details.peer_address = Some(SocketAddr::new(ip.into(), 0));
                let socket = Socket::new(shared.clone(), id);
                let greeting = greet(
                    socket,
                    details,
                    self.address.transport(),
                    self.answers.clone(),
                );
                self.greetings.push(Box::pin(greeting));
            }
            while let Poll::Ready(Some(greeted)) = self.greetings.poll_next_unpin(cx) {
                if let Some(greeted) = greeted {
                    return Poll::Ready(Ok(greeted));
                }
            }
            Poll::Pending
        })
        .await
    }
}

async fn greet(
    mut socket: Socket,
    mut details: Details,
    transport: Transport,
    answers: Answers,
) -> Option<Greeted> {
    let mut hello = None;
    if is_secure(transport) {
        details.alpn = answers.secure(&mut socket).await?;
    }
    if transport.is_websocket() {
        details.subprotocol = answers.upgrade(&mut socket).await?;
    }
    if transport == Transport::WebTransport {
        webtransport::answer(&mut socket, &answers).await?;
    }
    if transport == Transport::WebRtcDirect {
        hello = Some(Hello::answer(&mut socket, answers.certificate_hash).await?);
    }
    Some(Greeted {
        socket,
        details,
        hello,
    })
}

/// Dials that were not accepted are reset.
impl Drop for Listener {
    fn drop(&mut self) {
        let port = Port::new(self.host.id, &self.address);
        self.host.sim.0.with(|w| w.unbind(port, self.ticket));
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Listener").field(&self.address).finish()
    }
}
