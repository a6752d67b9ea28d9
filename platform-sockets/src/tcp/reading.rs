//! How a socket is read.

use std::{
    io::{self, Read},
    task::{Context, Poll},
};

use crate::TcpSocket;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    /// Through the runtime, which saves a system call by staying pending until its reactor has run.
    Polled,
    /// For a dropped stream, whose process may exit before that. Unread input, such as TLS 1.3's session
    /// tickets, would make the system reset the socket and discard what it has yet to send.
    Direct,
}

impl Reading {
    pub(crate) fn poll(
        self,
        socket: &mut impl TcpSocket,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let polled = socket.poll_read(cx, buffer);
        if polled.is_ready() || self == Self::Polled {
            return polled;
        }
        match (&*socket.os_socket().0).read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Poll::Pending,
            read => Poll::Ready(read),
        }
    }
}
