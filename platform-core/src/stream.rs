//! A byte stream: a TCP or WebSocket connection, or a substream.

pub(crate) mod details;
pub(crate) mod error;
#[cfg(feature = "std")]
pub(crate) mod io;
pub(crate) mod reset;
pub(crate) mod status;
#[cfg(feature = "tokio")]
mod tokio_io;
pub(crate) mod wait;
#[cfg(feature = "std")]
pub(crate) mod waiters;

use alloc::boxed::Box;
use core::task::{Context, Poll};

use crate::{ConsumeError, Details, Ended, ReadBuffer, Reset, SendError, Status};

/// The most slices that [`Stream::send_vectored`] gives the system in one call.
pub const MAX_SLICES: usize = 32;

/// A reliable, ordered byte stream with bounded buffers, half-close and a reset state.
///
/// [`poll_update`](Self::poll_update) moves the bytes, so **a stream makes progress only while it
/// is polled**. The futures of [`StreamExt`](crate::StreamExt) do that. No sequence of
/// calls panics.
///
/// Dropping a stream ends it in order: what it has accepted is delivered, and then our end (rule 14).
/// A drop in the middle of a send that was left waiting for room, or during a panic, resets it, so that
/// the peer cannot take a cut-off message for a whole one. [`reset`](Self::reset) is the way to abort.
pub trait Stream {
    /// Does pending I/O in both directions, and is ready when something visible has changed.
    ///
    /// After `Pending`, the latest waker is woken when there is work, also if a call on this
    /// stream creates it. Once nothing more can change this gives [`Ended`] at once, though the
    /// read buffer may still hold bytes.
    fn poll_update(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Ended>>;

    /// Like [`poll_update`](Self::poll_update), for a layer above that gathers a large message. If nothing
    /// is unread, the next bytes may be read straight into the front of `space`, and count as consumed. It
    /// says how many. All others go to the read buffer as usual.
    fn poll_update_into(
        &mut self,
        cx: &mut Context<'_>,
        space: &mut [u8],
    ) -> Poll<Result<usize, Ended>> {
        let _ = space;
        self.poll_update(cx).map_ok(|()| 0)
    }

    /// Each direction's state and capacity, and the reset if there is one.
    fn status(&self) -> Status<'_>;

    /// What the dial reached and agreed, and the bytes that have passed.
    fn details(&self) -> &Details;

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

    /// Takes bytes from the front of `slices`, and says how many: as many as there is room for, or more
    /// if the system takes them at once. It fails as [`send`](Self::send) does, but not for lack of room.
    ///
    /// Large data may go straight to the transport, which saves a copy. If that fails, the status
    /// shows it. A poll must follow all the same. [`send_from`](crate::StreamExt::send_from) uses this.
    fn send_vectored(
        &mut self,
        cx: &mut Context<'_>,
        slices: &[&[u8]],
    ) -> Result<usize, SendError> {
        let _ = cx;
        let mut taken = 0;
        for slice in slices.iter().filter(|slice| !slice.is_empty()) {
            self.status().check_send()?;
            let length = slice.len().min(self.writable_bytes());
            self.send(&slice[..length])?;
            taken += length;
            if length < slice.len() {
                break;
            }
        }
        Ok(taken)
    }

    /// Like [`send_vectored`](Self::send_vectored) of `header` and `payload`, but it may overwrite what it
    /// takes of `payload`. A WebSocket then masks it with no copy. It may take nothing of large data that
    /// the next update will make room for.
    fn send_in_place(
        &mut self,
        cx: &mut Context<'_>,
        header: &[u8],
        payload: &mut [u8],
    ) -> Result<usize, SendError> {
        self.send_vectored(cx, &[header, payload])
    }

    /// Queues `slices` whatever the room, and does [`close_send`](Self::close_send). Unless the sending side
    /// is open, it does nothing. It is for a layer above that holds bytes of its own when it is dropped, as
    /// [`Messages`](crate::Messages) does.
    fn send_last(&mut self, slices: &[&[u8]]);

    /// Says whether the caller has been left waiting for room with more to send, so that a drop would
    /// cut its data off, and resets. The next send that is accepted says no.
    ///
    /// The waits of [`StreamExt`](crate::StreamExt) call this, and a client need not.
    fn set_mid_send(&mut self, is_waiting: bool);

    /// Refuses further sends. Polling then flushes what was accepted, and signals the end.
    /// Reading goes on. Repeating it is harmless.
    fn close_send(&mut self);

    /// Like [`close_send`](Self::close_send), and also discards all input, present and future.
    /// Polling then ends the stream in order, on every transport, or resets it as `TimedOut` once
    /// nothing has moved for the connect time-out.
    fn begin_close(&mut self);

    /// Aborts the stream at once, and discards both buffers. It does nothing to a finished stream.
    fn reset(&mut self);

    /// For a layer above the stream that has found the peer dead: like [`reset`](Self::reset), but the
    /// platform's log and counts have `reason`.
    fn reset_with(&mut self, reason: Reset) {
        let _ = reason;
        self.reset();
    }
}

/// Whether this thread is unwinding, which only `std` can tell.
pub(crate) fn is_panicking() -> bool {
    cfg_select! {
        feature = "std" => std::thread::panicking(),
        _ => false,
    }
}

impl<S: Stream + ?Sized> Stream for &mut S {
    crate::forward::forward_stream!(self => **self);
}

impl<S: Stream + ?Sized> Stream for Box<S> {
    crate::forward::forward_stream!(self => **self);
}
