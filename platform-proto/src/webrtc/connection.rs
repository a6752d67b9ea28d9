//! The connection's handle.

use alloc::{
    boxed::Box,
    sync::{Arc, Weak},
};
use core::{fmt, task::Context};

use platform_core::{
    Connection, Direction, Fingerprints, Framing, Limits, OpenError, Reset, Stream,
};

use super::{
    ChannelId, DataChannels, Setup, SubstreamWire,
    multiplexer::{Multiplexer, Shared},
};
use crate::hub::{Handle, Hub};

/// Makes a [`Connection`] of [`DataChannels`]. Its substreams are of the backend's type `S`.
///
/// It and its substreams are `Send + Sync` if the channels, the clock and its sleep are `Send`.
pub struct WebRtcConnection<C: DataChannels, S> {
    pub(super) shared: Arc<Shared<C>>,
    fingerprints: Fingerprints,
    limits: Limits,
    framing: Framing,
    wrap: Wrap<C, S>,
}

type Wrap<C, S> = Box<dyn Fn(SubstreamWire<C>, &Limits) -> S + Send + Sync>;

impl<C: DataChannels, S> WebRtcConnection<C, S> {
    /// Takes over a peer connection whose dial has begun.
    ///
    /// `wrap` makes a stream of each wire, as [`Buffered::new`](platform_core::wire::Buffered::new) does.
    pub fn new(
        channels: C,
        clock: C::Clock,
        setup: Setup,
        wrap: impl Fn(SubstreamWire<C>, &Limits) -> S + Send + Sync + 'static,
    ) -> Self {
        Self {
            shared: Hub::new(Multiplexer::new(channels, &setup), clock),
            fingerprints: setup.fingerprints,
            limits: setup.limits,
            framing: setup.framing,
            wrap: Box::new(wrap),
        }
    }

    /// A way for the backend to have its events handled without waiting for a poll.
    pub fn driver(&self) -> Driver<C> {
        Driver(Arc::downgrade(&self.shared))
    }
}

impl<C: DataChannels, S: Stream> Connection for WebRtcConnection<C, S> {
    type Stream = S;

    fn open_substream(&mut self) -> Result<(), OpenError> {
        let now = self.shared.now();
        self.shared.run(|multiplexer| multiplexer.open(now))
    }

    fn pending_opens(&self) -> usize {
        self.shared.peek(|all| all.table.pending_opens())
    }

    fn drive(&mut self, cx: &mut Context<'_>) -> Result<(), Reset> {
        self.shared
            .poll(Handle::Connection, cx, |all| all.table.check_reset())
    }

    fn take_substream(&mut self, direction: Direction) -> Option<S> {
        let id = self.shared.peek(|all| all.table.take(direction))?;
        let wire = SubstreamWire::new(self.shared.clone(), ChannelId(id), self.framing);
        Some((self.wrap)(wire, &self.limits))
    }

    fn fingerprints(&self) -> Option<&Fingerprints> {
        Some(&self.fingerprints)
    }

    fn reset(&mut self) {
        self.shared
            .run(|multiplexer| multiplexer.fail(Reset::local()));
    }
}

impl<C: DataChannels, S> Drop for WebRtcConnection<C, S> {
    fn drop(&mut self) {
        self.shared.release(Handle::Connection);
    }
}

impl<C: DataChannels, S> fmt::Debug for WebRtcConnection<C, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebRtcConnection")
            .field("framing", &self.framing)
            .finish_non_exhaustive()
    }
}

/// Lets a backend whose events arrive by themselves, as in a browser, have them handled at once.
///
/// Then the connection's limits hold even while no handle is polled, and the backend needs no
/// queue of its own. A driver does not keep the connection alive.
pub struct Driver<C: DataChannels>(Weak<Shared<C>>);

impl<C: DataChannels> Driver<C> {
    /// Polls [`DataChannels::poll_event`], and wakes the handles that have something new to see.
    pub fn drive(&self) {
        if let Some(shared) = self.0.upgrade() {
            shared.drive();
        }
    }
}

impl<C: DataChannels> Clone for Driver<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C: DataChannels> fmt::Debug for Driver<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driver").finish_non_exhaustive()
    }
}
