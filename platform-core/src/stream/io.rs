//! Any stream as `futures::io` traits.

use alloc::{sync::Arc, task::Wake};
use core::{
    pin::Pin,
    task::{Context, Poll, Waker, ready},
};
use std::io;

use futures::{AsyncBufRead, AsyncRead, AsyncWrite, task::AtomicWaker};

use super::wait::{check_filled, check_flushed, check_writable, poll_until};
use crate::{Reset, Stream};

/// Makes a [`Stream`] an [`AsyncRead`], an [`AsyncBufRead`] and an [`AsyncWrite`].
///
/// Writes are buffered until a flush, or until any call has to wait. `poll_close` is a half-close
/// and a flush. A reset is an [`io::Error`] that holds the [`Reset`]. Split across two tasks, it
/// wakes both.
#[derive(Debug)]
pub struct StreamIo<S> {
    stream: S,
    waiters: Arc<Waiters>,
    /// Wakes both `waiters`, because a stream keeps only its latest waker.
    waker: Waker,
}

#[derive(Debug, Default)]
struct Waiters([AtomicWaker; 2]);

const READER: usize = 0;
const WRITER: usize = 1;

impl Wake for Waiters {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.iter().for_each(AtomicWaker::wake);
    }
}

// The stream is never pinned.
impl<S> Unpin for StreamIo<S> {}

impl<S: Stream> StreamIo<S> {
    /// Wraps `stream`.
    pub fn new(stream: S) -> Self {
        let waiters = Arc::new(Waiters::default());
        Self {
            stream,
            waker: Waker::from(waiters.clone()),
            waiters,
        }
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
        side: usize,
        cx: &mut Context<'_>,
        check: impl Fn(&S) -> Poll<Result<T, E>>,
    ) -> Poll<io::Result<T>> {
        let mut answer = check(&self.stream);
        if answer.is_pending() {
            self.waiters.0[side].register(cx.waker());
            let mut checks = 0;
            let both = &mut Context::from_waker(&self.waker);
            answer = poll_until(&mut self.stream, both, |stream| {
                checks += 1;
                check(stream)
            });
            // A second check follows a change, which may be the one that the other side awaits.
            if checks > 1 {
                self.waiters.0[1 - side].wake();
            }
            if answer.is_ready() {
                self.waiters.0[side].take();
            }
        }
        answer.map_err(Into::into)
    }
}

impl<S: Stream> AsyncBufRead for StreamIo<S> {
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        let this = Pin::into_inner(self);
        ready!(this.wait(READER, cx, |stream| check_filled(stream, 1)))?;
        Poll::Ready(Ok(this.stream.read_buffer().bytes()))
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
        let wanted = data.len().min(1);
        let room = ready!(self.wait(WRITER, cx, |stream| check_writable(stream, wanted)))?;
        let length = room.min(data.len());
        self.stream.send(&data[..length])?;
        Poll::Ready(Ok(length))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.wait(WRITER, cx, check_flushed)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream.close_send();
        self.poll_flush(cx)
    }
}
