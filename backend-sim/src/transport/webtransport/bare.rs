//! The handles of a session, with QUIC's own moves. Polling any of them drives it for all.

use std::{
    fmt,
    task::{Context, Poll},
};

use platform_core::{Direction, OpenError, Reset, wire::SendFailure};
use platform_proto::hub::Handle;

use super::{SessionHub, session::Link, start, substream::Substream};
use crate::{handles::platform::SimPlatform, transport::socket::Socket};

/// A WebTransport session for a peer that needs more than a stream's methods, as a faulty one does. It is
/// closed when it and all its streams are dropped.
pub struct BareSession(pub(super) SessionHub);

impl BareSession {
    pub(crate) fn accepted(host: &SimPlatform, socket: Socket) -> Self {
        Self(start(host, Link::Connected(socket), &host.limits))
    }

    /// Asks for a stream, which [`poll_next`](Self::poll_next) then gives.
    pub fn open(&self) -> Result<(), OpenError> {
        let now = self.0.now();
        self.0.run(|session| session.open(now))
    }

    /// The next stream that either side has opened.
    pub fn poll_next(&self, cx: &Context<'_>) -> Poll<Result<BareStream, Reset>> {
        self.drive(cx)?;
        let next = self
            .take(Direction::Outbound)
            .or_else(|| self.take(Direction::Inbound));
        next.map_or(Poll::Pending, |stream| Poll::Ready(Ok(stream)))
    }

    /// Closes the session at once, whatever its streams have yet to do.
    pub fn close(&self) {
        self.0.run(|session| session.fail(Reset::local()));
    }

    pub(super) fn drive(&self, cx: &Context<'_>) -> Result<(), Reset> {
        (self.0).poll(Handle::Connection, cx, |session| {
            session.table.check_reset()
        })
    }

    pub(super) fn take(&self, direction: Direction) -> Option<BareStream> {
        let id = self.0.peek(|session| session.table.take(direction))?;
        let hub = self.0.clone();
        Some(BareStream { hub, id })
    }
}

impl Drop for BareSession {
    fn drop(&mut self) {
        self.0.release(Handle::Connection);
    }
}

impl fmt::Debug for BareSession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BareSession").finish_non_exhaustive()
    }
}

/// A stream of a [`BareSession`]. It wakes only the task that polled it last. A drop resets each direction
/// that has not ended.
pub struct BareStream {
    hub: SessionHub,
    id: u64,
}

impl BareStream {
    fn poll<T>(&self, cx: &Context<'_>, act: impl FnOnce(&mut Substream) -> T) -> T {
        let handle = Handle::Substream(self.id);
        self.hub
            .poll(handle, cx, |session| session.on(self.id, act))
    }

    pub(super) fn peek<T>(&self, look: impl FnOnce(&mut Substream) -> T) -> T {
        self.hub.peek(|session| session.on(self.id, look))
    }

    /// Up to `most` bytes, or `None` at the peer's FIN.
    pub fn poll_read(&self, cx: &Context<'_>, most: usize) -> Poll<Result<Option<Vec<u8>>, Reset>> {
        self.poll(cx, |stream| stream.read(most))
    }

    /// Takes as much of `data` as the peer's window has room for.
    pub fn poll_write(&self, cx: &Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        self.poll(cx, |stream| stream.write(data))
    }

    /// Waits until all that it has taken is on the link.
    pub fn poll_flush(&self, cx: &Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.poll(cx, |stream| stream.flush())
    }

    /// Flushes, and sends FIN.
    pub fn poll_end_send(&self, cx: &Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.poll(cx, Substream::end_send)
    }

    /// Waits for the sending side to be over: `false` if FIN was acknowledged, and `true` if the peer sent
    /// STOP_SENDING before it.
    pub fn poll_stopped(&self, cx: &Context<'_>) -> Poll<Result<bool, Reset>> {
        self.poll(cx, |stream| stream.sending_outcome())
    }

    /// Sends STOP_SENDING, and discards what is unread or arrives later.
    pub fn stop_sending(&self) {
        self.peek(Substream::stop_receiving);
    }
}

impl Drop for BareStream {
    fn drop(&mut self) {
        self.hub.release(Handle::Substream(self.id));
    }
}

impl fmt::Debug for BareStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BareStream").field(&self.id).finish()
    }
}
