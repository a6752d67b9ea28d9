//! The layer that a backend writes for each transport.
//!
//! A [`Wire`] moves bytes, and knows nothing of limits or states. [`Buffered`] makes a
//! [`Stream`](crate::Stream) of it, and holds the contract's rules for every backend.
//!
//! This wire is a whole transport, which hands back what it is sent:
//!
//! ```
//! use core::task::{Context, Poll, Waker};
//!
//! use platform_core::{Limits, Reset, prelude::*, wire::*};
//!
//! #[derive(Default)]
//! struct Echo {
//!     bytes: Vec<u8>,
//!     has_ended: bool,
//!     /// Whoever got `Pending` last.
//!     waiting: Option<Waker>,
//! }
//!
//! impl Echo {
//!     fn wait<T>(&mut self, cx: &Context<'_>) -> Poll<T> {
//!         self.waiting = Some(cx.waker().clone());
//!         Poll::Pending
//!     }
//!
//!     fn changed<T>(&mut self, result: T) -> Poll<T> {
//!         self.waiting.take().map(Waker::wake);
//!         Poll::Ready(result)
//!     }
//! }
//!
//! impl Wire for Echo {
//!     fn signals_half_close(&self) -> bool {
//!         true
//!     }
//!
//!     fn poll_receive(&mut self, cx: &mut Context<'_>, inbox: &mut Inbox<'_>) -> Poll<Result<Received, Reset>> {
//!         match inbox.copy_from(&self.bytes) {
//!             0 if self.has_ended => Poll::Ready(Ok(Received::End)),
//!             0 => self.wait(cx),
//!             taken => {
//!                 self.bytes.drain(..taken);
//!                 self.changed(Ok(Received::Progress))
//!             }
//!         }
//!     }
//!
//!     fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
//!         // Like a socket, it holds only so much.
//!         let taken = data.len().min(1024 - self.bytes.len());
//!         self.bytes.extend_from_slice(&data[..taken]);
//!         if taken == 0 { self.wait(cx) } else { self.changed(Ok(taken)) }
//!     }
//!
//!     fn poll_end_send(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
//!         self.has_ended = true;
//!         self.changed(Ok(()))
//!     }
//!
//!     fn abort(&mut self, _: &Reset) {}
//! }
//!
//! futures::executor::block_on(async {
//!     let mut stream = Buffered::new(Echo::default(), &Limits::default());
//!     stream.send(b"ping")?;
//!     assert_eq!(stream.fill(4).await?, Some(&b"ping"[..]));
//!     Ok::<(), Box<dyn core::error::Error>>(stream.close().await?)
//! })?;
//! # Ok::<(), Box<dyn core::error::Error>>(())
//! ```
//!
//! How often the methods are called, and the sizes of the slices that they are given, are not fixed:
//! a wire may rely only on what each method's page says.

mod boxed;
mod buffer;
mod buffered;
mod close_timer;
mod closer;
pub mod frame;
mod inbox;

use core::task::{Context, Poll};

pub use boxed::BoxedWire;
pub use buffered::Buffered;
pub use closer::Closer;
pub use inbox::{Chunk, Inbox};

use crate::Reset;

/// What a call to [`Wire::poll_receive`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Received {
    /// The wire made progress, normally by putting bytes in the inbox. Ask again.
    Progress,
    /// The peer has ended its sending side cleanly, and every byte has been given.
    End,
}

/// Why a wire can send no more.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendFailure {
    /// The peer will take no more, and reading goes on.
    #[error("the peer takes no more data")]
    Stopped,
    /// The transport failed.
    #[error(transparent)]
    Reset(#[from] Reset),
}

/// One transport, as [`Buffered`] needs it.
///
/// Each `poll_*` method does bounded work, and returns `Pending` only once it has arranged to
/// wake the latest waker. Dropping a wire frees all that it holds.
///
/// What follows a [`Reset`] from a wire depends on its kind:
///
/// - `Peer`, `Io` and `ConnectionLost` say that the transport is dead already, so it is never
///   aborted. If a sending method gave the reset, only `poll_receive` is called from then on. It
///   must give what had arrived, and then the reset. It gives [`Received::End`] only if the peer's
///   clean end provably came first.
/// - Any other kind is a decision of this side. The wire is aborted, and then dropped.
pub trait Wire {
    /// Whether [`poll_end_send`](Self::poll_end_send) tells the peer. It is asked once.
    fn signals_half_close(&self) -> bool;

