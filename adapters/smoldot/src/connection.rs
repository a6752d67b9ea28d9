//! Multi-stream connections.

use alloc::{boxed::Box, sync::Arc};
use core::{
    fmt, mem,
    pin::Pin,
    task::{Context, Poll, ready},
};

use platform_core::{ConnectError, Direction, Platform, prelude::*};
use smoldot_light::platform::SubstreamDirection;
use sync_wrapper::SyncWrapper;

use crate::Stream;

/// smoldot accepts every substream that a peer opens. It needs three for each chain, and a few more.
const MOST_INBOUND: usize = 256;

/// A multi-stream connection, as smoldot holds it.
pub struct Connection<P: Platform> {
    platform: P,
    /// `None` if the dial failed. smoldot's dials cannot fail, so it sees a dead connection.
    connection: Option<P::Connection>,
    /// Each live inbound substream holds a clone.
    inbound: Arc<()>,
    /// Each live outbound substream holds a clone.
    outbound: Arc<()>,
    has_asked_for_substream: bool,
    /// Ends the Noise handshake, which in smoldot 5.0 has no time limit on WebRTC. A handshake that
    /// fails does not end its connection there either.
    handshake_timer: Option<SyncWrapper<Pin<Box<P::Sleep>>>>,
}

impl<P: Platform> Connection<P> {
    pub(crate) fn new(platform: P, outcome: Result<P::Connection, ConnectError>) -> Self {
        let connection = outcome.inspect_err(|error| log::debug!("{error}")).ok();
        let timer = platform.sleep(platform.limits().connect_timeout());
        Self {
            platform,
            connection,
            inbound: Arc::new(()),
            outbound: Arc::new(()),
            has_asked_for_substream: false,
            handshake_timer: Some(SyncWrapper::new(Box::pin(timer))),
        }
    }

    pub(crate) fn open_substream(&mut self) {
        // The first substream is for Noise. smoldot asks for the second, to ping on, once that has succeeded.
        if mem::replace(&mut self.has_asked_for_substream, true) {
            self.handshake_timer = None;
        }
        // smoldot cannot be told of a failed open, and asks for a reset in its place.
        if let Some(connection) = &mut self.connection
            && let Err(error) = connection.open_substream()
        {
            log::debug!("cannot open a substream: {error}");
            connection.reset();
        }
    }
}

/// smoldot drops a connection, after its substreams, in order to abort it. Those would otherwise linger.
impl<P: Platform> Drop for Connection<P> {
    fn drop(&mut self) {
        if let Some(connection) = &mut self.connection
            && Arc::strong_count(&self.inbound) == 1
            && Arc::strong_count(&self.outbound) == 1
        {
            connection.reset();
        }
    }
}

impl<P: Platform> fmt::Debug for Connection<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").finish_non_exhaustive()
    }
}

/// The future of `PlatformRef::next_substream`. It is cancel-safe.
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct NextSubstream<'a, P: Platform>(pub(crate) &'a mut Connection<P>);

impl<P: Platform> Future for NextSubstream<'_, P> {
    type Output = Option<(Stream<P>, SubstreamDirection)>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = &mut *self.0;
        let Some(connection) = &mut this.connection else {
            return Poll::Ready(None);
        };
        if let Some(timer) = &mut this.handshake_timer
            && timer.get_mut().as_mut().poll(cx).is_ready()
        {
            log::debug!("the peer did not finish the Noise handshake within the connect time-out");
            this.handshake_timer = None;
            connection.reset();
        }
        let (mut stream, direction) = match ready!(connection.poll_next_substream(cx)) {
            Ok(next) => next,
            Err(reset) => {
                log::debug!("{reset}");
                return Poll::Ready(None);
            }
        };
        let (direction, place) = match direction {
            Direction::Outbound => (SubstreamDirection::Outbound, this.outbound.clone()),
            Direction::Inbound if Arc::strong_count(&this.inbound) <= MOST_INBOUND => {
                (SubstreamDirection::Inbound, this.inbound.clone())
            }
            Direction::Inbound => {
                log::debug!("refused a substream: the peer has {MOST_INBOUND} open");
                stream.reset();
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
        };
        let stream = Stream::substream(this.platform.clone(), stream, place);
        Poll::Ready(Some((stream, direction)))
    }
}
