//! A stream of the host that belongs to a session.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll},
};

use platform_core::{
    Reset,
    wire::{Inbox, Received, SendFailure, Wire},
};
use platform_proto::substreams::Entry;

use super::Session;
use crate::{host::handle::lock, net::socket::Socket};

/// A socket that the session's table holds, and from when it is taken its [`Substream`] too.
#[derive(Clone)]
pub(super) struct SharedSocket(Arc<Mutex<Socket>>);

impl SharedSocket {
    /// Also gives its number for the table. `start` asks the host to connect a handle.
    pub(super) fn connect(start: impl FnOnce(u32)) -> (u64, Self) {
        let socket = Socket::connect(start);
        (socket.id().into(), Self(Arc::new(Mutex::new(socket))))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Socket> {
        lock(&self.0)
    }

    pub(super) fn abort(self) {
        self.lock().abort(&Reset::local());
    }
}

impl Entry for SharedSocket {
    fn is_finished(&self) -> bool {
        self.lock().has_ended_both_ways()
    }
}

pub(super) struct Substream {
    /// Before `session`, so that it is freed first.
    socket: SharedSocket,
    session: Session,
}

impl Substream {
    pub(super) fn new(socket: SharedSocket, session: Session) -> Self {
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
        self.socket.lock().poll_receive(cx, inbox)
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        self.socket.lock().poll_send(cx, data)
    }

    fn unflushed(&self) -> usize {
        self.socket.lock().unflushed()
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.socket.lock().poll_flush(cx)
    }

    fn poll_end_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.socket.lock().poll_end_send(cx)
    }

    /// After our FIN, the host's `stopped` says that the peer has it (rule 11).
    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        match self.socket.lock().poll_flush(cx) {
            Poll::Ready(Err(SendFailure::Reset(reset))) => Poll::Ready(Err(reset)),
            Poll::Ready(Err(_)) => Poll::Ready(Ok(())),
            _ => Poll::Pending,
        }
    }

    fn abort(&mut self, reason: &Reset) {
        self.socket.lock().abort(reason);
    }
}

impl Drop for Substream {
    fn drop(&mut self) {
        let id = self.socket.lock().id();
        self.session.state().table.remove(id.into());
    }
}
