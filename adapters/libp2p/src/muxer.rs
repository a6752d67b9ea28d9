//! A connection with substreams of its own, as libp2p's `StreamMuxer`.

mod substream;
#[cfg(test)]
mod tests;

use std::{
    collections::VecDeque,
    io,
    pin::Pin,
    task::{Context, Poll},
};

use libp2p_core::muxing::{StreamMuxer, StreamMuxerEvent};
use platform_core::{Connection, Direction, Reset, ResetKind, Stream};

use self::substream::{Substream, WeakSubstream};

pub(crate) struct Muxer<C: Connection> {
    /// Why there is none, once it has been closed or reset.
    connection: Result<C, Reset>,
    /// The outbound substreams that have no stream yet, the oldest first.
    opening: VecDeque<WeakSubstream<C::Stream>>,
    /// Every substream that has been given out, and may still be held.
    given: Vec<WeakSubstream<C::Stream>>,
}

// Nothing in it is ever pinned.
impl<C: Connection> Unpin for Muxer<C> {}

impl<C: Connection> Muxer<C> {
    pub(crate) fn new(connection: C) -> Self {
        Self {
            connection: Ok(connection),
            opening: VecDeque::new(),
            given: Vec::new(),
        }
    }

    fn connection(&mut self) -> Result<&mut C, Reset> {
        self.connection.as_mut().map_err(|reset| reset.clone())
    }

    fn new_substream(&mut self) -> Substream<C::Stream> {
        if self.given.len() == self.given.capacity() {
            self.given.retain(WeakSubstream::is_held);
            self.given.reserve(self.given.len());
        }
        let substream = Substream::opening();
        self.given.push(substream.downgrade());
        substream
    }

    /// Drives the connection, and gives each outbound substream its stream when that has opened.
    fn drive(&mut self, cx: &mut Context<'_>) -> Result<(), Reset> {
        if let Err(reset) = self.connection()?.drive(cx) {
            // The open substreams show the reset by themselves, after what had arrived.
            for substream in self.opening.drain(..) {
                substream.end(&reset);
            }
            self.connection = Err(reset.clone());
            return Err(reset);
        }
        while let Some(stream) = self.connection()?.take_substream(Direction::Outbound) {
            if let Some(substream) = self.opening.pop_front()
                && let Err(mut unwanted) = substream.open(stream)
            {
                unwanted.reset();
            }
        }
        Ok(())
    }

    /// Drops the connection's handle and every stream, also those of substreams that are still held.
    /// Each delivers what was written to it, and then the connection closes (rules 14 and 17).
    fn hang_up(&mut self) {
        if self.connection.is_ok() {
            let closed = Reset::new(ResetKind::Local, "the connection was closed");
            for substream in self.given.drain(..) {
                substream.end(&closed);
            }
            self.connection = Err(closed);
        }
    }
}

impl<C: Connection> Drop for Muxer<C> {
    fn drop(&mut self) {
        self.hang_up();
    }
}

impl<C: Connection> StreamMuxer for Muxer<C> {
    type Substream = Substream<C::Stream>;
    type Error = io::Error;

    fn poll_inbound(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<Self::Substream>> {
        self.drive(cx)?;
        let Some(stream) = self.connection()?.take_substream(Direction::Inbound) else {
            return Poll::Pending;
        };
        let substream = self.new_substream();
        substream.open(stream);
        Poll::Ready(Ok(substream))
    }

    /// The swarm asks for its next substream only once it has this one. So this does not wait for the
    /// peer, or each would take a round trip of its own. The substream's reads and writes wait instead.
    fn poll_outbound(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<Self::Substream>> {
        self.connection()?.open_substream()?;
        let substream = self.new_substream();
        self.opening.push_back(substream.downgrade());
        self.drive(cx)?;
        Poll::Ready(Ok(substream))
    }

    fn poll_close(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.hang_up();
        Poll::Ready(Ok(()))
    }

    /// The swarm polls this for as long as the connection lives, which keeps it going while idle.
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<StreamMuxerEvent>> {
        self.drive(cx)?;
        Poll::Pending
    }
}
