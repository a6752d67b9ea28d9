//! A substream that libp2p may hold before its stream has opened, and after the muxer has taken that back.

use std::{
    io, mem,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    task::{Context, Poll, Waker},
};

use futures::{AsyncRead, AsyncWrite};
use platform_core::{Reset, Stream, StreamIo};

pub(crate) struct Substream<S>(Arc<Mutex<Shared<S>>>);

/// The muxer's way to a substream, which does not keep it from being dropped.
pub(super) struct WeakSubstream<S>(Weak<Mutex<Shared<S>>>);

struct Shared<S> {
    state: State<S>,
    /// By [`Side`], since the two halves may be in different tasks.
    wakers: [Option<Waker>; 2],
}

enum State<S> {
    Opening,
    Open(StreamIo<S>),
    Ended(Reset),
}

#[derive(Clone, Copy)]
enum Side {
    Reader,
    Writer,
}

impl<S: Stream> Substream<S> {
    pub(super) fn opening() -> Self {
        Self(Arc::new(Mutex::new(Shared {
            state: State::Opening,
            wakers: [None, None],
        })))
    }

    pub(super) fn downgrade(&self) -> WeakSubstream<S> {
        WeakSubstream(Arc::downgrade(&self.0))
    }

    pub(super) fn open(&self, stream: S) {
        self.set(State::Open(StreamIo::new(stream)));
    }

    fn lock(&self) -> MutexGuard<'_, Shared<S>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set(&self, state: State<S>) {
        let mut shared = self.lock();
        let before = mem::replace(&mut shared.state, state);
        let wakers = mem::take(&mut shared.wakers);
        // Dropping a stream or waking a task can run any code, so the lock goes first.
        drop(shared);
        drop(before);
        wakers.into_iter().flatten().for_each(Waker::wake);
    }

    fn poll<T>(
        &self,
        side: Side,
        cx: &mut Context<'_>,
        act: impl FnOnce(Pin<&mut StreamIo<S>>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let mut shared = self.lock();
        let outcome = match &mut shared.state {
            State::Opening => Poll::Pending,
            State::Open(stream) => act(Pin::new(stream), cx),
            State::Ended(reset) => Poll::Ready(Err(reset.clone().into())),
        };
        if outcome.is_pending() {
            shared.wakers[side as usize] = Some(cx.waker().clone());
        }
        outcome
    }
}

impl<S: Stream> WeakSubstream<S> {
    pub(super) fn is_held(&self) -> bool {
        self.0.strong_count() > 0
    }

    /// Gives `stream` back if the substream has been dropped.
    pub(super) fn open(&self, stream: S) -> Result<(), S> {
        let Some(shared) = self.0.upgrade() else {
            return Err(stream);
        };
        Substream(shared).open(stream);
        Ok(())
    }

    /// Drops its stream, and has it fail with `reset` from now on.
    pub(super) fn end(&self, reset: &Reset) {
        if let Some(shared) = self.0.upgrade() {
            Substream(shared).set(State::Ended(reset.clone()));
        }
    }
}

impl<S: Stream> AsyncRead for Substream<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.poll(Side::Reader, cx, |stream, cx| stream.poll_read(cx, buffer))
    }
}

impl<S: Stream> AsyncWrite for Substream<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll(Side::Writer, cx, |stream, cx| stream.poll_write(cx, data))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll(Side::Writer, cx, |stream, cx| {
            stream.poll_write_vectored(cx, slices)
        })
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll(Side::Writer, cx, AsyncWrite::poll_flush)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll(Side::Writer, cx, AsyncWrite::poll_close)
    }
}
