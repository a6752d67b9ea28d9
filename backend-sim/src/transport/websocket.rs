//! A simulated socket beneath the WebSocket wire that the native backends use.

use std::task::{Context, Poll, ready};

use platform_core::{KeepAlive, Limits, Mode, Reset};
use platform_proto::websocket::{self, Role, WebSocket};

use super::socket::Socket;
use crate::{handles::clock::KeepAliveClock, state::random::Random};

pub(crate) struct Upgraded {
    socket: Socket,
    masks: Random,
}

/// The wire of a socket whose upgrade is done.
pub(crate) fn wire(
    socket: Socket,
    role: Role,
    mode: Mode,
    limits: &Limits,
    keep_alive: Option<KeepAlive>,
) -> WebSocket<Upgraded, KeepAliveClock> {
    let clock = socket.answer_pings();
    // A sequence of its own, so that a frame needs no lock and leaves the host's random bytes alone.
    let masks = Random::new(socket.random(), 0);
    // The handshake has put back what it read beyond its end.
    WebSocket::new(Upgraded { socket, masks }, Vec::new(), role, mode, limits)
        .with_keep_alive(clock, keep_alive)
}

impl websocket::Socket for Upgraded {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<usize, Reset>> {
        let mut packet = ready!(self.socket.poll_read(cx))?.unwrap_or_default();
        if packet.len() > buffer.len() {
            self.socket.put_back(packet.split_off(buffer.len()));
        }
        buffer[..packet.len()].copy_from_slice(&packet);
        Poll::Ready(Ok(packet.len()))
    }

    /// A simulated read is never put off.
    fn has_input(&self) -> bool {
        false
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<Result<usize, Reset>> {
        self.socket.poll_write(cx, bytes)
    }

    fn unacknowledged(&self) -> Option<usize> {
        Some(self.socket.unacknowledged())
    }

    fn poll_flush(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        Poll::Ready(Ok(()))
    }

    /// A browser's overflow comes while the read buffer is full, so no read would find it.
    fn poll_reset(&mut self, cx: &mut Context<'_>) -> Poll<Reset> {
        self.socket.poll_reset(cx)
    }

    fn poll_close(&mut self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

    fn abort(&mut self) {
        self.socket.abort(Reset::local());
    }

    fn next_mask(&mut self) -> [u8; 4] {
        (self.masks.next() as u32).to_le_bytes()
    }
}

/// Unless it was aborted the socket ends in order, so that what is in flight arrives.
impl Drop for Upgraded {
    fn drop(&mut self) {
        self.socket.finish();
    }
}
