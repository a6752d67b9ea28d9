//! Named futures that wait for a condition on a stream.

use core::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use crate::{Ended, ReadError, ReceiveState, Reset, ResetKind, SendError, SendState, Stream};

/// Named futures for every [`Stream`].
///
/// While one waits, it drives both directions. A wait for room that is there already does not poll,
/// which is what gathers small sends into one write: end a run of sends with
/// [`flush`](Self::flush), or with [`fill`](Self::fill), which writes even if it need not wait.
pub trait StreamExt: Stream {
    /// Waits until at least `bytes` are unread, and gives all that are, without consuming them.
    ///
    /// It gives `None` at a clean end with nothing unread. It fails if the input ends part of the
    /// way, or if `bytes` is above the buffer's capacity. It is cancel-safe.
    fn fill(&mut self, bytes: usize) -> Fill<'_, Self> {
        Fill(Some(self), bytes)
    }

    /// Waits until [`send`](Stream::send) accepts `bytes`, and gives all the room that there is.
    ///
    /// It fails if the sending side is not open, or if `bytes` is above the buffer's capacity. It
    /// is cancel-safe.
    fn writable(&mut self, bytes: usize) -> Writable<'_, Self> {
        Writable(self, bytes)
    }

    /// Queues all of `data`, of any length, as room appears. It does not flush the last of it.
    ///
    /// It never consumes, so a peer that replies before it reads on can deadlock a long send. It
    /// is cancel-safe: `data` always holds what has not been accepted. If it is cancelled and nothing
    /// more is sent, a drop resets the stream.
    fn send_from<'a, 'data>(&'a mut self, data: &'a mut &'data [u8]) -> SendFrom<'a, 'data, Self> {
        SendFrom(self, data)
    }

    /// Waits until the system has taken every accepted byte and, after
    /// [`close_send`](Stream::close_send), the end too. That does not mean delivered.
    ///
    /// It fails on a reset, and if the peer stopped with bytes unsent. It is cancel-safe.
    fn flush(&mut self) -> Flush<'_, Self> {
        Flush(self)
    }

    /// Ends both directions in order: flushes, signals the end, discards input, and waits for the
    /// peer's end. Once nothing has moved for the connect time-out, it fails as `TimedOut`.
    ///
    /// It fails as [`flush`](Self::flush) does. It is cancel-safe: once polled, the stream stays
    /// closing, and another `close` goes on from there.
    fn close(&mut self) -> Close<'_, Self> {
        Close(self)
    }

    /// Waits for any visible change: [`poll_update`](Stream::poll_update) as a future.
    ///
    /// It is cancel-safe. Look at the stream before each call, as a change is reported once.
    fn update(&mut self) -> Update<'_, Self> {
        Update(self)
    }
}

impl<S: Stream + ?Sized> StreamExt for S {}

/// Drives `stream` until `check` has an answer.
pub(crate) fn poll_until<S: Stream + ?Sized, T, E: From<Reset>>(
    stream: &mut S,
    cx: &mut Context<'_>,
    mut check: impl FnMut(&mut S) -> Poll<Result<T, E>>,
) -> Poll<Result<T, E>> {
    let mut ended = None;
    loop {
        if let Poll::Ready(answer) = check(stream) {
            return Poll::Ready(answer);
        }
        // Only a faulty backend ends with a status that decides nothing. Do not spin on it.
        let reason = match ended {
            None => {
                ended = ready!(stream.poll_update(cx)).err();
                continue;
            }
            Some(Ended::Reset(reset)) => reset,
            Some(Ended::Finished) => Reset::new(ResetKind::Io, "the stream ended while open"),
        };
        return Poll::Ready(Err(reason.into()));
    }
}

/// Gives queued bytes one try at leaving, and says whether anything changed. A reader with a backlog
/// never has to wait, and would otherwise hold its replies back until it had read it all (rule 1).
pub(crate) fn push_output<S: Stream + ?Sized>(stream: &mut S, cx: &mut Context<'_>) -> bool {
    check_flushed(stream).is_pending() && stream.poll_update(cx).is_ready()
}

/// Ready with `true` when `wanted` bytes are unread, and with `false` at a clean end.
pub(super) fn check_filled<S: Stream + ?Sized>(
    stream: &S,
    wanted: usize,
) -> Poll<Result<bool, ReadError>> {
    let available = stream.read_buffer().bytes().len();
    if available >= wanted {
        return Poll::Ready(Ok(true));
    }
    let status = stream.status();
    let capacity = status.read_capacity;
    Poll::Ready(match status.receive {
        _ if wanted > capacity => Err(ReadError::AboveCapacity { wanted, capacity }),
        ReceiveState::Open => return Poll::Pending,
        ReceiveState::Discarding => Err(ReadError::Discarding),
        ReceiveState::Draining => Err(ReadError::CutOff { wanted, available }),
        ReceiveState::Closed => Ok(false),
        ReceiveState::Resetting | ReceiveState::Reset => Err(status.reason().into()),
    })
}

