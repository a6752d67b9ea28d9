//! The futures of a dial, which may have been refused before it began.

use core::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};

use pin_project::pin_project;

use crate::{Address, ConnectError, Dial, Limits, Messages, Registry, Stream, registry::Member};

/// See [`Network::connect_stream`](crate::Network::connect_stream) and
/// [`Network::connect_multistream`](crate::Network::connect_multistream).
#[pin_project]
#[must_use = "futures do nothing unless polled"]
pub struct Connect<F> {
    /// The backend's, unless the dial was refused or has ended.
    #[pin]
    dial: Option<F>,
    refusal: Option<ConnectError>,
    member: Option<Member>,
}

impl<F> Connect<F> {
    /// Enters a dial of `address` in the registry, and has the backend `start` it unless it is refused.
    pub(super) fn new(
        registry: &Registry,
        address: &Address,
        checked: Result<Dial, ConnectError>,
        start: impl FnOnce(Dial) -> F,
    ) -> Self {
        let member = match &checked {
            Ok(dial) => dial.ticket().begin_dial(address),
            Err(_) => registry.ticket().begin_dial(address),
        };
        let (dial, refusal) = match member.check_dial().and(checked) {
            Ok(dial) => (Some(start(dial)), None),
            Err(error) => (None, Some(error)),
        };
        let member = Some(member);
        Self {
            dial,
            refusal,
            member,
        }
    }
}

impl<S, F: Future<Output = Result<S, ConnectError>>> Future for Connect<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let mut this = self.project();
        let Some(member) = this.member else {
            return Poll::Pending;
        };
        member.register(cx);
        let failure = this.refusal.take().or_else(|| member.check_dial().err());
        let outcome = match (failure, this.dial.as_mut().as_pin_mut()) {
            (Some(error), _) => Err(error),
            (None, Some(dial)) => ready!(dial.poll(cx)),
            (None, None) => return Poll::Pending,
        };
        member.end_dial(outcome.as_ref().err());
        this.dial.set(None);
        *this.member = None;
        Poll::Ready(outcome)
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
    pub(super) fn new(frames: Connect<F>, limits: Limits) -> Self {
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
