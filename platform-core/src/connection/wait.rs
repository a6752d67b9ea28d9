//! The ways to wait for a substream, which are the same on every connection.

use core::{
    pin::Pin,
    task::{Context, Poll},
};

use super::{Connection, Direction, OpenError};
use crate::Reset;

/// Named futures for every [`Connection`], and their poll forms.
///
/// All are cancel-safe, and each drives the transport while it waits. A connection keeps one waker,
/// so only the task that polled last is woken.
pub trait ConnectionExt: Connection {
    /// Opens a substream, and waits for it. The first is the one for the Noise handshake.
    ///
    /// If an earlier `open` was cancelled, or [`open_substream`](Connection::open_substream) was
    /// called, this takes that substream and asks for no other. So to open many in one round trip,
    /// call `open_substream` for each, and then this as often.
    fn open(&mut self) -> Open<'_, Self> {
        Open(self)
    }

    /// Waits for the next substream that the peer opens.
    fn accept(&mut self) -> Accept<'_, Self> {
        Accept(self)
    }

    /// Waits for the next substream that either side has opened. Ours come first.
    fn next_substream(&mut self) -> NextSubstream<'_, Self> {
        NextSubstream(self)
    }

    /// The poll form of [`open`](Self::open).
    fn poll_open(&mut self, cx: &mut Context<'_>) -> Poll<Result<Self::Stream, OpenError>> {
        if self.pending_opens() == 0 {
            self.open_substream()?;
        }
        self.drive(cx)?;
        ready_if_some(self.take_substream(Direction::Outbound))
    }

    /// The poll form of [`accept`](Self::accept).
    fn poll_accept(&mut self, cx: &mut Context<'_>) -> Poll<Result<Self::Stream, Reset>> {
        self.drive(cx)?;
        ready_if_some(self.take_substream(Direction::Inbound))
    }

    /// The poll form of [`next_substream`](Self::next_substream).
    fn poll_next_substream(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(Self::Stream, Direction), Reset>> {
        self.drive(cx)?;
        for direction in [Direction::Outbound, Direction::Inbound] {
            if let Some(stream) = self.take_substream(direction) {
                return Poll::Ready(Ok((stream, direction)));
            }
        }
        Poll::Pending
    }
}

impl<C: Connection + ?Sized> ConnectionExt for C {}

fn ready_if_some<S, E>(stream: Option<S>) -> Poll<Result<S, E>> {
    stream.map_or(Poll::Pending, |stream| Poll::Ready(Ok(stream)))
}

/// See [`ConnectionExt::open`].
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct Open<'a, C: ?Sized>(&'a mut C);

impl<C: Connection + ?Sized> Future for Open<'_, C> {
    type Output = Result<C::Stream, OpenError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll_open(cx)
    }
}

/// See [`ConnectionExt::accept`].
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct Accept<'a, C: ?Sized>(&'a mut C);

impl<C: Connection + ?Sized> Future for Accept<'_, C> {
    type Output = Result<C::Stream, Reset>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll_accept(cx)
    }
}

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
