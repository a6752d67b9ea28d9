//! A host's [`Network`]: from an address to a stream or a connection (rules 18, 19 and 23).

use std::net::SocketAddr;

use futures::future::BoxFuture;
use platform_core::{
    Address, AddressKind, ClockExt, ConnectError, ConnectErrorKind as Kind, Details, Dial,
    HostKind, Limits, Need, Needs, Network, Proxy, Registry, Restriction, Transport,
};
use platform_proto::websocket::Role;

use super::{
    channels::{self, SimConnection},
    handshake::{self, is_secure},
    stream::{SimStream, TcpWire},
    traced::Traced,
    websocket, webtransport,
};
use crate::handles::platform::{Abilities, SimPlatform};

impl Network for SimPlatform {
    type Stream = SimStream;
    type Connection = SimConnection;
    type ConnectStream = BoxFuture<'static, Result<SimStream, ConnectError>>;
    type ConnectMultistream = BoxFuture<'static, Result<SimConnection, ConnectError>>;

    fn supports(&self, kind: AddressKind) -> bool {
        match kind.transport {
            Transport::Tcp | Transport::Tls => self.abilities == Abilities::Native,
            Transport::WebSocket | Transport::SecureWebSocket => true,
            Transport::WebRtcDirect => kind.host != HostKind::Name && !self.proxies.has_proxy(),
            Transport::WebTransport => !self.proxies.has_proxy(),
            _ => false,
        }
    }

    fn limits(&self) -> Limits {
        self.limits
    }

    fn restriction(&self) -> Restriction {
        if self.proxies.has_proxy() {
            return Restriction::Proxy;
        }
        Restriction::None
    }

    fn honours(&self, _: Transport) -> Needs {
        use Need::{Alpn, Headers, KeepAlive, Messages, Pin, Proxy, Subprotocols};
        match self.abilities {
            Abilities::Native => {
                [Headers, Subprotocols, Alpn, Pin, KeepAlive, Proxy, Messages].into()
            }
            Abilities::Browser => [Subprotocols, Messages].into(),
        }
    }

    fn refusal(&self, address: &Address) -> ConnectError {
        let (name, transport) = (self.name(), address.transport());
        let cause = if transport.is_multistream() && self.proxies.has_proxy() {
            format!("{transport} runs on UDP, which would go round the proxy")
        } else {
            format!("{name} cannot dial such an address on {transport}")
        };
        ConnectError::new(Kind::Unsupported, cause)
    }

    fn registry(&self) -> &Registry {
        self.current_registry()
    }

    fn fetch(&self) -> Option<platform_core::Fetch> {
        let policy = platform_core::Policy::default();
        (self.abilities == Abilities::Browser).then_some(platform_core::Fetch::Simulated(policy))
    }

    /// The browser's own sockets are those of a native host.
    fn dial_fetch(&self, dial: Dial) -> Option<Self::ConnectStream> {
        let mut browser = self.clone();
        browser.abilities = Abilities::Native;
        Some(browser.dial_stream(dial))
    }

    fn dial_stream(&self, dial: Dial) -> Self::ConnectStream {
        Box::pin(self.clone().open_in_time(dial))
    }

    fn dial_multistream(&self, dial: Dial) -> Self::ConnectMultistream {
        let host = self.clone();
        Box::pin(async move {
            if dial.address().transport() == Transport::WebTransport {
                return Ok(webtransport::dial(&host, &dial));
            }
            Ok(channels::dial(
                &host,
                dial.address().clone(),
                dial.options(),
                dial.ticket(),
            ))
        })
    }
}

impl SimPlatform {
    async fn open_in_time(self, dial: Dial) -> Result<SimStream, ConnectError> {
        let timeout = dial.limits().connect_timeout();
        let too_late = |_| ConnectError::new(Kind::TimedOut, format!("no answer in {timeout:?}"));
        let opened = self.timeout(timeout, self.open(&dial)).await;
        let opened = opened.map_err(too_late).flatten();
        opened.map_err(|error| self.report(dial.address(), error))
    }

    /// Puts the true cause in the trace, and gives what this host would be told.
    fn report(&self, address: &Address, error: ConnectError) -> ConnectError {
        let (name, address) = (self.name(), address.redacted());
        (self.sim).note(format_args!("{name} failed to dial {address}: {error}"));
        match (self.abilities, error.kind()) {
            (Abilities::Native, _) | (_, Kind::TimedOut) => error,
            _ => ConnectError::new(Kind::Unreachable, "a browser does not tell why"),
        }
    }

    fn proxy_for<'a>(&'a self, dial: &'a Dial) -> Option<&'a Proxy> {
        (dial.options().proxy()).or_else(|| self.proxies.proxy_for(dial.address()))
    }

    async fn open(&self, dial: &Dial) -> Result<SimStream, ConnectError> {
        let (address, options, limits) = (dial.address(), dial.options(), dial.limits());
        let (transport, ticket, proxy) = (address.transport(), dial.ticket(), self.proxy_for(dial));
        let probes_reach_peer = transport.is_websocket() || proxy.is_none();
        if dial.requires_keep_alive() && !probes_reach_peer {
            let cause = "TCP keep-alive would probe only the proxy, and not the peer";
            return Err(ConnectError::new(Kind::Unsupported, cause));
        }
        let mut details = Details::default();
        details.keep_alive = dial.keep_alive().filter(|_| probes_reach_peer);
        let mut socket = match proxy {
            Some(proxy) => self.tunnel(proxy, dial).await?,
            None => {
                let (socket, ip) = self.reach(address, ticket).await?;
                details.peer_address = Some(SocketAddr::new(ip, address.port()));
                socket
            }
        };
        if is_secure(transport) {
            let securing = handshake::secure(&mut socket, options, &mut details);
            self.step(ticket, "the TLS handshake", securing).await?;
        }
        if self.abilities == Abilities::Browser {
            (details.peer_address, details.certificate_sha256) = (None, None);
            socket.read_eagerly(limits.inbound_queue());
        }
        let closer = self.closer(ticket);
        if !transport.is_websocket() {
            if let Some(times) = dial.keep_alive() {
                socket.set_patience(times.silence.saturating_add(times.answer));
            }
            // TLS has an end of its own, which a proxy hands on as data.
            let defers_fin = proxy.is_some() && transport == Transport::Tcp;
            let wire = TcpWire { socket, defers_fin };
            return Ok(SimStream::boxed(wire, limits, closer).with_details(details));
        }
        let upgrading = handshake::upgrade(&mut socket, address, options);
        details.subprotocol = self
            .step(ticket, "the WebSocket handshake", upgrading)
            .await?;
        let wire = websocket::wire(socket, Role::Client, dial.mode(), limits, dial.keep_alive());
        let wire = Traced::new(wire, self, "a WebSocket");
        Ok(SimStream::boxed(wire, limits, closer).with_details(details))
    }
}
