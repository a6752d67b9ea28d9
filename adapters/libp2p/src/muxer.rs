//! A connection with substreams of its own, as libp2p's `StreamMuxer`.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use libp2p_core::muxing::{StreamMuxer, StreamMuxerEvent};
use platform_core::{Connection, ConnectionExt, StreamIo};

pub(crate) struct Muxer<C>(pub(crate) C);

// Nothing in it is ever pinned.
impl<C> Unpin for Muxer<C> {}

impl<C: Connection> StreamMuxer for Muxer<C> {
    type Substream = StreamIo<C::Stream>;
    type Error = io::Error;

    fn poll_inbound(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<Self::Substream>> {
        let stream = ready!(self.0.poll_accept(cx))?;
        Poll::Ready(Ok(StreamIo::new(stream)))
    }

    fn poll_outbound(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<Self::Substream>> {
        let stream = ready!(self.0.poll_open(cx))?;
        Poll::Ready(Ok(StreamIo::new(stream)))
    }

    fn poll_close(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.reset();
        Poll::Ready(Ok(()))
    }

    /// The swarm polls this for as long as the connection lives, which keeps it going while idle.
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<StreamMuxerEvent>> {
        self.0.drive(cx)?;
        Poll::Pending
    }
}
