//! Connections that carry many substreams (rules 16 to 18).

/// The methods that a wrapper hands on to `$inner` unchanged.
macro_rules! forward {
    ($this:ident => $inner:expr) => {
        fn open_substream(&mut $this) -> Result<(), OpenError> {
            $inner.open_substream()
        }
        fn pending_opens(&$this) -> usize {
            $inner.pending_opens()
        }
        fn drive(&mut $this, cx: &mut Context<'_>) -> Result<(), Reset> {
            $inner.drive(cx)
        }
        fn fingerprints(&$this) -> Option<&Fingerprints> {
            $inner.fingerprints()
        }
        fn reset(&mut $this) {
            $inner.reset();
        }
    };
}
#[cfg(target_has_atomic = "ptr")]
pub(crate) use forward;

pub(crate) mod boxed;
mod registered;
pub(crate) mod wait;

use alloc::boxed::Box;
use core::{convert::Infallible, marker::PhantomData, task::Context};

use crate::{Reset, Stream};

/// A connection whose transport has substreams of its own, as WebRTC and WebTransport do.
///
/// A client calls [`open`](crate::ConnectionExt::open) and [`accept`](crate::ConnectionExt::accept),
/// which are built on these methods.
///
/// Polling it, or any of its substreams, drives the transport for all of them. The transport
/// lives until the last of these handles is dropped.
pub trait Connection {
    /// A substream.
    type Stream: Stream;

    /// Asks for one outbound substream, and does not wait for it. If it does not open in time, the
    /// connection resets. The first is the one for the Noise handshake.
    fn open_substream(&mut self) -> Result<(), OpenError>;

    /// How many substreams have been asked for and not yet taken, whether or not they have opened.
    fn pending_opens(&self) -> usize;

    /// Does a bounded amount of the transport's work, and gives the connection's reset if it has
    /// one. It has `cx` woken when there is more work, a new substream to take, or a reset.
    fn drive(&mut self, cx: &mut Context<'_>) -> Result<(), Reset>;

    /// Takes the oldest substream of `direction` that has opened. Outbound ones come in the order
    /// in which they were asked for. Call [`drive`](Self::drive) first, to be woken if there is none.
    fn take_substream(&mut self, direction: Direction) -> Option<Self::Stream>;

    /// Both certificates' hashes, for the Noise prologue. A WebRTC connection always has them; a
    /// transport that authenticates in another way may not.
    fn fingerprints(&self) -> Option<&Fingerprints>;

    /// Resets the connection at once, and with it every substream that is not finished.
    fn reset(&mut self);
}

impl<C: Connection + ?Sized> Connection for &mut C {
    type Stream = C::Stream;

    fn take_substream(&mut self, direction: Direction) -> Option<C::Stream> {
        (**self).take_substream(direction)
    }

    forward!(self => **self);
}

impl<C: Connection + ?Sized> Connection for Box<C> {
    type Stream = C::Stream;

    fn take_substream(&mut self, direction: Direction) -> Option<C::Stream> {
        (**self).take_substream(direction)
    }

    forward!(self => **self);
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

/// Why a substream could not be opened.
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

/// The connection type of a backend that has none. No value of it exists.
#[derive(Debug)]
pub struct NoConnection<S>(Infallible, PhantomData<fn() -> S>);

impl<S: Stream> Connection for NoConnection<S> {
    type Stream = S;

    fn open_substream(&mut self) -> Result<(), OpenError> {
        match self.0 {}
    }

    fn pending_opens(&self) -> usize {
        match self.0 {}
    }

    fn drive(&mut self, _: &mut Context<'_>) -> Result<(), Reset> {
        match self.0 {}
    }

    fn take_substream(&mut self, _: Direction) -> Option<S> {
        match self.0 {}
    }

    fn fingerprints(&self) -> Option<&Fingerprints> {
        match self.0 {}
    }

    fn reset(&mut self) {
        match self.0 {}
    }
}
