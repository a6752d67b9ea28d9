//! Multi-stream connections.

use alloc::sync::Arc;
use core::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};

use platform_core::{ConnectError, Direction, Platform, prelude::*};
use smoldot_light::platform::SubstreamDirection;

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
}

impl<P: Platform> Connection<P> {
    pub(crate) fn new(platform: P, outcome: Result<P::Connection, ConnectError>) -> Self {
        let connection = outcome.inspect_err(|error| log::debug!("{error}")).ok();
        Self {
            platform,
            connection,
            inbound: Arc::new(()),
        }
    }

    pub(crate) fn open_substream(&mut self) {
        // smoldot cannot be told of a failed open, and asks for a reset in its place.
        if let Some(connection) = &mut self.connection
            && let Err(error) = connection.open_substream()
        {
            log::debug!("cannot open a substream: {error}");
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
        let Some(connection) = &mut self.0.connection else {
            return Poll::Ready(None);
        };
        let (stream, direction) = match ready!(connection.poll_next_substream(cx)) {
            Ok(next) => next,
            Err(reset) => {
                log::debug!("{reset}");
                return Poll::Ready(None);
            }
        };
        let (direction, place) = match direction {
            Direction::Outbound => (SubstreamDirection::Outbound, None),
            Direction::Inbound if Arc::strong_count(&self.0.inbound) <= MOST_INBOUND => {
                (SubstreamDirection::Inbound, Some(self.0.inbound.clone()))
            }
            Direction::Inbound => {
                log::debug!("refused a substream: the peer has {MOST_INBOUND} open");
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
        };
        let stream = Stream::substream(self.0.platform.clone(), stream, place);
        Poll::Ready(Some((stream, direction)))
    }
}
