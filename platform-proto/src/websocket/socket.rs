//! What a WebSocket needs of its backend.

use core::task::{Context, Poll};

use platform_core::Reset;

/// The connection beneath a [`WebSocket`](super::WebSocket): TCP, with or without TLS.
///
/// Each `poll_*` method returns `Pending` only once it has arranged to wake the latest waker.
/// Dropping the socket ends it in order, unless it has been aborted.
pub trait Socket {
    /// Reads into `buffer`, which is not empty, and says how much. Zero means that the peer has hung up.
    ///
    /// After a write has failed, this must still give the bytes that had arrived.
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<usize, Reset>>;

    /// Whether bytes have arrived, though the last read was `Pending`. A runtime may put a read off, and
    /// that must not be taken for the peer's silence.
    fn has_input(&self) -> bool;

    /// Takes at least one byte from the front of `bytes`, and says how many. Nothing more is written or
    /// flushed after an error.
    fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<Result<usize, Reset>>;

    /// Like [`poll_write`](Self::poll_write) of `header`, which may be empty, and then `payload`. Define it
    /// if both can leave in one system call.
    fn poll_write_frame(
        &mut self,
        cx: &mut Context<'_>,
        header: &[u8],
        payload: &[u8],
    ) -> Poll<Result<usize, Reset>> {
        self.poll_write(cx, if header.is_empty() { payload } else { header })
    }

    /// Hands the system what the writes have left in user space, such as TLS records.
    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>>;

    /// As [`Wire::unacknowledged`](platform_core::wire::Wire::unacknowledged).
    fn unacknowledged(&self) -> Option<usize>;

    /// As [`Wire::read_directly`](platform_core::wire::Wire::read_directly).
    fn read_directly(&mut self) {}

    /// Ready if the socket can tell that it has failed with no read or write, which a system's cannot.
    fn poll_reset(&mut self, cx: &mut Context<'_>) -> Poll<Reset> {
        let _ = cx;
        Poll::Pending
    }

    /// Ends TLS, once both Close frames have passed. The outcome is settled by then, so it cannot fail.
    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<()>;

    /// Makes the drop that follows a reset.
    fn abort(&mut self);

    /// The masking key of a client's next frame. On a real network it must be unpredictable
    /// (RFC 6455, 10.3).
    fn next_mask(&mut self) -> [u8; 4];
}
