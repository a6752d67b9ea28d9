//! A connection with substreams of its own, as libp2p's `StreamMuxer`.

use std::{
    collections::VecDeque,
    io,
    pin::Pin,
    task::{Context, Poll, Waker},
};

use libp2p_core::muxing::{StreamMuxer, StreamMuxerEvent};
use platform_core::{CloseOnDrop, Connection, Direction, Stream, StreamIo};

/// A connection yields the substreams of both directions in one line, and libp2p asks for each apart.
pub(crate) struct Muxer<C: Connection> {
    connection: C,
    inbound: Queue<C::Stream>,
    outbound: Queue<C::Stream>,
    /// How many inbound substreams may wait here. More are reset.
    backlog: usize,
    is_opening: bool,
}

struct Queue<S> {
    streams: VecDeque<S>,
    waker: Option<Waker>,
}

impl<S: Stream> Queue<S> {
    fn new() -> Self {
        Self {
            streams: VecDeque::new(),
            waker: None,
        }
    }

    fn push(&mut self, stream: S) {
        self.streams.push_back(stream);
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }

    fn poll_pop(&mut self, cx: &Context<'_>) -> Poll<Substream<S>> {
        let Some(stream) = self.streams.pop_front() else {
            self.waker = Some(cx.waker().clone());
            return Poll::Pending;
        };
        Poll::Ready(StreamIo::new(CloseOnDrop::new(stream)))
    }
}

type Substream<S> = StreamIo<CloseOnDrop<S>>;

// Nothing in it is ever pinned.
impl<C: Connection> Unpin for Muxer<C> {}

impl<C: Connection> Muxer<C> {
    pub(crate) fn new(connection: C, backlog: usize) -> Self {
        Self {
            connection,
            inbound: Queue::new(),
            outbound: Queue::new(),
            backlog,
            is_opening: false,
        }
    }

    /// Drives the connection, and sorts the substreams that have opened.
    fn drive(&mut self, cx: &mut Context<'_>) -> io::Result<()> {
        while let Poll::Ready(next) = self.connection.poll_next_substream(cx) {
            match next? {
                (stream, Direction::Outbound) => self.outbound.push(stream),
                (stream, _) if self.inbound.streams.len() < self.backlog => {
                    self.inbound.push(stream);
                }
                (refused, _) => {
                    drop(refused);
                    // A peer that opens without end must not keep this loop going.
                    cx.waker().wake_by_ref();
                    break;
                }
            }
        }
        Ok(())
    }
}

impl<C: Connection> StreamMuxer for Muxer<C> {
    type Substream = Substream<C::Stream>;
    type Error = io::Error;

    fn poll_inbound(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<Self::Substream>> {
        if self.inbound.streams.is_empty() {
            self.drive(cx)?;
        }
        self.inbound.poll_pop(cx).map(Ok)
    }

    fn poll_outbound(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<Self::Substream>> {
        if !self.is_opening {
            self.connection.open_substream()?;
            self.is_opening = true;
        }
        self.drive(cx)?;
        let opened = self.outbound.poll_pop(cx);
        self.is_opening = opened.is_pending();
        opened.map(Ok)
    }

    fn poll_close(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.connection.reset();
        Poll::Ready(Ok(()))
    }

    /// The swarm polls this for as long as the connection lives, which keeps it going while idle.
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<StreamMuxerEvent>> {
        self.drive(cx)?;
        Poll::Pending
    }
}
