//! Plain TCP.

use std::{
    io::{self, IoSlice},
    net::Shutdown,
    task::{Context, Poll, ready},
};

use platform_core::{
    MAX_SLICES, Reset,
    wire::{Inbox, Received, SendFailure, Wire},
};

use super::{Reading, guarded::NO_SIGPIPE, reset_on_close, socket_failure, unacknowledged};
use crate::TcpSocket;

/// Some systems refuse a write of gigabytes, and others take all of it.
const MOST_BYTES: usize = 1 << 20;

pub(crate) struct TcpWire<S> {
    socket: S,
    reading: Reading,
    /// The system reports a reset once. If a write took that report, reads go on to a false end
    /// of file, and this stands in for it.
    false_end: Option<Reset>,
    /// Tor, microsocks and others take a FIN for the end of both directions, and drop the reply. So
    /// through a proxy the FIN waits until the caller wants no more input (rule 10).
    is_proxied: bool,
}

impl<S: TcpSocket> TcpWire<S> {
    pub(crate) fn new(socket: S, is_proxied: bool) -> Self {
        Self {
            socket,
            reading: Reading::Polled,
            false_end: None,
            is_proxied,
        }
    }

    fn send_fin(&mut self) -> Result<(), SendFailure> {
        let socket = self.socket.os_socket().0;
        let sent = socket.shutdown(Shutdown::Write);
        // That error says only that the socket is dead. Its pending error says why.
        let sent = sent.map_err(|error| socket.take_error().ok().flatten().unwrap_or(error));
        sent.map_err(|error| self.send_failed(&error))
    }

    fn send_failed(&mut self, error: &io::Error) -> SendFailure {
        let reset = socket_failure(error);
        // Linux gives EPIPE, and not ECONNRESET, only if the FIN came before the RST.
        let fin_came_first = cfg!(any(target_os = "linux", target_os = "android"))
            && error.kind() == io::ErrorKind::BrokenPipe;
        if !fin_came_first {
            self.false_end = Some(reset.clone());
        }
        reset.into()
    }
}

impl<S: TcpSocket> Wire for TcpWire<S> {
    fn signals_half_close(&self) -> bool {
        !self.is_proxied
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        let read = ready!(inbox.read_with(|space| self.reading.poll(&mut self.socket, cx, space)));
        Poll::Ready(match read {
            Ok(0) => self.false_end.take().map_or(Ok(Received::End), Err),
            Ok(_) => Ok(Received::Progress),
            Err(error) => Err(socket_failure(&error)),
        })
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        // The system comes first, because a runtime may put a write off, and a drop cannot wait.
        if let written @ 1.. = self.send_vectored(cx, &[data], data.len())? {
            return Poll::Ready(Ok(written));
        }
        let written = self.socket.poll_write(cx, data);
        written.map_err(|error| self.send_failed(&error))
    }

    fn send_vectored(
        &mut self,
        _: &mut Context<'_>,
        slices: &[&[u8]],
        _credit: usize,
    ) -> Result<usize, SendFailure> {
        let (mut front, mut room) = ([IoSlice::new(&[]); MAX_SLICES], MOST_BYTES);
        for (place, slice) in front.iter_mut().zip(slices) {
            *place = IoSlice::new(&slice[..slice.len().min(room)]);
            room -= place.len();
        }
        let socket = self.socket.os_socket().0;
        let written = socket.send_vectored_with_flags(&front[..slices.len()], NO_SIGPIPE);
        written.or_else(|error| match error.kind() {
            io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted => Ok(0),
            _ => Err(self.send_failed(&error)),
        })
    }

    fn read_directly(&mut self) {
        self.reading = Reading::Direct;
    }

    fn unacknowledged(&self) -> Option<usize> {
        unacknowledged(&self.socket)
    }

    fn poll_end_send(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        // This undoes `reset_if_killed`: a close must now leave the kernel to deliver what it holds. It
        // fails only on a socket that is dead already, which the FIN or a read will report.
        let _ = self.socket.os_socket().0.set_linger(None);
        if self.is_proxied {
            return Poll::Ready(Ok(()));
        }
        Poll::Ready(self.send_fin())
    }

    fn poll_close(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        if !self.is_proxied {
            return Poll::Ready(Ok(()));
        }
        Poll::Ready(self.send_fin())
    }

    fn reset_if_killed(&mut self) {
        reset_on_close(&self.socket);
    }

    fn abort(&mut self, _: &Reset) {
        reset_on_close(&self.socket);
    }
}