    /// Moves bytes that have arrived into `inbox`, which has room for at least one.
    ///
    /// It is not called while the read buffer is full, nor again after an end or an error.
    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>>;

    /// Takes at least one byte from the front of `data`, and says how many.
    ///
    /// `data` is never empty. With what the wire holds, it is within the send bound.
    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>>;

    /// Like [`poll_send`](Self::poll_send), for a caller's large data that has not been copied into the
    /// send buffer. It may take nothing, and need wake nobody: the stream queues what is left.
    ///
    /// It takes more than `credit` bytes only if the system takes them at once. There are at most
    /// [`MAX_SLICES`](crate::MAX_SLICES), and the first is not empty. The default suits a wire that
    /// cannot write several slices in one call.
    fn send_vectored(
        &mut self,
        cx: &mut Context<'_>,
        slices: &[&[u8]],
        credit: usize,
    ) -> Result<usize, SendFailure> {
        let length = slices.first().map_or(0, |first| first.len()).min(credit);
        let total: usize = slices.iter().map(|slice| slice.len()).sum();
        // A short slice is better joined to those that follow it, in the send buffer.
        if length == 0 || 2 * length < total.min(credit) {
            return Ok(0);
        }
        match self.poll_send(cx, &slices[0][..length]) {
            Poll::Ready(result) => result,
            Poll::Pending => Ok(0),
        }
    }

    /// Like [`send_vectored`](Self::send_vectored) of `header` and `payload`, for a wire that saves a copy
    /// by overwriting what it takes of `payload`. If it takes nothing, `send_vectored` is tried.
    ///
    /// It cannot fail: [`poll_flush`](Self::poll_flush) reports a failure.
    fn send_in_place(
        &mut self,
        cx: &mut Context<'_>,
        header: &[u8],
        payload: &mut [u8],
        credit: usize,
    ) -> usize {
        let _ = (cx, header, payload, credit);
        0
    }

    /// The bytes that `poll_send` took and that still wait in user space. They count against the
    /// send bound. Whenever this falls, the waker given to `poll_flush` must be woken.
    fn unflushed(&self) -> usize {
        0
    }

    /// The flushed bytes that the peer has yet to acknowledge, where the system tells. While this falls,
    /// a close goes on. It is asked only of a stream that is closing, and need wake nobody.
    fn unacknowledged(&self) -> Option<usize> {
        None
    }

    /// Hands on what the wire holds, control frames included. It is ready when it holds nothing.
    ///
    /// It is called in every update, after `poll_receive`, until sending is reset. So this is
    /// also where an idle wire reports a stop or a reset.
    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        let _ = cx;
        Poll::Ready(Ok(()))
    }

    /// Signals the end of the sending side, and is ready once that signal has left.
    ///
    /// It is called after the last byte is flushed, until it is ready.
    fn poll_end_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>>;

    /// Tells the peer that both directions are over, as a WebSocket Close does.
    ///
    /// It is called when sending has ended and the caller wants no more input: until it is ready
    /// or the peer's end arrives.
    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        let _ = cx;
        Poll::Ready(Ok(()))
    }

    /// Settles what is owed once both directions have ended, such as the answer to a Close or an
    /// acknowledgement. When it is ready the stream is finished, and the wire is dropped.
    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        let _ = cx;
        Poll::Ready(Ok(()))
    }

    /// Resets the transport, so that the peer cannot see a clean end.
    ///
    /// It is called at most once, and the wire is dropped straight after.
    fn abort(&mut self, reason: &Reset);

    /// The stream is being dropped, and its process may exit next. A system resets a socket that is closed with
    /// input unread, so from now on read what it holds, even if the runtime has yet to hear of that.
    fn read_directly(&mut self) {}

    /// The stream has been dropped with bytes unsent. If the process's exit would look like a clean end
    /// to the peer, as on plain TCP, make it a reset until [`poll_end_send`](Self::poll_end_send).
    fn reset_if_killed(&mut self) {}
}
