//! A dial that may have been refused before it began.

use core::{
    fmt,
    pin::Pin,
    task::{Context, Poll},
};

use pin_project::pin_project;

use crate::ConnectError;

/// What [`connect_with`](crate::Network::connect_with) returns: a backend's dial, or its refusal.
///
/// A backend makes one from a `Result`, with `into`.
#[pin_project]
#[must_use = "futures do nothing unless polled"]
pub struct ConnectWith<F>(#[pin] State<F>);

#[pin_project(project = Projected)]
enum State<F> {
    Dialling(#[pin] F),
    Refused(ConnectError),
}

impl<F> From<Result<F, ConnectError>> for ConnectWith<F> {
    fn from(dial: Result<F, ConnectError>) -> Self {
        Self(dial.map_or_else(State::Refused, State::Dialling))
    }
}

impl<S, F: Future<Output = Result<S, ConnectError>>> Future for ConnectWith<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        match self.project().0.project() {
            Projected::Dialling(dial) => dial.poll(cx),
            Projected::Refused(error) => Poll::Ready(Err(error.clone())),
        }
    }
}

impl<F> fmt::Debug for ConnectWith<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectWith").finish_non_exhaustive()
    }
}
