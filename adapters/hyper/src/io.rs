//! A stream as hyper reads and writes it.

use std::{
    fmt,
    io::{self, IoSlice},
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures::{AsyncBufRead, AsyncWrite};
use hyper::rt::{Read, ReadBufCursor, Write};
use platform_core::{Platform, Stream, StreamIo};

/// A stream for hyper.
pub struct Io<P: Platform>(StreamIo<P::Stream>);

impl<P: Platform> Io<P> {
    /// Wraps a stream that has been dialled in some other way than by a [`Connector`](crate::Connector).
    pub fn new(stream: P::Stream) -> Self {
        Self(StreamIo::new(stream))
    }

    /// Gives the stream back.
    pub fn into_inner(self) -> P::Stream {
        self.0.into_inner()
    }

    /// Whether TLS agreed on HTTP/2. If not, speak HTTP/1.1.
    pub fn is_http2(&self) -> bool {
        self.0.get_ref().details().alpn.as_deref() == Some(b"h2")
    }

    fn stream(self: Pin<&mut Self>) -> Pin<&mut StreamIo<P::Stream>> {
        Pin::new(&mut self.get_mut().0)
    }
}

impl<P: Platform> fmt::Debug for Io<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Io").field(&self.0).finish()
    }
}

impl<P: Platform> Read for Io<P> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        let mut stream = self.stream();
        let unread = ready!(stream.as_mut().poll_fill_buf(cx))?;
        let length = unread.len().min(buffer.remaining());
        buffer.put_slice(&unread[..length]);
        stream.consume(length);
        Poll::Ready(Ok(()))
    }
}

impl<P: Platform> Write for Io<P> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.stream().poll_write(cx, data)
    }

    /// The stream joins small writes itself, so hyper need not copy them together first.
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.stream().poll_write_vectored(cx, slices)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream().poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream().poll_close(cx)
    }
}

#[cfg(not(target_family = "wasm"))]
impl<P: Platform> hyper_util::client::legacy::connect::Connection for Io<P> {
    fn connected(&self) -> hyper_util::client::legacy::connect::Connected {
        let connected = hyper_util::client::legacy::connect::Connected::new();
        if self.is_http2() {
            connected.negotiated_h2()
        } else {
            connected
        }
    }
}
