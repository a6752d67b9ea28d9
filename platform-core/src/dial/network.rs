//! The trait for dialling.

use alloc::format;

use super::unsupported;
use crate::{
    Address, AddressKind, ConnectError, Connection, Dial, DialOptions, Limits, Mode, Needs,
    Registry, Stream, Transport,
    future::{Connect, ConnectMessages},
};
#[cfg(feature = "lifecycle")]
use crate::{Clock, Counts, future::Shutdown};

/// What confines a platform's dials. See [`Network::restriction`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Restriction {
    /// Nothing does.
    None,
    /// A [`Policy`](crate::Policy) bans some addresses, and there is no proxy.
    Policy,
    /// Dials go through a proxy, and no name may be looked up here. There may be a policy too.
    Proxy,
    /// The platform does not tell, so it may have either.
    Unknown,
}

/// Dials peers.
///
/// A client calls the three `connect_` methods. Each honours all of its [`DialOptions`], or fails as
/// `Unsupported` before anything is sent (rule 23). A dial, and its time limit, begin no later than
/// the first poll of its future, and dropping the future frees the socket. If several things are
/// wrong with a dial, its error may name any one.
///
/// A backend or a wrapper writes the required methods, and leaves the client's as they are.
pub trait Network {
    /// The backend's one stream type, for substreams too.
    type Stream: Stream + 'static;
    /// [`NoConnection`](crate::NoConnection) if the backend has no multi-stream transport.
    type Connection: Connection<Stream = Self::Stream> + 'static;
    /// What [`dial_stream`](Self::dial_stream) returns.
    type ConnectStream: Future<Output = Result<Self::Stream, ConnectError>> + 'static;
    /// What [`dial_multistream`](Self::dial_multistream) returns.
    type ConnectMultistream: Future<Output = Result<Self::Connection, ConnectError>> + 'static;

    /// Dials a TCP, TLS or WebSocket address for a stream of bytes.
    fn connect_stream(
        &self,
        address: &Address,
        options: DialOptions,
    ) -> Connect<Self::ConnectStream> {
        let dial = Dial::for_stream(self, address, options, Mode::Bytes);
        Connect::new(self.registry(), address, dial, |dial| {
            self.dial_stream(dial)
        })
    }

    /// Dials a ws or wss address for its [`Messages`](crate::Messages).
    fn connect_messages(
        &self,
        address: &Address,
        options: DialOptions,
    ) -> ConnectMessages<Self::ConnectStream> {
        let dial = Dial::for_stream(self, address, options, Mode::Messages);
        let limits = dial.as_ref().map_or(Limits::default(), |dial| dial.limits);
        let frames = Connect::new(self.registry(), address, dial, |dial| {
            self.dial_stream(dial)
        });
        ConnectMessages::new(frames, limits)
    }

    /// Dials a WebRTC or WebTransport address for a [`Connection`].
    ///
    /// This resolves without waiting for the peer. A failure to reach the peer arrives
    /// later, as the connection's reset (rule 18).
    fn connect_multistream(
        &self,
        address: &Address,
        options: DialOptions,
    ) -> Connect<Self::ConnectMultistream> {
        let dial = Dial::for_multistream(self, address, options);
        Connect::new(self.registry(), address, dial, |dial| {
            self.dial_multistream(dial)
        })
    }

    /// What this platform has open, and its totals so far (rule 31).
    #[cfg(feature = "lifecycle")]
    fn counts(&self) -> Counts {
        self.registry().counts()
    }

    /// Ends every stream, connection and pending dial as `ConnectionLost`, and wakes their tasks (rule 32).
    ///
    /// Call it when the device wakes or joins another network, so that the client dials again at once
    /// and does not wait for a keep-alive to fail. Later dials are unaffected.
    #[cfg(feature = "lifecycle")]
    fn network_changed(&self) {
        self.registry().network_changed();
    }

