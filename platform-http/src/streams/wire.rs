//! What hyper does not tell of its stream: whether all that it wrote has left, and whether it has ended.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    task::{Context, Poll, ready},
};

use adapter_hyper::Io;
use futures::{AsyncBufRead, AsyncWrite};
use hyper::rt::{Read, ReadBufCursor, Write};
use platform_core::{BoxedPlatform, BoxedStream, Stream, StreamIo};

#[derive(Default)]
pub(super) struct Wire {
    is_flushed: AtomicBool,
    has_ended: AtomicBool,
}

impl Wire {
    /// hyper flushes the stream only once its own buffer is empty, so this covers both.
    pub(super) fn is_flushed(&self) -> bool {
        self.is_flushed.load(SeqCst)
    }

    /// hyper has been given more to write, which it may hold for a while.
    pub(super) fn expect_write(&self) {
        self.is_flushed.store(false, SeqCst);
    }

    pub(super) fn has_ended(&self) -> bool {
        self.has_ended.load(SeqCst)
    }
}

/// A stream that keeps its [`Wire`] up to date.
pub(super) struct Watched {
    io: StreamIo<BoxedStream>,
    wire: Arc<Wire>,
}

impl Watched {
    pub(super) fn new(io: Io<BoxedPlatform>) -> (Self, Arc<Wire>) {
        let wire = Arc::<Wire>::default();
        let io = StreamIo::new(io.into_inner());
        let shared = wire.clone();
        (Self { io, wire }, shared)
    }

    pub(super) fn reset(self) {
        self.io.into_inner().reset();
    }

    fn note<T>(&self, outcome: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if let Poll::Ready(Err(_)) = outcome {
            self.wire.has_ended.store(true, SeqCst);
        }
        outcome
    }
}

impl Read for Watched {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        let unread = ready!(Pin::new(&mut self.io).poll_fill_buf(cx));
        let length = unread.map(|unread| {
            let length = unread.len().min(buffer.remaining());
            buffer.put_slice(&unread[..length]);
            length
        });
        match length {
            Ok(0) | Err(_) => self.wire.has_ended.store(true, SeqCst),
            Ok(length) => Pin::new(&mut self.io).consume(length),
        }
        Poll::Ready(length.map(drop))
    }
}

impl Write for Watched {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(data)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.wire.expect_write();
        let outcome = Pin::new(&mut self.io).poll_write_vectored(cx, slices);
        self.note(outcome)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let outcome = Pin::new(&mut self.io).poll_flush(cx);
        if let Poll::Ready(Ok(())) = outcome {
            self.wire.is_flushed.store(true, SeqCst);
        }
        self.note(outcome)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.wire.has_ended.store(true, SeqCst);
        Pin::new(&mut self.io).poll_close(cx)
    }
}
