//! Connections that carry many substreams (rules 16 to 18).

use alloc::boxed::Box;
use core::{
    convert::Infallible,
    marker::PhantomData,
    pin::Pin,
    task::{Context, Poll},
};

use crate::{Reset, Stream};

/// A connection whose transport has substreams of its own, as WebRTC and WebTransport do.
///
/// Polling it, or any of its substreams, drives the transport for all of them. The transport
/// lives until the last of these handles is dropped.
pub trait Connection {
    /// A substream.
    type Stream: Stream;

    /// Asks for one outbound substream, which
    /// [`poll_next_substream`](Self::poll_next_substream) will yield. If it does not open in
    /// time, the connection resets. The first is the one for the Noise handshake.
    fn open_substream(&mut self) -> Result<(), OpenError>;

    /// Yields the next substream that either side has opened, or the connection's reset.
    fn poll_next_substream(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(Self::Stream, Direction), Reset>>;

    /// Both certificates' hashes, for the Noise prologue. A WebRTC connection always has them; a
    /// transport that authenticates in another way may not.
    fn fingerprints(&self) -> Option<&Fingerprints>;

    /// Resets the connection at once, and with it every substream that is not finished.
    fn reset(&mut self);
}

impl<C: Connection + ?Sized> Connection for &mut C {
    type Stream = C::Stream;
    crate::__forward_connection!(self => **self);
}

impl<C: Connection + ?Sized> Connection for Box<C> {
    type Stream = C::Stream;
    crate::__forward_connection!(self => **self);
}

/// Which side opened a substream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// The peer.
    Inbound,
    /// This side.
    Outbound,
}

/// The SHA-256 hashes of a connection's two certificates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprints {
    /// Ours.
    pub local: [u8; 32],
    /// The peer's.
    pub remote: [u8; 32],
}

/// Why [`Connection::open_substream`] refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// The transport has no room for another substream until one ends.
    #[error("too many substreams are open")]
    TooMany,
    /// The connection is reset.
    #[error(transparent)]
    Reset(#[from] Reset),
}

/// Named futures for every [`Connection`].
pub trait ConnectionExt: Connection {
    /// Waits for the next substream that either side opens. It is cancel-safe.
    fn next_substream(&mut self) -> NextSubstream<'_, Self> {
        NextSubstream(self)
    }
}

impl<C: Connection + ?Sized> ConnectionExt for C {}

/// See [`ConnectionExt::next_substream`].
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct NextSubstream<'a, C: ?Sized>(&'a mut C);

impl<C: Connection + ?Sized> Future for NextSubstream<'_, C> {
    type Output = Result<(C::Stream, Direction), Reset>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll_next_substream(cx)
    }
}

/// The connection type of a backend that has none. No value of it exists.
#[derive(Debug)]
pub struct NoConnection<S>(Infallible, PhantomData<fn() -> S>);

impl<S: Stream> Connection for NoConnection<S> {
    type Stream = S;

    fn open_substream(&mut self) -> Result<(), OpenError> {
        match self.0 {}
    }

    fn poll_next_substream(&mut self, _: &mut Context<'_>) -> Poll<Result<(S, Direction), Reset>> {
        match self.0 {}
    }

    fn fingerprints(&self) -> Option<&Fingerprints> {
        match self.0 {}
    }

    fn reset(&mut self) {
        match self.0 {}
    }
}
