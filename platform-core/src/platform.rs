//! The small traits, and the one that bundles them.

use core::fmt::Debug;

use crate::{
    Address, AddressKind, Clock, ConnectError, Connection, DialOptions, Limits, Request, Stream,
    future::ConnectWith,
};

/// Dials peers.
///
/// A dial, and its time limit, begin no later than the first poll of its future. If several things
/// are wrong with an address, its error may name any one.
pub trait Network {
    /// The backend's one stream type, for substreams too.
    type Stream: Stream + 'static;
    /// [`NoConnection`](crate::NoConnection) if the backend has no multi-stream transport.
    type Connection: Connection<Stream = Self::Stream> + 'static;
    /// What [`connect_stream`](Self::connect_stream) returns.
    type ConnectStream: Future<Output = Result<Self::Stream, ConnectError>> + 'static;
    /// What [`connect_multistream`](Self::connect_multistream) returns.
    type ConnectMultistream: Future<Output = Result<Self::Connection, ConnectError>> + 'static;

    /// Whether this platform can dial such addresses, and its policy allows the transport.
    ///
    /// A ban on private addresses does not show here (rule 19).
    fn supports(&self, kind: AddressKind) -> bool;

    /// The limits of a dial that sets none of its own.
    fn limits(&self) -> Limits;

    /// Dials a TCP or WebSocket address. Dropping the future frees the socket.
    fn connect_stream(&self, address: &Address, options: DialOptions) -> Self::ConnectStream;

    /// Like [`connect_stream`](Self::connect_stream), with all that `request` asks for. If some part
    /// cannot be honoured, the dial fails as `Unsupported` and nothing is sent (rule 23).
    ///
    /// A backend that can honour any part overrides this, and so must a wrapper round one.
    fn connect_with(
        &self,
        address: &Address,
        request: Request,
    ) -> ConnectWith<Self::ConnectStream> {
        let checked = request.check(address.transport(), &[]);
        let dial = checked.map(|()| self.connect_stream(address, request.options().clone()));
        dial.into()
    }

    /// Dials a WebRTC or WebTransport address.
    ///
    /// This resolves without waiting for the peer. A failure to reach the peer arrives
    /// later, as the connection's reset (rule 18).
    fn connect_multistream(
        &self,
        address: &Address,
        options: DialOptions,
    ) -> Self::ConnectMultistream;
}

impl<N: Network + ?Sized> Network for &N {
    type Stream = N::Stream;
    type Connection = N::Connection;
    type ConnectStream = N::ConnectStream;
    type ConnectMultistream = N::ConnectMultistream;

    fn supports(&self, kind: AddressKind) -> bool {
        N::supports(self, kind)
    }

    fn limits(&self) -> Limits {
        N::limits(self)
    }

    fn connect_stream(&self, address: &Address, options: DialOptions) -> N::ConnectStream {
        N::connect_stream(self, address, options)
    }

    fn connect_with(&self, address: &Address, request: Request) -> ConnectWith<N::ConnectStream> {
        N::connect_with(self, address, request)
    }

    fn connect_multistream(
        &self,
        address: &Address,
        options: DialOptions,
    ) -> N::ConnectMultistream {
        N::connect_multistream(self, address, options)
    }
}

/// Runs the client's own tasks. The library spawns none, but for [`LingerOnDrop`](crate::LingerOnDrop).
pub trait Spawn {
    /// Runs `task` to its end in the background. `name` is for diagnostics.
    fn spawn(&self, name: &str, task: impl Future<Output = ()> + Send + 'static);
}

impl<S: Spawn + ?Sized> Spawn for &S {
    fn spawn(&self, name: &str, task: impl Future<Output = ()> + Send + 'static) {
        S::spawn(self, name, task);
    }
}

/// Gives random bytes that are fit for keys.
pub trait Entropy {
    /// Fills all of `buffer` from a cryptographically secure source.
    ///
    /// # Panics
    ///
    /// If the system has no such source, since no weaker answer would be safe.
    fn fill_random(&self, buffer: &mut [u8]);
}

impl<E: Entropy + ?Sized> Entropy for &E {
    fn fill_random(&self, buffer: &mut [u8]) {
        E::fill_random(self, buffer);
    }
}

/// All four small traits in one handle that is cheap to clone. It is blanket-implemented.
///
/// Its streams and connections are `Send + Sync + Unpin` and its futures are `Send`, so a task can own
/// them with no further bound:
///
/// ```
/// use platform_core::{Address, DialOptions, Platform, prelude::*};
///
/// fn greet<P: Platform>(platform: P, address: Address) {
///     platform.clone().spawn("greet", async move {
///         if let Ok(mut stream) = platform.connect_stream(&address, DialOptions::default()).await {
///             platform.yield_now().await;
///             let _ = platform.timeout(core::time::Duration::from_secs(5), stream.close()).await;
///         }
///     });
/// }
/// ```
pub trait Platform:
    Network<
        Stream: Send + Sync + Unpin + Debug,
        Connection: Send + Sync + Unpin + Debug,
        ConnectStream: Send,
        ConnectMultistream: Send,
    > + Clock<Sleep: Send, Yield: Send>
    + Spawn
    + Entropy
    + Clone
    + Send
    + Sync
    + 'static
{
}

impl<P> Platform for P where
    P: Network<
            Stream: Send + Sync + Unpin + Debug,
            Connection: Send + Sync + Unpin + Debug,
            ConnectStream: Send,
            ConnectMultistream: Send,
        > + Clock<Sleep: Send, Yield: Send>
        + Spawn
        + Entropy
        + Clone
        + Send
        + Sync
        + 'static
{
}
