//! A stream of the host that belongs to a session.

use std::task::{Context, Poll};

use platform_core::{
    Reset,
    wire::{Inbox, Received, SendFailure, Wire},
};

use super::Session;
use crate::net::socket::Socket;

pub(super) struct Substream {
    /// Before `session`, so that it is freed first.
    socket: Socket,
    session: Session,
}

impl Substream {
    pub(super) fn new(socket: Socket, session: Session) -> Self {
        Self { socket, session }
    }
}

impl Wire for Substream {
    fn signals_half_close(&self) -> bool {
        true
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        self.socket.poll_receive(cx, inbox)
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        self.socket.poll_send(cx, data)
    }

    fn unflushed(&self) -> usize {
        self.socket.unflushed()
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.socket.poll_flush(cx)
    }

    fn poll_end_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.socket.poll_end_send(cx)
    }

    /// After our FIN, the host's `stopped` says that the peer has it (rule 11).
    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        match self.socket.poll_flush(cx) {
            Poll::Ready(Err(SendFailure::Reset(reset))) => Poll::Ready(Err(reset)),
            Poll::Ready(Err(_)) => Poll::Ready(Ok(())),
            _ => Poll::Pending,
        }
    }

    fn abort(&mut self, reason: &Reset) {
        self.socket.abort(reason);
    }
}

impl Drop for Substream {
    fn drop(&mut self) {
        self.session.state().yielded.remove(&self.socket.id());
    }
}
