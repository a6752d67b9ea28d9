//! Multi-stream connections.

use core::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};

use platform_core::{ConnectError, Direction, Platform, prelude::*};
use smoldot_light::platform::SubstreamDirection;

use crate::Stream;

/// A multi-stream connection, as smoldot holds it.
pub struct Connection<P: Platform> {
    platform: P,
    /// `None` if the dial failed. smoldot's dials cannot fail, so it sees a dead connection.
    connection: Option<P::Connection>,
}

impl<P: Platform> Connection<P> {
    pub(crate) fn new(platform: P, outcome: Result<P::Connection, ConnectError>) -> Self {
        let connection = outcome.inspect_err(|error| log::debug!("{error}")).ok();
        Self {
            platform,
            connection,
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
        let next = ready!(connection.poll_next_substream(cx));
        let next = next.inspect_err(|reset| log::debug!("{reset}")).ok();
        Poll::Ready(next.map(|(stream, direction)| {
            let direction = match direction {
                Direction::Inbound => SubstreamDirection::Inbound,
                Direction::Outbound => SubstreamDirection::Outbound,
            };
            (
                Stream::substream(self.0.platform.clone(), stream),
                direction,
            )
        }))
    }
}
