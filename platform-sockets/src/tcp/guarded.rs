//! The socket beneath TLS and WebSocket.

use std::{
    io::{self, IoSlice},
    mem::MaybeUninit,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures::{AsyncRead, AsyncWrite};
use platform_core::Reset;

use super::{Reading, socket_failure};
use crate::TcpSocket;

/// Reads in a row before one yields.
const READ_BUDGET: u8 = 32;

/// Without this, a peer that hangs up kills a process that has not turned SIGPIPE off. On Apple's
/// systems it is an option of the socket, which runtimes set.
#[cfg(all(unix, not(target_vendor = "apple")))]
pub(super) const NO_SIGPIPE: i32 = libc::MSG_NOSIGNAL;
#[cfg(not(all(unix, not(target_vendor = "apple"))))]
pub(super) const NO_SIGPIPE: i32 = 0;

/// A socket that guards against two habits of the libraries above it.
///
/// They read for as long as fragments or records come, so reads here have a budget. And they give
/// up reading when a write fails, which would lose a reply that has arrived (rule 13), so a write
/// here never fails: its error is kept for the wire to report.
pub(crate) struct Guarded<S> {
    pub(crate) socket: S,
    pub(crate) write_failure: Option<Reset>,
    pub(crate) reading: Reading,
    reads_left: u8,
}

impl<S: TcpSocket> Guarded<S> {
    pub(crate) fn new(socket: S) -> Self {
        Self {
            socket,
            write_failure: None,
            reading: Reading::Polled,
            reads_left: READ_BUDGET,
        }
    }

    /// The outcome of a write through the layers above, with the failure that was hidden from them.
    pub(crate) fn check_write<T>(&self, written: io::Result<T>) -> Result<T, Reset> {
        let written = written.map_err(|error| socket_failure(&error))?;
        self.write_failure.clone().map_or(Ok(written), Err)
    }

    /// Asks the system itself. A runtime's read may be pending with input there: tokio's is until its
    /// reactor has run, and once the task's budget is spent.
    pub(crate) fn has_input(&self) -> bool {
        let socket = self.socket.os_socket().0;
        socket.peek(&mut [MaybeUninit::uninit()]).is_ok()
    }
}

impl<S: TcpSocket> AsyncRead for Guarded<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let read = if self.reads_left == 0 {
            cx.waker().wake_by_ref();
            Poll::Pending
        } else {
            self.reading.poll(&mut self.socket, cx, buffer)
        };
        self.reads_left = match read {
            Poll::Pending => READ_BUDGET,
            Poll::Ready(_) => self.reads_left - 1,
        };
        read
    }
}

impl<S: TcpSocket> AsyncWrite for Guarded<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(data)])
    }

    /// It tries the system first, because a runtime may put a write off for fairness, and the Close
    /// of a dropped stream gets one try.
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if let (None, Some(first)) = (&self.write_failure, data.iter().find(|s| !s.is_empty())) {
            let socket = self.socket.os_socket().0;
            let written = match socket.send_vectored_with_flags(data, NO_SIGPIPE) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    ready!(self.socket.poll_write(cx, first))
                }
                written => written,
            };
            match written {
                Ok(length) => return Poll::Ready(Ok(length)),
                Err(error) => self.write_failure = Some(socket_failure(&error)),
            }
        }
        Poll::Ready(Ok(data.iter().map(|slice| slice.len()).sum()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// The FIN leaves when the socket is dropped.
    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
