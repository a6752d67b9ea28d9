//! When to ping a silent server, and when to give it up.

use std::{
    pin::Pin,
    sync::{Mutex, PoisonError},
    task::{Context, Poll, ready},
};

use platform_core::{Clock, Instant, KeepAlive, Reset, ResetKind};

use crate::Sleep;

type AnyClock = dyn Clock<Sleep = Sleep, Yield = platform_core::future::YieldNow> + Send + Sync;

/// It is polled only when a read has found nothing. So an answer that waits in the socket, behind a
/// full buffer or for a slow caller, is never taken for silence.
pub(crate) struct Watch {
    clock: Box<AnyClock>,
    times: KeepAlive,
    state: State,
    /// It may fire early, which saves setting it anew at every read. The mutex only makes it `Sync`.
    timer: Mutex<Option<(Instant, Sleep)>>,
}

#[derive(Clone, Copy)]
enum State {
    Heard,
    SilentSince(Instant),
    ProbedAt(Instant),
}

impl Watch {
    pub(crate) fn new(clock: Box<AnyClock>, times: KeepAlive) -> Self {
        Self {
            state: State::SilentSince(clock.now()),
            clock,
            times,
            timer: Mutex::new(None),
        }
    }

    /// The peer has shown that it is there.
    pub(super) fn heard(&mut self) {
        self.state = State::Heard;
    }

    /// Ready when a probe is due, and with an error when its answer is overdue.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        let KeepAlive {
            silence, answer, ..
        } = self.times;
        loop {
            let now = self.clock.now();
            let deadline = match self.state {
                State::Heard => {
                    self.state = State::SilentSince(now);
                    continue;
                }
                State::SilentSince(since) if now >= since + silence => {
                    self.state = State::ProbedAt(now);
                    return Poll::Ready(Ok(()));
                }
                State::ProbedAt(probe) if now >= probe + answer => {
                    let cause = format!("the peer did not answer a ping within {answer:?}");
                    return Poll::Ready(Err(Reset::new(ResetKind::ConnectionLost, cause)));
                }
                State::SilentSince(since) => since + silence,
                State::ProbedAt(probe) => probe + answer,
            };
            let timer = self.timer.get_mut().unwrap_or_else(PoisonError::into_inner);
            timer.take_if(|(set_for, _)| *set_for > deadline);
            let (_, sleep) =
                timer.get_or_insert_with(|| (deadline, self.clock.sleep_until(deadline)));
            ready!(Pin::new(sleep).poll(cx));
            *timer = None;
        }
    }
}