pub(super) fn check_writable<S: Stream + ?Sized>(
    stream: &S,
    wanted: usize,
) -> Poll<Result<usize, SendError>> {
    let writable = stream.writable_bytes();
    if writable >= wanted.max(1) {
        return Poll::Ready(Ok(writable));
    }
    let status = stream.status();
    status.check_send()?;
    let capacity = status.send_capacity;
    match wanted {
        0 => Poll::Ready(Ok(0)),
        _ if wanted > capacity => Poll::Ready(Err(SendError::AboveCapacity { wanted, capacity })),
        _ => Poll::Pending,
    }
}

pub(crate) fn check_flushed<S: Stream + ?Sized>(stream: &S) -> Poll<Result<(), SendError>> {
    let status = stream.status();
    match (status.send, status.unflushed) {
        (SendState::Closing, _) | (SendState::Open, 1..) => Poll::Pending,
        (SendState::Reset, _) | (SendState::Stopped, 1..) => Poll::Ready(status.check_send()),
        _ => Poll::Ready(Ok(())),
    }
}

/// Ready once a close has ended, in order or not.
pub(crate) fn check_closed<S: Stream + ?Sized>(stream: &S) -> Poll<Result<(), SendError>> {
    let status = stream.status();
    if status.finished || status.send == SendState::Reset {
        check_flushed(stream)
    } else {
        Poll::Pending
    }
}

/// See [`StreamExt::fill`].
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct Fill<'a, S: ?Sized>(Option<&'a mut S>, usize);

impl<'a, S: Stream + ?Sized> Future for Fill<'a, S> {
    type Output = Result<Option<&'a [u8]>, ReadError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let wanted = self.1;
        // The output takes the borrow with it, so afterwards this future is fused.
        let Some(stream) = &mut self.0 else {
            return Poll::Pending;
        };
        if check_filled(*stream, wanted).is_ready() {
            push_output(*stream, cx);
        }
        let filled = ready!(poll_until(*stream, cx, |s| check_filled(s, wanted)))?;
        let stream = self.0.take().filter(|_| filled);
        Poll::Ready(Ok(stream.map(|stream| S::read_buffer(stream).bytes())))
    }
}

/// See [`StreamExt::writable`].
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct Writable<'a, S: ?Sized>(&'a mut S, usize);

impl<S: Stream + ?Sized> Future for Writable<'_, S> {
    type Output = Result<usize, SendError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let wanted = self.1;
        let room = poll_until(self.0, cx, |stream| check_writable(stream, wanted));
        self.0.set_mid_send(room.is_pending());
        room
    }
}

/// See [`StreamExt::send_from`].
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct SendFrom<'a, 'data, S: ?Sized>(&'a mut S, &'a mut &'data [u8]);

impl<S: Stream + ?Sized> Future for SendFrom<'_, '_, S> {
    type Output = Result<(), SendError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self(stream, data) = self.get_mut();
        let eager = &mut Context::from_waker(cx.waker());
        let sent = poll_until(*stream, cx, |stream| {
            while !data.is_empty() {
                let taken = stream.send_vectored(eager, &[data])?;
                if taken == 0 {
                    return Poll::Pending;
                }
                **data = &data[taken..];
            }
            Poll::Ready(Ok(()))
        });
        stream.set_mid_send(sent.is_pending());
        sent
    }
}

/// See [`StreamExt::flush`].
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct Flush<'a, S: ?Sized>(&'a mut S);

impl<S: Stream + ?Sized> Future for Flush<'_, S> {
    type Output = Result<(), SendError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        poll_until(self.0, cx, |stream| check_flushed(stream))
    }
}

/// See [`StreamExt::close`].
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct Close<'a, S: ?Sized>(&'a mut S);

impl<S: Stream + ?Sized> Future for Close<'_, S> {
    type Output = Result<(), SendError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.begin_close();
        poll_until(self.0, cx, |stream| check_closed(stream))
    }
}

/// See [`StreamExt::update`].
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct Update<'a, S: ?Sized>(&'a mut S);

impl<S: Stream + ?Sized> Future for Update<'_, S> {
    type Output = Result<(), Ended>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll_update(cx)
    }
}
