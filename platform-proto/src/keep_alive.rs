//! When to ping a silent peer, and when to give it up (rule 29).

use alloc::format;
use core::task::{Context, Poll, ready};

use platform_core::{Clock, Instant, KeepAlive, Reset, ResetKind};

use crate::Timer;

/// The keep-alive of a protocol that has pings. Its owner sends them.
pub(crate) struct Pinger<C: Clock> {
    clock: C,
    times: KeepAlive,
    state: State,
    timer: Timer<C::Sleep>,
}

#[derive(Clone, Copy)]
enum State {
    /// The silence begins at the next poll, which saves a busy socket from reading the clock.
    Heard,
    SilentSince(Instant),
    PingedAt(Instant),
}

impl<C: Clock> Pinger<C> {
    /// The silence begins now.
    pub(crate) fn new(clock: C, times: KeepAlive) -> Self {
        Self {
            state: State::SilentSince(clock.now()),
            clock,
            times,
            timer: Timer::default(),
        }
    }

    /// The peer has shown that it is there.
    pub(crate) fn heard(&mut self) {
        self.state = State::Heard;
    }

    /// Ready when a ping is due, and with an error when its answer is overdue.
    ///
    /// Poll it only when a read has found nothing. Then an answer that waits in the socket, behind a
    /// full buffer or for a slow caller, is never taken for silence.
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        let KeepAlive {
            silence, answer, ..
        } = self.times;
        let silent_since = match self.state {
            State::Heard => self.clock.now(),
            State::SilentSince(since) => since,
            State::PingedAt(ping) => {
                ready!(self.timer.poll_until(cx, &self.clock, ping + answer));
                let cause = format!("the peer did not answer a ping within {answer:?}");
                return Poll::Ready(Err(Reset::new(ResetKind::ConnectionLost, cause)));
            }
        };
        self.state = State::SilentSince(silent_since);
        ready!(
            self.timer
                .poll_until(cx, &self.clock, silent_since + silence)
        );
        self.state = State::PingedAt(self.clock.now());
        Poll::Ready(Ok(()))
    }
}
