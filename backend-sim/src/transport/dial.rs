//! A host's [`Network`]: from an address to a stream or a connection (rules 18, 19 and 23).

use std::net::SocketAddr;

use futures::future::BoxFuture;
use platform_core::{
    Address, AddressKind, ClockExt, ConnectError, ConnectErrorKind as Kind, Details, Dial,
    HostKind, Limits, Need, Needs, Network, Registry, Transport,
};
use platform_proto::websocket::Role;

use super::{
    channels::{self, SimConnection},
    handshake::{self, is_secure},
    stream::SimStream,
    traced::Traced,
    websocket,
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
            Transport::WebRtcDirect => kind.host != HostKind::Name,
            _ => false,
        }
    }

    fn limits(&self) -> Limits {
        self.limits
    }

    fn honours(&self, _: Transport) -> Needs {
        use Need::{Alpn, Headers, KeepAlive, Messages, Pin, Subprotocols};
        match self.abilities {
            Abilities::Native => [Headers, Subprotocols, Alpn, Pin, KeepAlive, Messages].into(),
            Abilities::Browser => [Subprotocols, Messages].into(),
        }
    }

    fn refusal(&self, address: &Address) -> ConnectError {
        let (name, transport) = (self.name(), address.transport());
        let cause = format!("{name} cannot dial such an address on {transport}");
        ConnectError::new(Kind::Unsupported, cause)
    }

    fn registry(&self) -> &Registry {
        &self.registry
    }

    fn dial_stream(&self, dial: Dial) -> Self::ConnectStream {
        Box::pin(self.clone().open_in_time(dial))
    }

    fn dial_multistream(&self, dial: Dial) -> Self::ConnectMultistream {
        let host = self.clone();
        Box::pin(async move {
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

    async fn open(&self, dial: &Dial) -> Result<SimStream, ConnectError> {
        let (address, options, limits) = (dial.address(), dial.options(), dial.limits());
        let (mut socket, ip) = self.reach(address).await?;
        let mut details = Details::default();
        details.keep_alive = dial.keep_alive();
        if is_secure(address.transport()) {
            details.alpn = handshake::secure(&mut socket, options).await?;
        }
        match self.abilities {
            Abilities::Native => details.peer_address = Some(SocketAddr::new(ip, address.port())),
            Abilities::Browser => socket.read_eagerly(limits.inbound_queue()),
        }
        if !address.transport().is_websocket() {
            if let Some(times) = dial.keep_alive() {
                socket.set_patience(times.silence.saturating_add(times.answer));
            }
            return Ok(
                SimStream::boxed(socket, limits, self.closer(dial.ticket())).with_details(details)
            );
        }
        details.subprotocol = handshake::upgrade(&mut socket, address, options).await?;
        let wire = websocket::wire(socket, Role::Client, dial.mode(), limits, dial.keep_alive());
        let wire = Traced::new(wire, self, "a WebSocket");
        Ok(SimStream::boxed(wire, limits, self.closer(dial.ticket())).with_details(details))
    }
}
