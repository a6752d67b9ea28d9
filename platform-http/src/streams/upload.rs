//! A request's body as hyper sends it, and how far that has come.

use std::{
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll, Waker, ready},
};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use platform_core::Instant;

use crate::{
    Error, ErrorKind,
    host::Host,
    request::{AnyBody, Payload, data_of},
};

/// A large body goes to hyper in pieces, so that a slow upload can be told from a stalled one.
const PIECE: usize = 256 << 10;

/// About the most that hyper's buffer, the stream's and the system's hold together.
const MAX_BUFFERED: u64 = 5 << 20;

pub(super) struct Upload {
    /// Taken from the caller, and not yet given to hyper.
    pending: Bytes,
    rest: Option<AnyBody>,
    /// How much is left, if the caller's body has promised a length.
    left: Option<u64>,
    progress: Progress,
}

/// Shared, since HTTP/2 sends a body in a task of its own.
#[derive(Clone)]
pub(super) struct Progress {
    state: Arc<Mutex<State>>,
    host: Host,
}

#[derive(Default)]
struct State {
    sent: u64,
    moved: Option<Instant>,
    awaits_caller: bool,
    failure: Option<Error>,
    is_cancelled: bool,
    /// That of the task which sends the body.
    waker: Option<Waker>,
}

impl Progress {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Since when the server has been waited for, and how many bytes may still be on their way to it.
    pub(super) fn last(&self) -> (Option<Instant>, u64) {
        let state = self.state();
        let now = state.awaits_caller.then(|| self.host.now());
        (now.or(state.moved), state.sent.min(MAX_BUFFERED))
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
                state: Arc::default(),
                host: host.clone(),
            },
        }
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
        let piece = self.pending.split_to(self.pending.len().min(PIECE));
        self.left = self.left.map(|left| left - piece.len() as u64);
        Poll::Ready(Ok(Some(piece)))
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
        state.moved = Some(self.progress.host.now());
        let piece = ready!(piece).inspect_err(|error| state.failure = Some(error.clone()))?;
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
