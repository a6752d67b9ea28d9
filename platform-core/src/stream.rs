//! A byte stream: a TCP or WebSocket connection, or a substream.

pub(crate) mod close_on_drop;
pub(crate) mod details;
pub(crate) mod error;
#[cfg(feature = "std")]
pub(crate) mod io;
pub(crate) mod linger_on_drop;
pub(crate) mod status;
pub(crate) mod wait;
#[cfg(feature = "std")]
pub(crate) mod waiters;

use alloc::boxed::Box;
use core::task::{Context, Poll};

use crate::{ConsumeError, Details, Ended, ReadBuffer, SendError, Status};

/// A reliable, ordered byte stream with bounded buffers, half-close and a reset state.
///
/// [`poll_update`](Self::poll_update) moves the bytes, so **a stream makes progress only while it
/// is polled**. The futures of [`StreamExt`](crate::StreamExt) do that. No sequence of
/// calls panics.
///
/// Dropping a stream before [`close_send`](Self::close_send) has flushed resets it, so that the
/// peer cannot take a cut-off message for a whole one (rule 14).
pub trait Stream {
    /// Does pending I/O in both directions, and is ready when something visible has changed.
    ///
    /// After `Pending`, the latest waker is woken when there is work, also if a call on this
    /// stream creates it. Once nothing more can change this gives [`Ended`] at once, though the
    /// read buffer may still hold bytes.
    fn poll_update(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Ended>>;

    /// Each direction's state and capacity, and the reset if there is one.
    fn status(&self) -> Status<'_>;

    /// What the dial reached and agreed, and the bytes that have passed, if the backend keeps them.
    /// Every stream on [`Buffered`](crate::wire::Buffered) does.
    fn details(&self) -> Option<&Details> {
        None
    }

    /// Whether the peer learns of [`close_send`](Self::close_send). On WebSocket it does not.
    fn signals_half_close(&self) -> bool;

    /// The unread bytes, in one piece, or how the input ended once there are none.
    fn read_buffer(&self) -> ReadBuffer<'_>;

    /// Removes `bytes` from the front of the read buffer. If it holds fewer, nothing changes.
    fn consume(&mut self, bytes: usize) -> Result<(), ConsumeError>;

    /// The most that [`send`](Self::send) accepts now. Zero unless the sending side is open.
    fn writable_bytes(&self) -> usize;

    /// Queues all of `data`, or none of it. Empty data is a no-op in every state.
    ///
    /// This is a byte stream: on WebSocket, sends are joined and split into binary messages.
    /// [`Messages`](crate::Messages) keeps them apart.
    fn send(&mut self, data: &[u8]) -> Result<(), SendError>;

    /// Like [`send`](Self::send), but it may give large data to the transport at once, which saves
    /// a copy. If that fails, the status shows it. It must be followed by a poll all the same.
    ///
    /// [`send_from`](crate::StreamExt::send_from) uses this.
    fn send_eagerly(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Result<(), SendError> {
        let _ = cx;
        self.send(data)
    }

    /// Takes bytes from the front of `pieces`, and says how many: as many as there is credit for, or
    /// more if the system takes them at once. It is for this workspace's adapters.
    #[doc(hidden)]
    fn send_pieces(&mut self, cx: &mut Context<'_>, pieces: &[&[u8]]) -> usize {
        send_each(self, cx, pieces, 0)
    }

    /// Refuses further sends. Polling then flushes what was accepted, and signals the end.
    /// Reading goes on. Repeating it is harmless.
    fn close_send(&mut self);

    /// Like [`close_send`](Self::close_send), and also discards all input, present and future.
    /// Polling then ends the stream in order, on every transport.
    fn begin_close(&mut self);

    /// Aborts the stream at once, and discards both buffers. It does nothing to a finished stream.
    fn reset(&mut self);
}

/// Sends what follows the first `taken` bytes of `pieces` while there is credit, and gives the new count.
pub(crate) fn send_each<S: Stream + ?Sized>(
    stream: &mut S,
    cx: &mut Context<'_>,
    pieces: &[&[u8]],
    mut taken: usize,
) -> usize {
    let mut end = 0;
    for piece in pieces {
        end += piece.len();
        let rest = &piece[piece.len() - end.saturating_sub(taken)..];
        let part = &rest[..rest.len().min(stream.writable_bytes())];
        if stream.send_eagerly(cx, part).is_ok() {
            taken += part.len();
        }
        if taken < end {
            break;
        }
    }
    taken
}

impl<S: Stream + ?Sized> Stream for &mut S {
    crate::__forward_stream!(self => **self);
}

impl<S: Stream + ?Sized> Stream for Box<S> {
    crate::__forward_stream!(self => **self);
}
