//! A request's body as hyper sends it, and how far that has come.

use std::{
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll, Waker, ready},
};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use platform_core::Instant;

use super::wire::Wire;
use crate::{
    Error, ErrorKind,
    client::Settings,
    host::Host,
    request::{AnyBody, Payload, data_of},
};

/// About the most that hyper's buffer, the stream's and the system's hold together.
const MAX_BUFFERED: u64 = 5 << 20;

pub(super) struct Upload {
    /// Taken from the caller, and not yet given to hyper.
    pending: Bytes,
    rest: Option<AnyBody>,
    /// How much is left, if the caller's body has promised a length.
    left: Option<u64>,
    progress: Progress,
    /// A large body goes to hyper in pieces, so that a slow upload can be told from a stalled one.
    piece_size: usize,
    wire: Option<Arc<Wire>>,
}

/// Shared, since HTTP/2 sends a body in a task of its own.
#[derive(Clone)]
pub(crate) struct Progress {
    state: Arc<Mutex<State>>,
    host: Host,
}

#[derive(Default)]
struct State {
    sent: u64,
    moved: Option<Instant>,
    awaits_caller: bool,
    /// Whether the reply has begun and not ended.
    is_replying: bool,
    /// Whether hyper has been given all of the body.
    is_taken: bool,
    /// Present once hyper has let go of the body.
    end: Option<End>,
    /// That of the task which waits for `end`.
    reader: Option<Waker>,
    failure: Option<Error>,
    is_cancelled: bool,
    /// That of the task which sends the body.
    waker: Option<Waker>,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    /// hyper took all of it, or the server wanted no more.
    Released,
    /// The connection ended first.
    Lost,
}

impl Progress {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// When a server that has been waited for `since` then has stalled, unless the upload moves on.
    pub(crate) fn deadline(&self, settings: &Settings, since: Instant) -> Instant {
        let state = self.state();
        // In the middle of a reply the caller may itself be waiting for the server, which may be dead.
        let now = (state.awaits_caller && !state.is_replying).then(|| self.host.now());
        let moved = now.or(state.moved).unwrap_or(since);
        let patience = settings.patience(state.sent.min(MAX_BUFFERED));
        (moved + patience).max(since + settings.stall_timeout)
    }

    pub(super) fn set_replying(&self, is_replying: bool) {
        self.state().is_replying = is_replying;
    }

    pub(super) fn is_taken(&self) -> bool {
        self.state().is_taken
    }

    /// Why a request that has had its reply was not sent whole.
    pub(super) fn unfinished(&self) -> Error {
        let cause =
            "the server replied, but the connection ended before the request's body was sent";
        (self.failure()).unwrap_or_else(|| Error::new(ErrorKind::CutOff, cause))
    }

    #[cfg(not(target_family = "wasm"))]
    pub(super) fn has_ended_well(&self) -> bool {
        let state = self.state();
        state.end == Some(End::Released) && state.failure.is_none()
    }

    /// Waits until hyper has let go of the body.
    #[cfg_attr(
        target_family = "wasm",
        allow(dead_code, reason = "only HTTP/2 needs it")
    )]
    pub(super) fn poll_end(&self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let mut state = self.state();
        match state.end {
            None => {
                state.reader = Some(cx.waker().clone());
                Poll::Pending
            }
            Some(End::Released) if state.failure.is_none() => Poll::Ready(Ok(())),
            Some(_) => {
                drop(state);
                Poll::Ready(Err(self.unfinished()))
            }
        }
    }

    pub(super) fn failure(&self) -> Option<Error> {
        self.state().failure.take()
    }

    /// Fails what is left of the upload, so that hyper resets its stream.
    #[cfg_attr(
        target_family = "wasm",
        allow(dead_code, reason = "only HTTP/2 needs it")
    )]
    pub(super) fn cancel(&self) {
        let mut state = self.state();
        state.is_cancelled = true;
        let waker = state.waker.take();
        drop(state);
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

impl Upload {
    /// A payload that is whole stays as it is, and can be taken again.
    pub(super) fn take(payload: &mut Payload, host: &Host) -> Self {
        Self {
            pending: payload.start.clone(),
            rest: payload.rest.take(),
            left: payload.length,
            progress: Progress {
                state: Arc::new(Mutex::new(State {
                    is_taken: payload.length == Some(0),
                    ..State::default()
                })),
                host: host.clone(),
            },
            piece_size: usize::MAX,
            wire: None,
        }
    }

    /// Names the connection that is to carry it.
    pub(super) fn attach(&mut self, wire: &Arc<Wire>, piece_size: usize) {
        (self.wire, self.piece_size) = (Some(wire.clone()), piece_size);
    }

    pub(super) fn progress(&self) -> Progress {
        self.progress.clone()
    }

    fn poll_piece(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>, Error>> {
        let wrong_length = || {
            let cause = "the request's body is not of the size that it promised";
            Poll::Ready(Err(Error::new(ErrorKind::Upload, cause)))
        };
        while self.pending.is_empty() {
            let frame = match &mut self.rest {
                Some(rest) => ready!(Pin::new(rest).poll_frame(cx)),
                None => None,
            };
            let Some(frame) = frame else {
                self.rest = None;
                if self.left.is_some_and(|left| left > 0) {
                    return wrong_length();
                }
                return Poll::Ready(Ok(None));
            };
            self.pending = data_of(frame.map_err(Error::from_upload)?)?;
        }
        // hyper would cut it to the length in silence.
        if self
            .left
            .is_some_and(|left| left < self.pending.len() as u64)
        {
            return wrong_length();
        }
        let piece = self
            .pending
            .split_to(self.pending.len().min(self.piece_size));
        self.left = self.left.map(|left| left - piece.len() as u64);
        Poll::Ready(Ok(Some(piece)))
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        let mut state = self.progress.state();
        let is_lost = self.wire.as_ref().is_some_and(|wire| wire.has_ended());
        state.end = Some(if is_lost { End::Lost } else { End::Released });
        state.awaits_caller = false;
        let reader = state.reader.take();
        drop(state);
        if let Some(reader) = reader {
            reader.wake();
        }
    }
}

impl Body for Upload {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let piece = self.poll_piece(cx);
        let mut state = self.progress.state();
        if state.is_cancelled {
            let cause = "the request was cancelled";
            return Poll::Ready(Some(Err(Error::new(ErrorKind::Upload, cause))));
        }
        state.waker = piece.is_pending().then(|| cx.waker().clone());
        state.awaits_caller = piece.is_pending();
        let piece = ready!(piece).inspect_err(|error| state.failure = Some(error.clone()))?;
        state.moved = Some(self.progress.host.now());
        state.is_taken = piece.is_none() || self.is_end_stream();
        if let Some(wire) = &self.wire {
            wire.expect_write();
        }
        state.sent += piece.as_ref().map_or(0, Bytes::len) as u64;
        Poll::Ready(piece.map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.left == Some(0)
    }

    fn size_hint(&self) -> SizeHint {
        self.left.map(SizeHint::with_exact).unwrap_or_default()
    }
}
