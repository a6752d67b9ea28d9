//! Any stream as `futures::io` traits.

use core::{
    pin::Pin,
    task::{Context, Poll, ready},
};
use std::io;

use futures::{AsyncBufRead, AsyncRead, AsyncWrite};

use super::{
    wait::{check_filled, check_flushed, check_writable},
    waiters::{Side, Waiters},
};
use crate::{MAX_SLICES, ReadBuffer, Reset, Stream};

/// Makes a [`Stream`] an [`AsyncRead`], an [`AsyncBufRead`] and an [`AsyncWrite`]. With the `tokio`
/// feature, which `backend-tokio` turns on, it has tokio's three traits too.
///
/// Small writes are buffered until a flush, a read, or a write that has to wait. `poll_close` is a half-close
/// and a flush. A reset is an [`io::Error`] that holds the [`Reset`]. Split across two tasks, it
/// wakes both.
///
/// A drop delivers what was written and then ends in order, unless a write was left waiting (rule 14).
#[derive(Debug)]
pub struct StreamIo<S> {
    stream: S,
    waiters: Waiters,
}

// The stream is never pinned.
impl<S> Unpin for StreamIo<S> {}

impl<S: Stream> StreamIo<S> {
    /// Wraps `stream`.
    pub fn new(stream: S) -> Self {
        let waiters = Waiters::new();
        Self { stream, waiters }
    }

    /// The stream.
    pub fn get_ref(&self) -> &S {
        &self.stream
    }

    /// The stream. Polling it directly takes its waker from tasks that wait on this adapter.
    pub fn get_mut(&mut self) -> &mut S {
        &mut self.stream
    }

    /// Gives the stream back. The adapter holds no bytes of its own.
    pub fn into_inner(self) -> S {
        self.stream
    }

    fn wait<T, E: From<Reset> + Into<io::Error>>(
        &mut self,
        side: Side,
        cx: &mut Context<'_>,
        check: impl Fn(&S) -> Poll<Result<T, E>>,
    ) -> Poll<io::Result<T>> {
        let answer = (self.waiters).wait(side, &mut self.stream, cx, |stream| check(stream));
        answer.map_err(Into::into)
    }

    fn write(&mut self, cx: &mut Context<'_>, slices: &[&[u8]]) -> Poll<io::Result<usize>> {
        let wanted = usize::from(slices.iter().any(|slice| !slice.is_empty()));
        let room = self.wait(Side::Writer, cx, |stream| check_writable(stream, wanted));
        self.stream.set_mid_send(room.is_pending());
        ready!(room)?;
        let taken = (self.stream).send_vectored(&mut self.waiters.context(), slices)?;
        // The system may have refused what went straight to it.
        self.stream.status().check_send()?;
        Poll::Ready(Ok(taken))
    }
}

impl<S: Stream> AsyncBufRead for StreamIo<S> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        let this = Pin::into_inner(self);
        ready!(this.wait(Side::Reader, cx, |stream| check_filled(stream, 1)))?;
        // The write that a read pushes may have found a reset that discards the input.
        Poll::Ready(match this.stream.read_buffer() {
            ReadBuffer::Reset(reset) => Err(reset.clone().into()),
            unread => Ok(unread.bytes()),
        })
    }

    fn consume(mut self: Pin<&mut Self>, bytes: usize) {
        // This trait has no error, so too much means all, as it does for `BufReader`.
        let unread = self.stream.read_buffer().bytes().len();
        let _ = self.stream.consume(bytes.min(unread));
    }
}

impl<S: Stream> AsyncRead for StreamIo<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if buffer.is_empty() {
            return Poll::Ready(Ok(0));
        }
        let unread = ready!(self.as_mut().poll_fill_buf(cx))?;
        let length = unread.len().min(buffer.len());
        buffer[..length].copy_from_slice(&unread[..length]);
        self.consume(length);
        Poll::Ready(Ok(length))
    }
}

impl<S: Stream> AsyncWrite for StreamIo<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.write(cx, &[data])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let mut front = [&[][..]; MAX_SLICES];
        let mut count = 0;
        let filled = slices.iter().filter(|slice| !slice.is_empty());
        for slice in filled.take(MAX_SLICES) {
            front[count] = slice;
            count += 1;
        }
        self.write(cx, &front[..count])
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.wait(Side::Writer, cx, check_flushed)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream.close_send();
        self.poll_flush(cx)
    }
}
