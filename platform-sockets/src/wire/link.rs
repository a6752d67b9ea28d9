//! What a WebSocket runs on: a guarded socket, with or without TLS.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll},
};

use futures::{AsyncRead, AsyncWrite};
use futures_rustls::client::TlsStream;
use platform_core::Reset;

use super::socket_failure;
use crate::TcpSocket;

/// Reads in a row before one yields.
const READ_BUDGET: u8 = 32;

/// A socket that guards against two habits of the libraries above it.
///
/// They read for as long as fragments or records come, so reads here have a budget. And they give
/// up reading when a write fails, which would lose a reply that has arrived (rule 13), so a write
/// here never fails: its error is kept for the wire to report.
pub(crate) struct Guarded<S> {
    pub(super) socket: S,
    pub(super) write_failure: Option<Reset>,
    reads_left: u8,
}

impl<S: TcpSocket> Guarded<S> {
    pub(crate) fn new(socket: S) -> Self {
        Self {
            socket,
            write_failure: None,
            reads_left: READ_BUDGET,
        }
    }

    fn write(
        &mut self,
        length: usize,
        write: impl FnOnce(&mut S) -> Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        if self.write_failure.is_none() {
            match write(&mut self.socket) {
                Poll::Ready(Err(error)) => self.write_failure = Some(socket_failure(&error)),
                other => return other,
            }
        }
        Poll::Ready(Ok(length))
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
            self.socket.poll_read(cx, buffer)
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
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.write(data.len(), |socket| socket.poll_write(cx, data))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let length = data.iter().map(|slice| slice.len()).sum();
        self.write(length, |socket| socket.poll_write_vectored(cx, data))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// The FIN leaves when the socket is dropped.
    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

pub(crate) enum Link<S> {
    Plain(Guarded<S>),
    Tls(Box<TlsStream<Guarded<S>>>),
}

trait Duplex: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Duplex for T {}

impl<S: TcpSocket> Link<S> {
    pub(super) fn guarded(&self) -> &Guarded<S> {
        match self {
            Self::Plain(socket) => socket,
            Self::Tls(tls) => tls.get_ref().0,
        }
    }

    fn top(self: Pin<&mut Self>) -> Pin<&mut dyn Duplex> {
        match self.get_mut() {
            Self::Plain(socket) => Pin::new(socket),
            Self::Tls(tls) => Pin::new(&mut **tls),
        }
    }
}

impl<S: TcpSocket> AsyncRead for Link<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.top().poll_read(cx, buffer)
    }
}

impl<S: TcpSocket> AsyncWrite for Link<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.top().poll_write(cx, data)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.top().poll_flush(cx)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.top().poll_close(cx)
    }
}