    /// Stops this platform and its clones for good, and waits until none of its tasks is left (rule 33).
    ///
    /// Dials fail as `ShutDown`, and every task that was [spawned](crate::Spawn::spawn) is dropped. Streams that are
    /// dropped or closing have `grace` to deliver what they hold. Then they are given up, and a stream or connection
    /// that the caller still holds is reset at its next poll.
    ///
    /// A task ends only when its executor polls it, so keep that running meanwhile.
    ///
    /// One of the platform's own tasks may await it, and is then dropped with the others. Once it has been
    /// polled, dropping it undoes nothing: the platform stays stopped, and streams still end with the grace.
    #[cfg(feature = "lifecycle")]
    fn shutdown(&self, grace: core::time::Duration) -> Shutdown<Self::Sleep>
    where
        Self: Clock + Sized,
    {
        let grace_ends = self.now() + grace;
        Shutdown::new(self.registry().clone(), grace_ends, self.sleep(grace))
    }

    /// Whether this platform can dial such addresses, and its policy allows the transport.
    ///
    /// A ban on private addresses does not show here (rule 19).
    fn supports(&self, kind: AddressKind) -> bool;

    /// What a dial on `transport` may ask for. A dial that asks for more is refused.
    fn honours(&self, transport: Transport) -> Needs;

    /// The limits of a dial that sets none of its own.
    fn limits(&self) -> Limits;

    /// What confines this platform's dials. A library that could reach an address by other means asks
    /// this first, so as not to go round a proxy or a ban.
    fn restriction(&self) -> Restriction {
        Restriction::Unknown
    }

    /// For a backend that can say more than "cannot dial": the error for an address that it does not
    /// [support](Self::supports). That of a policy's ban is `Forbidden`.
    fn refusal(&self, address: &Address) -> ConnectError {
        let transport = address.transport();
        unsupported(format!(
            "this platform cannot dial such an address on {transport}"
        ))
    }

    /// For a backend: the one registry that it and its clones share. A wrapper gives its backend's.
    fn registry(&self) -> &Registry;

    /// For a backend: begins a dial whose transport has one stream.
    fn dial_stream(&self, dial: Dial) -> Self::ConnectStream;

    /// For a backend: begins a dial whose transport has substreams.
    fn dial_multistream(&self, dial: Dial) -> Self::ConnectMultistream;

    /// For a backend in a browser: how HTTP leaves where there is no TCP. A wrapper gives its backend's.
    fn fetch(&self) -> Option<crate::Fetch> {
        None
    }

    /// For a backend that has a [`fetch`](Self::fetch): opens a stream for HTTP to the TCP or TLS address
    /// of `dial`. It is `None` if the host has not been given the means.
    fn dial_fetch(&self, _dial: Dial) -> Option<Self::ConnectStream> {
        None
    }
}

impl<N: Network + ?Sized> Network for &N {
    type Stream = N::Stream;
    type Connection = N::Connection;
    type ConnectStream = N::ConnectStream;
    type ConnectMultistream = N::ConnectMultistream;

    fn supports(&self, kind: AddressKind) -> bool {
        N::supports(self, kind)
    }

    fn honours(&self, transport: Transport) -> Needs {
        N::honours(self, transport)
    }

    fn limits(&self) -> Limits {
        N::limits(self)
    }

    fn restriction(&self) -> Restriction {
        N::restriction(self)
    }

    fn registry(&self) -> &Registry {
        N::registry(self)
    }

    fn refusal(&self, address: &Address) -> ConnectError {
        N::refusal(self, address)
    }

    fn dial_stream(&self, dial: Dial) -> N::ConnectStream {
        N::dial_stream(self, dial)
    }

    fn dial_multistream(&self, dial: Dial) -> N::ConnectMultistream {
        N::dial_multistream(self, dial)
    }

    fn fetch(&self) -> Option<crate::Fetch> {
        N::fetch(self)
    }

    fn dial_fetch(&self, dial: Dial) -> Option<N::ConnectStream> {
        N::dial_fetch(self, dial)
    }
}
