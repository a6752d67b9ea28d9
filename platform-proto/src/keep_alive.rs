//! The timer by which a silent peer is pinged, and given up (rule 29).

use alloc::format;
use core::task::{Context, Poll, ready};

use platform_core::{
    Clock, Instant, KeepAlive, Reset, ResetKind,
    keep_alive::{Action, Prober},
};

use crate::Timer;

/// A [`Prober`] with its sleep `S`.
pub(crate) struct Pinger<S> {
    pub(crate) prober: Prober,
    timer: Timer<S>,
}

impl<S: Future<Output = ()>> Pinger<S> {
    pub(crate) fn new(times: KeepAlive, now: Instant) -> Self {
        Self {
            prober: Prober::new(times, now),
            timer: Timer::default(),
        }
    }

    /// Ready when a ping is due, and with an error when its answer is overdue. See [`Prober::next`].
    pub(crate) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        clock: &impl Clock<Sleep = S>,
        delivered: impl Fn() -> u64,
    ) -> Poll<Result<(), Reset>> {
        loop {
            match self.prober.next(clock.now(), &delivered) {
                Action::WaitUntil(then) => ready!(self.timer.poll_until(cx, clock, then)),
                Action::Probe => return Poll::Ready(Ok(())),
                Action::GiveUp => {
                    let answer = self.prober.times().answer;
                    let cause = format!("the peer did not answer a ping within {answer:?}");
                    return Poll::Ready(Err(Reset::new(ResetKind::ConnectionLost, cause)));
                }
            }
        }
    }
}
