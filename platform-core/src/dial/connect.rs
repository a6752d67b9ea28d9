//! The futures of a dial, which may have been refused before it began.

use core::{
    fmt,
    pin::Pin,
    task::{Context, Poll},
};

use pin_project::pin_project;

use crate::{ConnectError, Limits, Messages, Stream};

/// See [`Network::connect_stream`](crate::Network::connect_stream) and
/// [`Network::connect_multistream`](crate::Network::connect_multistream).
#[pin_project]
#[must_use = "futures do nothing unless polled"]
pub struct Connect<F>(#[pin] State<F>);

#[pin_project(project = Projected)]
enum State<F> {
    Dialling(#[pin] F),
    Refused(ConnectError),
}

impl<F> Connect<F> {
    pub(super) fn new(dial: Result<F, ConnectError>) -> Self {
        Self(dial.map_or_else(State::Refused, State::Dialling))
    }
}

impl<S, F: Future<Output = Result<S, ConnectError>>> Future for Connect<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        match self.project().0.project() {
            Projected::Dialling(dial) => dial.poll(cx),
            Projected::Refused(error) => Poll::Ready(Err(error.clone())),
        }
    }
}

impl<F> fmt::Debug for Connect<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connect").finish_non_exhaustive()
    }
}

/// See [`Network::connect_messages`](crate::Network::connect_messages).
#[pin_project]
#[must_use = "futures do nothing unless polled"]
pub struct ConnectMessages<F> {
    #[pin]
    frames: Connect<F>,
    limits: Limits,
}

impl<F> ConnectMessages<F> {
    pub(super) fn new(dial: Result<F, ConnectError>, limits: Limits) -> Self {
        let frames = Connect::new(dial);
        Self { frames, limits }
    }
}

impl<S: Stream, F: Future<Output = Result<S, ConnectError>>> Future for ConnectMessages<F> {
    type Output = Result<Messages<S>, ConnectError>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let frames = this.frames.poll(cx);
        frames.map_ok(|frames| Messages::new(frames, this.limits))
    }
}

impl<F> fmt::Debug for ConnectMessages<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectMessages").finish_non_exhaustive()
    }
}
